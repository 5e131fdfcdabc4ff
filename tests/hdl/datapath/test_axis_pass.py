import itertools
from dataclasses import replace

import numpy as np
import pytest

from alignpool.golden.axis_pass import run_pass
from alignpool.golden.axis_walker import spans_per_total, steps
from alignpool.golden.bin_accumulator import value_fraction
from alignpool.golden.datapath import Patch, run_patch
from alignpool.golden.reader import SourceImage
from alignpool.golden.requantiser import zero_code
from alignpool.hdl.datapath.axis_pass import AxisPass
from alignpool.hdl.datapath.bin_accumulator import BLOCK_RAM_LOOP
from alignpool.spec import modes
from tests.hdl import payloads
from tests.hdl.bench import drive, simulate
from tests.hdl.cases import FULL, SMALL, short_cases
from tests.hdl.streams import Level, Sink, Source, Trace, at_random, exchange, following, like


def traffic(case, name, config, slots):
    """The words of one walk, with a line of the other axis in each slot, their offsets, and the model's totals."""
    job, region, is_down = replace(case.job, packed=False), case.region, name == "y"
    patch = Patch.of(job, region, config, range(job.y.outputs), range(job.x.outputs))
    image = SourceImage(job, case.memory, region.image, config.offset_bits)
    stages, grid = run_patch(job, region, image, config, patch, range(config.lanes)), getattr(region, name)
    numbers, cells = (patch.rows, stages.between) if is_down else (patch.columns, stages.codes)
    cells, fraction = cells.take(range(slots), axis=1, mode="wrap"), value_fraction(job)
    model = run_pass(job, cells, fraction * is_down, getattr(patch, name), spans_per_total(job, name, grid))
    centred = modes.centres_codes(job, config)

    def in_build_units(values):
        return values.astype(np.int64) << config.value_fraction >> fraction

    words, offsets = [], []
    for step, slot in itertools.product(steps(job, name, grid, config, blank=region.blank), range(slots)):
        values = cells[numbers.searchsorted(step.cell), slot] * (not (centred and step.padding))
        values = -values if step.negate else values
        offsets.append(0 if is_down or not centred else zero_code(job) - 255 if step.negate else -zero_code(job))
        tag = {"action": payloads.action(step, config), "slot": slot, "bin_slot": slot, "ends_pixel": slot % 2}
        lanes = in_build_units(values) if is_down else values - offsets[-1]
        words.append({"tag": tag, "count_across_minus_1": slot * is_down, "lanes": lanes.tolist()})
    return words, offsets, in_build_units(model.totals).reshape(-1, config.lanes)


@pytest.mark.parametrize("config", [FULL, SMALL], ids=["full", "small"])
@pytest.mark.parametrize("name", ["x", "y"], ids=["across", "down"])
def test_totals_equal_the_models_and_are_announced_ahead(config, name):
    rng, unit = np.random.default_rng(0), AxisPass(config, name)
    slots = BLOCK_RAM_LOOP if name == "y" else min(2, config.max_tile)

    async def run(ctx, case):
        """Returns the longest latency."""
        job, (words, offsets, totals) = case.job, traffic(case, name, config, slots)
        drive(
            ctx, unit, interpolate=modes.interpolates(job), slide=modes.slides(job, name, config), average=job.average
        )
        totals %= 1 << len(unit.o.payload.lanes[0])  # a centred sum is in two's complement
        source, sink = Source(unit.i, words, at_random(rng, 0.1)), Sink(unit.o, [{"lanes": t} for t in totals.tolist()])
        offset, ahead = Level(unit.offset, following(lambda: offsets[-len(source.left)])), Trace(unit.bin_ahead)
        await exchange(ctx, source, offset, sink, ahead, linger=unit.latency)
        ends = [pair for pair in zip(source.cycles, words, strict=True) if pair[1]["tag"]["action"]["last"]]
        assert sink.cycles == [cycle + unit.lead for cycle, announced in enumerate(ahead.values) if announced.valid]
        for cycle, (_, word) in zip(sink.cycles, ends, strict=True):
            expected = {
                "count_x_minus_1": word["count_across_minus_1"],
                f"count_{name}_minus_1": word["tag"]["action"]["count_minus_1"],
                "ends_pixel": word["tag"]["ends_pixel"],
            }
            assert like(ahead.values[cycle - unit.lead], expected) == expected
        return max(np.subtract(sink.cycles, [cycle for cycle, _ in ends]))

    async def bench(ctx):
        assert max([await run(ctx, case) for case in short_cases(config)]) == unit.latency

    simulate(unit, bench)
