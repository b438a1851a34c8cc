"""Which build of the kernels is loaded."""

import shutil
import subprocess
import sys
from pathlib import Path

import fexpr_core


def test_without_a_whole_avx2_build_the_baseline_runs(tmp_path):
    copy = shutil.copytree(Path(fexpr_core.__file__).parent, tmp_path / "fexpr_core")
    for module in copy.glob("kernels/avx2/spots.*"):
        module.unlink()
    # An editable install would find the missing module in the checkout.
    program = """
import sys
sys.meta_path = [finder for finder in sys.meta_path if "editable" not in str(finder).lower()]
from fexpr_core import kernels
print(kernels.BUILD, kernels.cascade.__file__)
"""
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert printed.startswith(f"baseline {copy / 'kernels' / 'baseline'}")
