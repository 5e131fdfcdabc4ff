import numpy as np
import pytest

from alignpool.hdl.walk.span_generator import SpanGenerator
from tests.hdl import payloads
from tests.hdl.bench import drive, simulate
from tests.hdl.cases import FULL, SMALL, random_regions
from tests.hdl.streams import Sink, Source, at_random, exchange


@pytest.mark.parametrize("config", [FULL, SMALL], ids=["full", "small"])
@pytest.mark.parametrize("stall", [0, 0.4])
def test_each_walk_gives_the_grids_spans_with_its_own_row(config, stall):
    rng, unit = np.random.default_rng(0), SpanGenerator(config, "x")
    rows = [{"cell": 5, "padding": 0}, {"cell": 6, "padding": 1, "negate": int(config.long_windows)}]

    async def bench(ctx):
        for job, region in random_regions(rng, config, 25):
            drive(ctx, unit, grid=payloads.grid(region.x, config), blank=region.blank)
            spans = payloads.unclamped_spans(job, "x", region, config)
            walks = [{"bins_minus_1": job.x.outputs - 1, "row": row} for row in rows]
            source = Source(unit.start, walks, at_random(rng, stall))
            sink = Sink(unit.o, [span | {"row": row} for row in rows for span in spans], at_random(rng, stall))
            await exchange(ctx, source, sink)
            assert stall or sink.cycles == [unit.LATENCY + index for index in range(2 * len(spans))]
            assert ctx.get(unit.end_position) == payloads.position(region.x.origin + len(spans) * region.x.step, config)

    simulate(unit, bench)
