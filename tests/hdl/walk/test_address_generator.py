import numpy as np
import pytest

from alignpool.hdl.walk.address_generator import AddressGenerator
from alignpool.spec.descriptor import Job, Tensor
from tests.hdl import payloads
from tests.hdl.bench import drive, drive_job, simulate
from tests.hdl.cases import BUILDS, FULL
from tests.hdl.jobs import between
from tests.hdl.streams import Sink, Source, at_random, exchange


@pytest.mark.parametrize("config", BUILDS.values(), ids=BUILDS)
def test_any_pixel_gets_its_address_after_the_declared_latency(config):
    rng, unit = np.random.default_rng(0), AddressGenerator(config)

    def any_bytes(bits):
        return between(rng, 0, (1 << bits) - 1) & -1 << config.alignment_bits

    async def bench(ctx):
        for _ in range(10):
            base, row_stride = (any_bytes(config.offset_bits) for _ in range(2))
            tensor = Tensor(row_stride=row_stride, pixel_stride=any_bytes(config.pixel_stride_bits + config.lane_bits))
            drive_job(ctx, unit.job, Job(source=tensor), config)
            ctx.set(unit.base, payloads.address(base, config))
            pixels, requests = [], []
            for row, column in [(config.max_size - 1,) * 2, *rng.integers(config.max_size, size=(12, 2)).tolist()]:
                size = between(rng, 1, config.max_tile * config.lanes)
                run = payloads.request(base + row * row_stride + column * tensor.pixel_stride, size, config)
                place = {"cacheable": row % 2} if config.pixel_cache_bytes else {}
                pixels.append({"row": row, "column": column, "length_minus_1": run["length_minus_1"], "place": place})
                requests.append({"run": run, "place": place})
            source, sink = Source(unit.i, pixels, at_random(rng, 0.2)), Sink(unit.o, requests)
            await exchange(ctx, source, sink)
            latencies = set(np.subtract(sink.cycles, source.cycles).tolist())
            assert latencies == {unit.LATENCY}, "AddressGenerator.LATENCY is not its latency"

    simulate(unit, bench)


def test_a_base_that_changes_under_a_pixel_breaks_a_contract():
    unit = AddressGenerator(FULL)

    async def bench(ctx):
        for cycle in range(2 * unit.LATENCY):
            drive(ctx, unit.i, valid=cycle == 0)
            ctx.set(unit.base, cycle)
            await ctx.tick()

    with pytest.raises(AssertionError, match="base address stays"):
        simulate(unit, bench)
