from alignpool.hdl.control.registers import Registers
from alignpool.spec import bitfields, registers
from alignpool.spec.config import Config
from alignpool.spec.registers import Control, Fault, Status
from tests.hdl.bench import drive, simulate
from tests.hdl.streams import Sink, Source, Watch, after, exchange

CONFIG = Config(address_bits=40)
LOCKED = {registers.WINDOW_FIRST: 0x1234_5678, registers.WINDOW_LAST: 0x8765_4320, registers.ADDRESS_HIGH: 0xA5}


class Host:
    """Its write data comes later than the address, and it is slow to take responses."""

    def __init__(self, ctx, unit):
        self.ctx, self.unit = ctx, unit

    async def write(self, register, value, strobes=0b1111):
        """Returns how many cycles `start` and `abort` were high."""
        bus, start, abort = self.unit.bus, Watch(self.unit.chain.start), Watch(self.unit.chain.abort)
        address = Source(bus.aw, [{"addr": register.offset}])
        data = Source(bus.w, [{"data": value, "strb": strobes}], after(2))
        await exchange(self.ctx, address, data, Sink(bus.b, [{}], after(6)), start, abort)
        return len(start.cycles), len(abort.cycles)

    async def command(self, **flags):
        return await self.write(registers.CONTROL, bitfields.pack(Control(**flags)))

    async def expect(self, register, value):
        word, bus = value if isinstance(value, int) else bitfields.pack(value), self.unit.bus
        await exchange(self.ctx, Source(bus.ar, [{"addr": register.offset}]), Sink(bus.r, [{"data": word}], after(3)))


def run(scenario):
    unit = Registers(CONFIG)

    async def bench(ctx):
        await scenario(Host(ctx, unit), ctx, unit)

    simulate(unit, bench)


def test_a_write_to_a_register_that_is_only_read_changes_none():
    async def scenario(host, ctx, unit):
        capabilities = (registers.FEATURES, registers.LIMITS, registers.MEMORY)
        after_reset = dict(zip(capabilities, registers.capabilities(CONFIG), strict=True))
        after_reset |= {registers.IDENTITY: registers.MAGIC, registers.WINDOW_LAST: 2**32 - CONFIG.lanes}
        for register in registers.REGISTERS:
            if "w" not in register.access:
                assert await host.write(register, 2**32 - 1) == (0, 0)
        for register in registers.REGISTERS:
            await host.expect(register, after_reset.get(register, 0))

    run(scenario)


def test_only_strobed_bytes_are_written():
    async def scenario(host, ctx, unit):
        await host.write(registers.DESCRIPTOR, 0x1122_3380)
        await host.write(registers.DESCRIPTOR, 0xAABB_CCDD, 0b1010)
        await host.expect(registers.DESCRIPTOR, 0xAA22_CC80)
        assert ctx.get(unit.chain.first) == 0xAA22_CC80
        assert await host.write(registers.CONTROL, 2**32 - 1, 0b1110) == (0, 0)

    run(scenario)


def test_a_running_chain_can_be_aborted_but_not_restarted_or_moved():
    async def scenario(host, ctx, unit):
        for register, value in LOCKED.items():
            await host.write(register, value)
        assert await host.command(start=True) == (1, 0)
        ctx.set(unit.chain.busy, 1)
        for register, value in LOCKED.items():
            await host.write(register, 0)
            await host.expect(register, value)
        assert await host.command(start=True, abort=True) == (0, 1)

    run(scenario)


def test_a_chain_leaves_its_status_and_counts_until_the_next_starts():
    async def scenario(host, ctx, unit):
        for cycle in range(10):
            drive(ctx, unit.chain, busy=cycle < 9, ends=cycle == 8, fault=Fault.READ_ERROR, current=0x380)
            drive(ctx, unit, word_read=cycle < 5, word_written=cycle < 3, bad_box=cycle == 2)
            await ctx.tick()
        await host.expect(registers.STATUS, Status(done=True, bad_box=True, fault=Fault.READ_ERROR))
        await host.expect(registers.CURRENT, 0x380)
        counts = {registers.CYCLES: 9, registers.WORDS_READ: 5, registers.WORDS_WRITTEN: 3}
        for register, count in counts.items():
            await host.expect(register, count)
        ctx.set(unit.chain.fault, Fault.NONE)
        await host.command(start=True)
        for register in (registers.STATUS, *counts):
            await host.expect(register, 0)

    run(scenario)


def test_the_interrupt_needs_its_enable_and_lasts_until_it_is_acknowledged():
    async def scenario(host, ctx, unit):
        for ends in (1, 0):
            ctx.set(unit.chain.ends, ends)
            await ctx.tick()
        assert not ctx.get(unit.irq)
        await host.write(registers.INTERRUPT, 1)
        await host.expect(registers.STATUS, Status(done=True))
        assert ctx.get(unit.irq)
        await host.command(acknowledge=True)
        await host.expect(registers.STATUS, Status())
        assert not ctx.get(unit.irq)

    run(scenario)
