"""Every result in the output folder, of this run and of earlier ones."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from fexpr_stream.errors import UserError

from .. import names
from ..design import Design
from ..store.receipts import Analysis, LaterFormatError, Receipt, read_receipt
from ..store.results import stems_in
from .cache import ChangedTableError, MeasuresCache
from .measures import Measures


@dataclass
class Measured:
    source: str
    stem: Path
    receipt: Receipt
    analysis: Analysis
    measures: Measures


@dataclass
class Failed:
    source: str
    error: str
    receipt: Receipt | None = None


Result = Measured | Failed


def collect(out: Path, design: Design, failures: dict[str, str]) -> list[Result]:
    """Every result under `out`, and those of this run's failures that left no receipt."""
    cache = MeasuresCache(out, design)
    results = [_result(stem, out, cache) for stem in stems_in(out)]
    results = [result for result in results if not (result.receipt and result.receipt.withdrawn)]
    cache.drop_unused()
    recorded = {(result.source, result.error) for result in results if isinstance(result, Failed)}
    results += [Failed(*failure) for failure in failures.items() if failure not in recorded]
    return sorted(results, key=lambda result: names.natural_key(result.source))


def measure_ahead(stem: Path, out: Path, design: Design) -> None:
    """For the worker that has just finished a file, so that the run does not end with one core measuring them all."""
    if (receipt := read_receipt(stem)) and receipt.analysis and not receipt.analysis.is_still:
        _result(stem, out, MeasuresCache(out, design))


def measured(results: Iterable[Result]) -> list[Measured]:
    return [result for result in results if isinstance(result, Measured)]


def _result(stem: Path, out: Path, cache: MeasuresCache) -> Result:
    source = names.as_text(stem.relative_to(out).as_posix())
    try:
        receipt = read_receipt(stem)
    except (LaterFormatError, OSError) as error:
        return Failed(source, names.as_text(str(error)))
    if receipt is None:
        return Failed(source, "its receipt is damaged; run batch on it again")
    if receipt.analysis is None:
        return Failed(source, receipt.error or "", receipt)
    try:
        return Measured(source, stem, receipt, receipt.analysis, cache.measures(stem, source, receipt))
    except (ChangedTableError, UserError, PermissionError) as error:
        return Failed(source, names.as_text(str(error)), receipt)
