import os

import pytest


@pytest.fixture
def n_fuzz_cases():
    """Quick by default. FEXPR_FUZZ=50 runs fifty times as many."""
    return 200 * int(os.environ.get("FEXPR_FUZZ", "1"))
