"""Jobs that are short enough for Amaranth's simulator, each with the golden model's walk of it."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from alignpool.golden import block
from alignpool.golden.walker import walk_region
from alignpool.spec import modes
from alignpool.spec.config import Config, small
from alignpool.spec.descriptor import Axis, Job, Kind, Tensor
from tests.hdl.jobs import between, chance, random_job

FULL, SMALL = Config(), small()
SHORT_QUEUES = Config(roi=False, line_bits=6)
BUILDS = {"full": FULL, "small": SMALL}
MOST_WORDS = 250  # through either pass


class Case(NamedTuple):
    job: Job
    memory: np.ndarray
    regions: dict
    """By their number in the job."""
    walks: list

    @classmethod
    def of(cls, job, memory, config):
        regions = {item: region for item, region in enumerate(block.regions(job, memory)) if not region.skip}
        walks = [walk for item, region in regions.items() for walk in walk_region(job, region, item, config)]
        return cls(job, memory, regions, walks)

    @property
    def words(self):
        across = sum(len(walk.pixel_steps) * walk.source_words for walk in self.walks)
        return max(across, sum(len(walk.row_steps) * walk.sweep.columns * len(walk.sweep.words) for walk in self.walks))

    @property
    def region(self):
        return next(iter(self.regions.values()))

    def features(self, config):
        job, region, sweeps = self.job, self.region, [walk.sweep for walk in self.walks]
        slides = [bool(modes.slides(job, name, config)) for name in modes.AXES]
        many_samples = min(region.y.samples, region.x.samples) > 1
        return {
            "mean of samples": job.kind == Kind.ROI_ALIGN and job.average and many_samples,
            "maximum of samples": modes.max_of_samples(job) and many_samples and job.x.outputs > 1,
            "RoiPool": job.kind == Kind.ROI_POOL and not region.blank,
            "blank box": any(region.blank for region in self.regions.values()),
            "sliding mean": all(slides) and job.average and min(job.y.extent, job.x.extent) > 0,
            "sliding maximum": all(slides) and not job.average and min(job.y.extent, job.x.extent) > 0,
            "packed mean": job.packed and job.average,
            "packed maximum": job.packed and not job.average,
            "mean": job.kind == Kind.WINDOW and job.average and not any(slides),
            "maximum": job.kind == Kind.WINDOW and not job.average and not any(slides),
            "counted padding": job.count_padding and self.walks[0].pixel_steps.padding.any(),
            "strips": any(sweep.bins.start for sweep in sweeps),
            "tiles": any(sweep.words.start for sweep in sweeps),
            "long tiles": len(sweeps[0].words) >= min(config.max_tile, 2) and sweeps[0].columns > 1,
            "items": len(self.regions) > 1,
        }


def _features(config):
    return {
        *["mean of samples", "maximum of samples", "RoiPool", "blank box"] * config.roi,
        *["sliding mean", "sliding maximum"] * (config.taps > 1),
        *["packed mean", "packed maximum"] * config.packed,
        *["mean", "maximum", "counted padding", "strips", "tiles", "long tiles", "items"],
    }


@cache
def short_cases(config):
    """Random jobs that between them have every feature of the build."""
    rng, cases, missing = np.random.default_rng(0), [], _features(config)
    while missing:
        job, memory = random_job(rng, config)
        job = replace(job, strip=between(rng, 1, 4), tile=1 if chance(rng, 0.3) else job.tile)
        case = Case.of(job, memory, config)
        if case.words <= MOST_WORDS and sum(walk.reads.size for walk in case.walks) >= 10:
            features = {name for name, present in case.features(config).items() if present}
            cases += [case] * bool(features & missing)
            missing -= features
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
