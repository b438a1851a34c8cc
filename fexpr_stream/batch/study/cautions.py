"""What would mislead someone who took the tables at their word. The terminal and the report both show these."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from .. import names
from ..design import WHOLE_FILE, Design
from ..store.receipts import beside
from .results import Measured, Result, measured

_LEEWAY_S = 0.1  # a segment that is typed to end with its file may pass it by a frame or two
_N_NAMED = 10


def cautions(results: list[Result], out: Path, design: Design) -> list[str]:
    files = defaultdict(list)
    for result in measured(results):
        for caution in dict.fromkeys(_about_file(result, design)):
            files[caution].append(result.source)
    if unused := design.unused_sources(result.source for result in results):
        files["segments are given for a source that is not among the results"] = unused
    return [*_about_folder(results, out), *(f"{caution}: {_some(sources)}" for caution, sources in files.items())]


def _about_folder(results: list[Result], out: Path) -> Iterator[str]:
    ways = {
        (file.analysis.model_sha256, file.analysis.settings, file.receipt.version, file.receipt.code_sha256)
        for file in measured(results)
    }
    if len(ways) > 1:
        yield f"the results come from {len(ways)} different models, settings or releases; see {names.SUMMARY}"
    by_input, outdated = defaultdict(list), []
    for result in results:
        if result.receipt:
            by_input[result.receipt.input.path].append(result.source)
            outdated += [result.source + s for s in result.receipt.outdated if beside(out / result.source, s).exists()]
    if twice := [sources for sources in by_input.values() if len(sources) > 1]:
        yield f"inputs that are in the summary under two names: {len(twice)}, such as {' and '.join(twice[0][:2])}"
    if outdated:
        yield f"outputs left from an earlier input, model or settings: {len(outdated)}, such as {outdated[0]}"


def _about_file(result: Measured, design: Design) -> Iterator[str]:
    analysis, measures = result.analysis, result.measures
    for region in analysis.settings.regions:
        if region.is_outside(analysis.width, analysis.height):
            yield f"half or more of the region {region.name} is outside the {analysis.width}x{analysis.height} picture"
    if analysis.is_still:
        return
    segments = design.segments_of(result.source)
    length_s = measures.duration_s
    if empty := [name for name, parts in segments.items() if parts[0][0] >= length_s]:
        yield f"segments start past the end of the recording, and are empty ({_some(empty)})"
    if cut := [name for name, parts in segments.items() if name not in empty and parts[-1][1] > length_s + _LEEWAY_S]:
        yield f"segments run past the end of the recording, and are cut short ({_some(cut)})"
    if design.segments and not segments:
        yield "no segments are given for"
    elif design.baseline and design.baseline not in measures.segments:
        yield f"the baseline {design.baseline} is not given, so changes are empty, for"
    elif design.baseline:
        seen = [person for person in measures.people if person.totals[WHOLE_FILE].means]
        if not all(person.totals[design.baseline].means for person in seen):
            yield f"someone has no usable time in the baseline {design.baseline}, so their changes are empty"


def _some(named: list[str]) -> str:
    return ", ".join(named[:_N_NAMED]) + f" and {len(named) - _N_NAMED} more" * (len(named) > _N_NAMED)
