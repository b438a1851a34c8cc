"""Stores made-up records as batch would have, so that a study's tables can be checked against known times."""

from types import SimpleNamespace

from batch_rig import read_csv
from made_up_records import LABELS, SIGNALS, records

from fexpr_core.face import Signal
from fexpr_stream.batch import names
from fexpr_stream.batch.design import Design
from fexpr_stream.batch.overviews import write_overviews
from fexpr_stream.batch.regions import Region, region_of
from fexpr_stream.batch.settings import AnalysisSettings
from fexpr_stream.batch.store.receipts import Analysis, Input, Output, Receipt, beside
from fexpr_stream.batch.store.results import work_folder
from fexpr_stream.batch.tables.writers import open_table
from fexpr_stream.batch.tracks import Tracks


def store(out, faces_at, length_s=10, fps=30, source="v.mp4", **more):
    store_records(out, records(faces_at, length_s, fps, source=source), length_s, source=source, **more)


def store_records(
    out, frames, length_s, *, source="v.mp4", table="csv", regions=(), labels=LABELS, signals=SIGNALS, **more
):
    """`more` has fields of the analysis."""
    regions, tracks, suffix = tuple(map(Region.parse, regions)), Tracks(), names.TABLE_SUFFIXES[table]
    path = beside(out / source, suffix)
    path.parent.mkdir(parents=True, exist_ok=True)
    model = SimpleNamespace(id="m@0", labels=labels, signals=tuple(Signal(n, -float(n[:4] == "gaze")) for n in signals))
    writer = open_table(table, path, source, model, [region.name for region in regions])
    for record in frames:
        for face in record["faces"] if regions else ():
            face["region"] = region_of(face["box"], 640, 480, regions)
        writer.write(record)
        tracks.add(record)
    writer.close()
    fields = {
        "model": "m@0",
        "model_sha256": str([*labels, *signals]),
        "labels": labels,
        "signals": model.signals,
        "settings": AnalysisSettings(regions=regions),
        "created": None,
        "is_still": False,
        "width": 640,
        "height": 480,
        "last_time": record["time"],
        "duration": length_s,
        "n_frames": tracks.n_records,
        "n_analysed": tracks.n_records,
        "n_lost": 0,
        "warnings": [],
        "tracks": tracks.summaries(),
    }
    receipt = Receipt(
        version="0", input=Input(source), outputs={suffix: Output.of(path)}, analysis=Analysis(**fields | more)
    )
    beside(out / source, names.RECEIPT_SUFFIX).write_bytes(receipt.encode())


class Study:
    """Writes the folder's overviews, and holds the three tables with their numbers as numbers."""

    def __init__(self, out, segments=None, baseline=None, main_face=False, report=False, failures=None):
        if segments:
            (out / "stimuli.txt").write_text(segments, encoding="utf-8")
        design = Design.read(main_face, out / "stimuli.txt" if segments else None, baseline)
        with work_folder(out) as work:
            _, self.cautions = write_overviews(out, work, design, failures or {}, report=report, thumbnails=False)
        self.people, self.episodes, self.summary = (
            read_numbers(out / f"{name}.csv") for name in ("people", "episodes", "summary")
        )

    def times(self, kind):
        return [(row["start"], row["end"]) for row in self.episodes if row["kind"] == kind]


def read_numbers(path):
    def value(column, text):
        try:
            return text if column in ("source", "person", "segment") else float(text)
        except ValueError:
            return text or None

    return [{column: value(column, text) for column, text in row.items()} for row in read_csv(path)]


def cells(rows, *columns):
    return [row[columns[0]] if len(columns) == 1 else tuple(row[column] for column in columns) for row in rows]
