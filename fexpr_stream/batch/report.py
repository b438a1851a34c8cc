"""report.html: the summary and each track's timeline, in one page with no script and nothing to fetch."""

from collections import Counter
from html import escape
from pathlib import Path
from string import Template

from fexpr_core.palette import palette

from .store.receipts import Analysis
from .summary import Result, labels_in
from .tracks import TrackSummary

MARK = '<meta name="generator" content="fexpr-stream batch">'

_TICKS_S = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)
_MAX_TICKS = 10

Classes = dict[str | None, str]
"""The CSS class of each label, and of None for unreliable."""


def write_report(results: list[Result], path: Path) -> None:
    labels = labels_in(results)
    classes: Classes = {label: f"c{place}" for place, label in enumerate(labels)}
    classes[None] = "unreliable"
    timelines = [_timeline(place, result, classes) for place, result in enumerate(results) if _has_timeline(result)]
    page = Template(Path(__file__).with_name("report.html").read_text(encoding="utf-8")).substitute(
        colours="\n".join(f".{classes[label]} {{ background: rgb{rgb}; }}" for label, rgb in palette(labels).items()),
        totals=escape(_totals(results)),
        legend="".join(f'<span><i class="{css}"></i>{_name(label)}</span>' for label, css in classes.items()),
        rows="\n".join(row for place, result in enumerate(results) for row in _rows(place, result, classes)),
        timelines="\n".join(["<h2>Timelines of the steady expression</h2>", *timelines] if timelines else []),
    )
    path.write_text(page, encoding="utf-8")


def _totals(results: list[Result]) -> str:
    analyses = [result.analysis for result in results if result.analysis]
    parts = [
        _counted(len(results), "file"),
        f"{len(results) - len(analyses)} failed",
        _counted(sum(len(analysis.tracks) for analysis in analyses), "track"),
        _counted(sum(analysis.n_analysed for analysis in analyses), "frame") + " analysed",
        *sorted({f"model {analysis.model}" for analysis in analyses}),
    ]
    return " · ".join(parts)


def _rows(place: int, result: Result, classes: Classes) -> list[str]:
    name, analysis = escape(result.source), result.analysis
    if analysis is None:
        return [f'<tr><td>{name}</td><td colspan="8" class="failed">Failed: {escape(result.notes[0])}</td></tr>']
    lost = f'<td class="number{" warning" * bool(analysis.n_lost)}">{analysis.n_lost}</td>'
    if not analysis.tracks:
        frames = _counted(analysis.n_analysed, "frame")
        return [f'<tr><td>{name}</td><td colspan="7" class="empty">No face in {frames}</td>{lost}</tr>']
    if _has_timeline(result):
        name = f'<a href="#file{place}">{name}</a>'
    return [f"<tr><td>{name}</td>{_track_cells(track, analysis, classes)}{lost}</tr>" for track in analysis.tracks]


def _track_cells(track: TrackSummary, analysis: Analysis, classes: Classes) -> str:
    n_reliable = sum(track.counts.values())
    shares = Counter({label: track.counts[label] / n_reliable for label in analysis.labels if track.counts.get(label)})
    bar = "".join(
        f'<i class="{classes[label]}" style="width:{share:.2%}" title="{_name(label)} {share:.1%}"></i>'
        for label, share in shares.items()
    )
    commonest = "".join(f"{_name(label)} {share:.0%}" for label, share in shares.most_common(1))
    times = ("", "") if analysis.is_still else (_clock(track.first_time, 1), _clock(track.last_time, 1))
    numbers = (*times, f"{track.n_frames / analysis.n_analysed:.0%}", f"{n_reliable / track.n_frames:.0%}")
    return (
        f"<td>{_title(track)}</td>"
        + "".join(f'<td class="number">{number}</td>' for number in numbers)
        + f'<td><div class="shares{"" if shares else " unreliable"}">{bar}</div></td><td>{commonest}</td>'
    )


def _has_timeline(result: Result) -> bool:
    return bool(result.analysis and result.analysis.tracks and not result.analysis.is_still)


def _timeline(place: int, result: Result, classes: Classes) -> str:
    analysis = result.analysis
    assert analysis is not None
    length_s = max(analysis.last_time, _TICKS_S[0])
    lanes = [f"<span>{_title(track)}</span>{_lane(track, length_s, classes)}" for track in analysis.tracks]
    facts = [f"{analysis.width}x{analysis.height}", _clock(analysis.last_time, 1), _counted(analysis.n_frames, "frame")]
    if analysis.created:
        facts.append(f"recorded {analysis.created.replace('.000000Z', ' UTC').replace('T', ' ')}")
    return (
        f'<section id="file{place}"><h3>{escape(result.source)}</h3><p>{escape(" · ".join(facts))}</p>'
        + "".join(f'<p class="warning">{escape(warning)}</p>' for warning in analysis.warnings)
        + f'<div class="lanes">{"".join(lanes)}<span></span>{_axis(length_s)}</div></section>'
    )


def _lane(track: TrackSummary, length_s: float, classes: Classes) -> str:
    spans = (
        f'<i class="{classes[label]}" style="left:{start_s / length_s:.2%};width:{(end_s - start_s) / length_s:.2%}" '
        f'title="{_name(label)}, {_clock(start_s, 1)} to {_clock(end_s, 1)}"></i>'
        for start_s, end_s, label in track.timeline
    )
    return f'<div class="lane">{"".join(spans)}</div>'


def _axis(length_s: float) -> str:
    hours = 3600 * (1 + length_s // (3600 * _MAX_TICKS))
    step_s = next((tick for tick in _TICKS_S if length_s / tick <= _MAX_TICKS), hours)
    ticks = (
        f'<span style="left:{n * step_s / length_s:.2%}">{_clock(n * step_s, int(step_s < 1))}</span>'
        for n in range(int(length_s / step_s) + 1)
    )
    return f'<div class="axis">{"".join(ticks)}</div>'


def _title(track: TrackSummary) -> str:
    return escape(f"#{track.track} {track.region or ''}".rstrip())


def _name(label: str | None) -> str:
    return "unreliable" if label is None else escape(label)


def _clock(time_s: float, n_decimals: int) -> str:
    minutes, seconds = divmod(round(time_s, n_decimals), 60)
    hours, minutes = divmod(int(minutes), 60)
    start = f"{hours}:{minutes:02}" if hours else str(minutes)
    return f"{start}:{seconds:0{3 + n_decimals if n_decimals else 2}.{n_decimals}f}"


def _counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"
