import itertools
from dataclasses import replace

import numpy as np
import pytest

from alignpool.golden.axis_pass import run_pass
from alignpool.golden.axis_walker import spans_per_total, steps
from alignpool.golden.datapath import Patch, run_patch
from alignpool.golden.reader import SourceImage
from alignpool.hdl.datapath.axis_pass import AxisPass
from alignpool.hdl.datapath.bin_accumulator import BLOCK_RAM_LOOP
from alignpool.spec import modes
from alignpool.spec.formats import VALUE_FRACTION
from tests.hdl import payloads
from tests.hdl.bench import drive, simulate
from tests.hdl.cases import BUILDS, short_cases
from tests.hdl.streams import Sink, Source, Watch, at_random, exchange, like


def traffic(case, name, config, slots):
    """The words of one walk, with a line of the other axis in each slot, and the model's totals of them."""
    job, region = replace(case.job, packed=False), case.region
    patch = Patch.of(job, region, config, range(job.y.outputs), range(job.x.outputs))
    image = SourceImage(job, case.memory, region.image, config.offset_bits)
    stages, grid = run_patch(job, region, image, config, patch, range(config.lanes)), getattr(region, name)
    is_down, unused_bits = name == "y", VALUE_FRACTION - config.value_fraction
    numbers, cells = (patch.rows, stages.between) if is_down else (patch.columns, stages.codes)
    cells = cells.take(range(slots), axis=1, mode="wrap")
    model = run_pass(job, cells, VALUE_FRACTION * is_down, getattr(patch, name), spans_per_total(job, name, grid))
    words = [
        {
            "tag": {"action": payloads.action(step, config), "slot": slot, "bin_slot": slot, "ends_pixel": slot % 2},
            "count_across_minus_1": slot * is_down,
            "lanes": (cells[numbers.searchsorted(step.cell), slot] >> unused_bits * is_down).tolist(),
        }
        for step, slot in itertools.product(steps(job, name, grid, config, blank=region.blank), range(slots))
    ]
    return words, [{"lanes": total} for total in (model.totals >> unused_bits).reshape(-1, config.lanes).tolist()]


class BinAhead(Watch):
    """Notes the port's value in every cycle."""

    def __init__(self, port):
        super().__init__(port)
        self.values = []

    def transfers(self, ctx):
        self.values.append(ctx.get(self.port))


@pytest.mark.parametrize("config", BUILDS.values(), ids=BUILDS)
@pytest.mark.parametrize("name", ["x", "y"], ids=["across", "down"])
def test_totals_equal_the_models_and_are_announced_ahead(config, name):
    rng, unit = np.random.default_rng(0), AxisPass(config, name)
    slots = BLOCK_RAM_LOOP if name == "y" else min(2, config.max_tile)

    async def run(ctx, case):
        """Returns the longest latency."""
        job, (words, totals) = case.job, traffic(case, name, config, slots)
        drive(
            ctx, unit, interpolate=modes.interpolates(job), slide=modes.slides(job, name, config), average=job.average
        )
        source, sink, ahead = Source(unit.i, words, at_random(rng, 0.1)), Sink(unit.o, totals), BinAhead(unit.bin_ahead)
        await exchange(ctx, source, sink, ahead, linger=unit.latency)
        ends = [pair for pair in zip(source.cycles, words, strict=True) if pair[1]["tag"]["action"]["last"]]
        for cycle, (_, word) in zip(sink.cycles, ends, strict=True):
            expected = {
                "count_minus_1": word["tag"]["action"]["count_minus_1"],
                "count_across_minus_1": word["count_across_minus_1"],
                "ends_pixel": word["tag"]["ends_pixel"],
            }
            assert like(ahead.values[cycle - unit.lead], expected) == expected
        return max(np.subtract(sink.cycles, [cycle for cycle, _ in ends]))

    async def bench(ctx):
        assert max([await run(ctx, case) for case in short_cases(config)]) == unit.latency

    simulate(unit, bench)
