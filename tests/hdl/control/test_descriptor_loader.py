from operator import attrgetter

import numpy as np
import pytest
from amaranth.hdl import ResetInserter, Signal

from alignpool.hdl.control.descriptor_loader import DescriptorLoader
from alignpool.spec import bitfields, legality
from alignpool.spec.config import Config, small
from alignpool.spec.descriptor import DESCRIPTOR_BYTES, Job, Kind
from tests.hdl.bench import drive, simulate
from tests.hdl.jobs import between, chance, random_job

ADDRESS = 5 * DESCRIPTOR_BYTES


@pytest.mark.parametrize("config", [Config(), Config(bus_bytes=16, max_burst=2), Config(lanes=64), small()])
def test_it_holds_the_descriptor_and_judges_it_as_the_model_does(config):
    rng, loader, reset = np.random.default_rng(config.bus_bytes), DescriptorLoader(config), Signal()

    def axes(ctx):
        paths = [field.path for field in bitfields.fields(Job) if field.path.startswith(("y.", "x.", "extension."))]
        return [ctx.get(port) for port in attrgetter(*paths)(loader.descriptor)]

    async def load(ctx, descriptor):
        ctx.set(reset, 1)
        await ctx.tick()
        ctx.set(reset, 0)
        owed, early_axes = [], None
        for _ in range(200):
            ctx.set(loader.bus.burst.ready, chance(rng, 0.8))
            drive(ctx, loader.bus.data, valid=0, payload=between(rng, 0, 2**32 - 1))
            if owed and chance(rng, 0.8):
                word = descriptor[owed.pop(0) * config.bus_bytes - ADDRESS :][: config.bus_bytes]
                drive(ctx, loader.bus.data, valid=1, payload=int.from_bytes(word, "little"))
            if ctx.get(loader.bus.burst.valid & loader.bus.burst.ready):
                burst = ctx.get(loader.bus.burst.payload)
                owed += range(burst.address, burst.address + burst.beats_minus_1 + 1)
            await ctx.tick()
            if early_axes is None and ctx.get(loader.axes_loaded):
                early_axes = axes(ctx)
            if ctx.get(loader.legal | loader.illegal):
                assert not owed
                assert ctx.get(loader.illegal) or early_axes == axes(ctx), "the axes change after `axes_loaded`"
                return ctx.get(loader.legal)
        pytest.fail("no verdict")

    async def bench(ctx):
        ctx.set(loader.address, ADDRESS // config.bus_bytes)
        verdicts = set()
        for _ in range(40):
            packed = bitfields.pack(random_job(rng, config)[0])
            for _ in range(between(rng, 0, 2)):
                field = bitfields.fields(Job)[rng.integers(len(bitfields.fields(Job)))]
                flipped = packed ^ (1 << (field.offset + between(rng, 0, field.width)))
                packed = flipped if chance(rng, 0.7) else packed & ~field.mask
            descriptor = packed.to_bytes(DESCRIPTOR_BYTES, "little")
            legal = await load(ctx, descriptor)
            assert legal == (legality.objection(descriptor, config) is None)
            verdicts.add(legal)
            if legal:
                job = Job.from_bytes(descriptor)
                for field in bitfields.fields(Job):
                    if job.kind != Kind.WINDOW or not field.path.startswith("boxes."):
                        assert ctx.get(attrgetter(field.path)(loader.descriptor)) == attrgetter(field.path)(job), (
                            field.path
                        )
        assert verdicts == {0, 1}

    simulate(ResetInserter(reset)(loader), bench)
