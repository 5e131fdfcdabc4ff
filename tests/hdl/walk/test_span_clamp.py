import numpy as np
import pytest

from alignpool.hdl.walk.span_clamp import SpanClamp
from tests.hdl import payloads
from tests.hdl.bench import drive_job, simulate
from tests.hdl.cases import FULL, SMALL, random_regions
from tests.hdl.streams import Sink, Source, Watch, at_random, exchange


def without_stray_cells(span):
    """A span that is outside may keep any cells, and where it counts only one, any count below that."""
    stray = {"first_cell", "last_cell", *["counted_minus_1"] * (span.get("counted_minus_1") == 0)}
    return {name: value for name, value in span.items() if not (span["outside"] and name in stray)}


@pytest.mark.parametrize("config", [FULL, SMALL], ids=["full", "small"])
@pytest.mark.parametrize("stall", [0, 0.4])
def test_spans_are_clamped_as_the_model_clamps_them(config, stall):
    rng, unit = np.random.default_rng(0), SpanClamp(config, "y")

    async def bench(ctx):
        for job, region in random_regions(rng, config, 40):
            drive_job(ctx, unit.job, job, config)
            await ctx.tick()
            expected = map(without_stray_cells, payloads.clamped_spans(job, "y", region, config))
            source = Source(unit.i, payloads.unclamped_spans(job, "y", region, config), at_random(rng, stall))
            sink, busy = Sink(unit.o, expected, at_random(rng, stall)), Watch(unit.busy)
            await exchange(ctx, source, sink, busy)
            assert stall or sink.cycles == [cycle + unit.latency for cycle in source.cycles]
            stays = zip(source.cycles, sink.cycles, strict=True)
            assert set(busy.cycles) == {cycle + 1 for entered, left in stays for cycle in range(entered, left)}

    simulate(unit, bench)
