"""The streams of the coordinate-scaling unit and the box sorter."""

from collections.abc import Iterator

import numpy as np

from alignpool.golden.axis_walker import Indices
from alignpool.golden.box_scheduler import BoxBatch
from alignpool.spec import modes
from alignpool.spec.config import Config
from alignpool.trace.chains import Run
from alignpool.trace.expected.batch import Batch, Labels

_GRID_FIELDS = ("samples", "step", "origin", "extent")


def scaled(run: Run, boxes: Indices | range, config: Config, replayed: bool = False) -> Batch:
    """These boxes of the job. A replay does not measure a box again, so it may not find again that it is bad."""
    fields = ["skip", "bad", "blank", "image_offset", *(f"{a}_{name}" for a in modes.AXES for name in _GRID_FIELDS)]
    values = np.zeros((len(boxes), len(fields)), np.int64)
    matters = np.ones(values.shape, np.bool_)
    for row, index in enumerate(boxes):
        box = run.regions[index]
        grids = (getattr(grid, name) for grid in (box.y, box.x) for name in _GRID_FIELDS)
        image_offset = box.image * run.job.source.item_stride % (1 << config.offset_bits)
        values[row] = [box.skip, box.bad, box.blank, image_offset, *grids]
        if box.skip or box.blank:
            matters[row, fields.index("bad" if box.skip or (box.bad and replayed) else "image_offset") :] = False
    labels: list[Labels] = [{"box": run.first_item + np.asarray(boxes)}, {}]
    return Batch("scaler.box", "the coordinate-scaling unit", f"job {run.number}", fields, values, labels, matters)


def _entries(stream: str, unit: str, run: Run, boxes: Indices, keys: Indices) -> Batch:
    return Batch.of_fields(stream, unit, f"job {run.number}", {"box": run.first_item + boxes}, index=boxes, key=keys)


def survey(run: Run, batch: BoxBatch, config: Config) -> Iterator[Batch]:
    yield scaled(run, batch.surveyed, config)
    yield _entries("sorter.input", "the box scheduler", run, batch.boxes, batch.keys)


def replay(run: Run, batch: BoxBatch, config: Config) -> Iterator[Batch]:
    yield _entries("sorter.output", "the box sorter", run, batch.boxes[batch.order], batch.keys[batch.order])
    yield scaled(run, batch.boxes[batch.order], config, replayed=True)
