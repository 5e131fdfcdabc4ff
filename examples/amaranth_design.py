"""The block inside an Amaranth design: it pools a map that lies in the design's RAM, in Amaranth's own simulator."""

import numpy as np
from amaranth import Module
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import Out
from amaranth.sim import Simulator, SimulatorContext

from alignpool import Config
from alignpool.hdl import Block
from alignpool.spec import formats, registers
from alignpool.spec.bitfields import pack, unpack
from alignpool.spec.descriptor import Axis, Job, Tensor

# Bursts of one word keep the RAM below short.
CONFIG = Config(lanes=4, roi=False, max_burst=1)
RAM_BYTES, DESCRIPTOR, SOURCE, TARGET = 0x200, 0x080, 0x100, 0x180


class Design(wiring.Component):
    """The block and a RAM. A processor would drive `registers`, and take `irq`."""

    def __init__(self, contents: bytes) -> None:
        self.block = Block(CONFIG)
        self.ram = memory.Memory(shape=32, depth=RAM_BYTES // 4, init=np.frombuffer(contents, "<u4").tolist())
        super().__init__({"registers": self.block.signature.members["s_axi"], "irq": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.block, m.submodules.ram = self.block, self.ram
        wiring.connect(m, wiring.flipped(self.registers), self.block.s_axi)
        m.d.comb += self.irq.eq(self.block.irq)

        # The block is always ready for read data and write responses, so each follows its request by one cycle.
        bus, read, write = self.block.m_axi, self.ram.read_port(), self.ram.write_port(granularity=8)
        m.d.comb += [bus.ar.ready.eq(1), read.addr.eq(bus.ar.payload.addr[2:])]
        m.d.comb += [bus.r.payload.data.eq(read.data), bus.r.payload.last.eq(1)]
        m.d.sync += [bus.r.valid.eq(bus.ar.valid), bus.r.payload.id.eq(bus.ar.payload.id)]

        writing = bus.aw.valid & bus.w.valid
        m.d.comb += [bus.aw.ready.eq(writing), bus.w.ready.eq(writing), write.addr.eq(bus.aw.payload.addr[2:])]
        m.d.comb += [write.data.eq(bus.w.payload.data), write.en.eq(bus.w.payload.strb & writing.replicate(4))]
        m.d.sync += bus.b.valid.eq(writing)
        return m


def max_pool_job() -> Job:
    """2 × 2 windows at stride 2, over 4 × 4 pixels of 4 channels. docs/registers.md describes each field."""
    axis = Axis(size=4, outputs=2, step=2 << formats.STEP_FRACTION, extent=1 << formats.WEIGHT_FRACTION)
    source, target = (
        Tensor(address=at, pixel_stride=4, row_stride=4 * side) for at, side in [(SOURCE, 4), (TARGET, 2)]
    )
    return Job(items=1, channels=4, y=axis, x=axis, source=source, target=target, tile=1, strip=2, low=0x80, high=0x7F)


def run(pixels: np.ndarray) -> np.ndarray:
    contents = bytes(DESCRIPTOR) + max_pool_job().to_bytes() + pixels.tobytes()
    design, words = Design(contents), []
    bus = design.registers

    async def write(ctx: SimulatorContext, register: registers.Register, value: int) -> None:
        ctx.set(bus.aw.payload, {"addr": register.offset})
        ctx.set(bus.w.payload, {"data": value, "strb": 0b1111})
        for signal in (bus.aw.valid, bus.w.valid, bus.b.ready):
            ctx.set(signal, 1)
        await ctx.tick().until(bus.aw.ready)  # the block takes address and data together
        for signal in (bus.aw.valid, bus.w.valid):
            ctx.set(signal, 0)
        await ctx.tick().until(bus.b.valid)

    async def read(ctx: SimulatorContext, register: registers.Register) -> int:
        ctx.set(bus.ar.payload, {"addr": register.offset})
        for signal in (bus.ar.valid, bus.r.ready):
            ctx.set(signal, 1)
        await ctx.tick().until(bus.ar.ready)
        ctx.set(bus.ar.valid, 0)
        (value,) = await ctx.tick().sample(bus.r.payload.data).until(bus.r.valid)
        return value

    async def processor(ctx: SimulatorContext) -> None:
        await write(ctx, registers.DESCRIPTOR, DESCRIPTOR)
        await write(ctx, registers.INTERRUPT, pack(registers.Interrupt(enable=True)))
        await write(ctx, registers.CONTROL, pack(registers.Control(start=True)))
        await ctx.tick().until(design.irq)
        status = unpack(registers.Status, await read(ctx, registers.STATUS))
        print(f"fault: {status.fault.name}; {await read(ctx, registers.CYCLES)} cycles")
        words.extend(ctx.get(design.ram.data[TARGET // 4 + index]) for index in range(4))

    simulator = Simulator(design)
    simulator.add_clock(1e-8)
    simulator.add_testbench(processor)
    simulator.run()
    return np.array(words, "<u4").view(np.int8).reshape(2, 2, 4)


if __name__ == "__main__":
    x = np.random.default_rng(0).integers(-128, 128, (4, 4, 4), dtype=np.int8)
    wrong = np.count_nonzero(run(x) != x.reshape(2, 2, 2, 2, 4).max(axis=(1, 3)))
    print(f"{wrong} of 16 results are wrong")
    raise SystemExit(int(wrong != 0))
