"""Jobs that are short enough for Amaranth's simulator, each with the golden model's walk of it."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from alignpool.golden import block
from alignpool.golden.box_scheduler import box_batches
from alignpool.golden.sweep_sequencer import pixel_words, runs
from alignpool.golden.walker import walk_region
from alignpool.spec import modes
from alignpool.spec.config import Config, small
from alignpool.spec.descriptor import Axis, Job, Kind, Tensor
from tests.hdl.jobs import between, chance, random_job

FULL, SMALL = Config(), small()
NARROW = Config(lanes=8, bus_bytes=4, pixel_cache_bytes=1024)
SHORT_QUEUES = Config(roi=False, line_bits=6)
BUILDS = {"full": FULL, "small": SMALL, "narrow": NARROW}
MOST_WORDS = 200  # through either pass

_POOLS = ("mean", "maximum", "walked padding", "strips", "tiles", "long tiles", "items")
_BOXES = ("mean of samples", "maximum of samples", "RoiPool", "blank box")
_SLIDING = ("sliding mean", "sliding maximum", "packed mean", "packed maximum", "packed run without its last word")
_EXTENDED = ("running sums", "packed running sum", "unwalked padding", "long bins", "resize")
FEATURES = {
    FULL: _POOLS + _BOXES + _SLIDING + _EXTENDED,
    SMALL: _POOLS,
    NARROW: ("cached tiles", "short last word", "long bins"),  # only what sets this build apart
}


class Visit(NamedTuple):
    """A region as the walker gets it: all of a pixel's words, or in a cached job one tile."""

    item: int
    region: block.Region
    words: range


def _visits(job, regions, config):
    words = pixel_words(job, config)
    if not modes.cached(job):
        return [Visit(item, region, range(words)) for item, region in enumerate(regions) if not region.skip]
    batches = [batch.boxes[batch.order].tolist() for batch in box_batches(job, regions, config)]
    return [Visit(item, regions[item], tile) for items in batches for tile in runs(words, job.tile) for item in items]


class Case(NamedTuple):
    job: Job
    memory: np.ndarray
    regions: list
    """All of the job's items, with the boxes of other levels."""
    visits: list
    walks: list

    @classmethod
    def of(cls, job, memory, config):
        regions = block.regions(job, memory)
        visits = _visits(job, regions, config)
        walks = [walk for item, region, words in visits for walk in walk_region(job, region, item, config, words)]
        return cls(job, memory, regions, visits, walks)

    @property
    def words(self):
        across = sum(w.row_steps.load.sum() * len(w.column_steps) * w.source_words for w in self.walks)
        return max(across, sum(len(walk.row_steps) * walk.sweep.columns * len(walk.sweep.words) for walk in self.walks))

    @property
    def region(self):
        return self.visits[0].region

    def features(self, config):
        job, region, sweeps = self.job, self.region, [walk.sweep for walk in self.walks]
        down, across = self.walks[0].row_steps, self.walks[0].column_steps
        slides = [bool(modes.slides(job, name, config)) for name in modes.AXES]
        slides_both = all(slides) and min(job.y.extent, job.x.extent) > 0
        centred, many_samples = modes.centres_codes(job, config), min(region.y.samples, region.x.samples) > 1
        return {
            "mean of samples": job.kind == Kind.ROI_ALIGN and job.average and many_samples,
            "maximum of samples": modes.max_of_samples(job) and many_samples and job.x.outputs > 1,
            "RoiPool": job.kind == Kind.ROI_POOL and not region.blank,
            "blank box": any(region.blank for region in self.regions),
            "bad box": any(region.bad for region in self.regions),
            "other level": any(region.skip for region in self.regions[: self.visits[-1].item]),
            "count in memory": modes.has_boxes(job) and len(self.regions) < job.items,
            "second image": modes.has_boxes(job) and any(region.image for region in self.regions),
            "cached tiles": modes.cached(job) and self.visits[-1].words.start > 0 and self.visits[0].item > 0,
            "sliding mean": slides_both and job.average,
            "sliding maximum": slides_both and not job.average,
            "packed mean": job.packed and job.average,
            "packed maximum": job.packed and not job.average,
            "packed run without its last word": job.packed and -job.channels % config.lanes >= config.lanes // 2,
            "short last word": -job.channels % config.lanes >= config.chunk_bytes,
            "mean": job.kind == Kind.WINDOW and job.average and not (any(slides) or centred),
            "maximum": job.kind == Kind.WINDOW and not job.average and not any(slides),
            "walked padding": job.count_padding and not centred and (down.padding.any() or across.padding.any()),
            "unwalked padding": job.count_padding and centred and (across.count > across.length << job.packed).any(),
            "running sums": down.negate.any() and across.negate.any(),
            "packed running sum": job.packed and down.negate.any(),
            "long bins": max(down.count.max(), across.count.max()) > config.max_count,
            "resize": job.extension.interpolate and job.y.extent > 0 and job.x.extent > 0,
            "strips": any(sweep.bins.start for sweep in sweeps),
            "tiles": any(sweep.words.start for sweep in sweeps),
            "long tiles": len(sweeps[0].words) >= min(config.max_tile, 2) and sweeps[0].columns > 1,
            "items": not modes.has_boxes(job) and len(self.regions) > 1,
        }


@cache
def short_cases(config, *features):
    """Random jobs that between them have these features, or else all of the build's."""
    rng, cases, missing = np.random.default_rng(0), [], set(features or FEATURES[config])
    while missing:
        job, memory = random_job(rng, config)
        job = replace(job, strip=between(rng, 1, 4), tile=1 if chance(rng, 0.3) else job.tile)
        if job.items * job.y.outputs * job.x.outputs * pixel_words(job, config) > MOST_WORDS:
            continue
        case = Case.of(job, memory, config)
        if case.words <= MOST_WORDS and sum(walk.reads.size for walk in case.walks) >= 10:
            present = {name for name, has_it in case.features(config).items() if has_it}
            cases += [case] * bool(present & missing)
            missing -= present
    return cases


def random_regions(rng, config, count):
    """Jobs of any length, each with one of its regions, for units that see one axis only."""
    while count:
        job, memory = random_job(rng, config)
        for region in [region for region in block.regions(job, memory) if not region.skip][:1]:
            count -= 1
            yield job, region


def sliding_copy(config, *, rows, columns, outputs_down):
    """A 1 × 1 window. It takes a step in every cycle across, and down too once it has left the map."""
    y = Axis(size=rows, outputs=outputs_down, step=1 << 23, slide=True)
    x = Axis(size=columns, outputs=columns, step=1 << 23, slide=True)
    tensor = Tensor(pixel_stride=config.lanes, row_stride=columns * config.lanes)
    job = Job(y=y, x=x, source=tensor, target=tensor, tile=1, strip=columns, channels=config.lanes, items=1)
    memory = np.random.default_rng(0).integers(256, size=rows * tensor.row_stride, dtype=np.uint8)
    return Case.of(replace(job, unsigned=True, high=255), memory, config)
