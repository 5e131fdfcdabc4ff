"""The exported block between cocotbext-axi's register master and memory, with a monitor on its pins."""

import itertools
import logging
import os

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge, with_timeout
from cocotbext.axi import AxiBus, AxiLiteBus, AxiLiteMaster, AxiSlave

from alignpool.spec import registers
from alignpool.spec.bitfields import pack, unpack
from alignpool.spec.registers import Control, Fault, Interrupt, Status
from tests.export.builds import BUILDS

PERIOD_NS = 10
PATIENCE = 10_000  # cycles
HIGH = 0xA5C3_5A3C  # for ADDRESS_HIGH


class Memory:
    """Raising makes cocotbext-axi answer SLVERR."""

    def __init__(self, base):
        self.base, self.image, self.bad_reads, self.bad_writes = base, np.zeros(0, np.uint8), range(0), range(0)

    def _span(self, address, size, bad):
        offset = address - self.base
        if offset in bad or not 0 <= offset <= len(self.image) - size:
            raise IndexError(hex(address))
        return self.image[offset : offset + size]

    async def read(self, address, size):
        return self._span(address, size, self.bad_reads).tobytes()

    async def write(self, address, data):
        self._span(address, len(data), self.bad_writes)[:] = list(data)


class Soc:
    def __init__(self, dut, seed):
        self.dut, self.config, self.rng = dut, BUILDS[os.environ["ALIGNPOOL_BUILD"]], np.random.default_rng(seed)
        self.memory = Memory((HIGH << 32) % (1 << self.config.address_bits))
        self.beats = {"r": 0, "w": 0}
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
        ports = {"clock": dut.aclk, "reset": dut.aresetn, "reset_active_level": False}
        self.master = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axi"), **ports)
        self.slave = AxiSlave(AxiBus.from_prefix(dut, "m_axi"), target=self.memory, **ports)

    @classmethod
    async def boot(cls, dut, seed, stall=0.0):
        soc = cls(dut, seed)
        if stall:
            for channel in soc.channels():
                channel.set_pause_generator(itertools.cycle((soc.rng.random(251) < stall).tolist()))
        dut.aresetn.value = 0
        Clock(dut.aclk, PERIOD_NS, "ns").start(start_high=False)
        await soc.reset()
        cocotb.start_soon(soc.monitor())
        return soc

    def channels(self):
        for side in (self.master, self.slave):
            yield from (getattr(side.write_if, f"{name}_channel") for name in ("aw", "w", "b"))
            yield from (getattr(side.read_if, f"{name}_channel") for name in ("ar", "r"))

    async def reset(self):
        """The shortest reset that docs/integration.md allows."""
        self.dut.aresetn.value = 0
        await RisingEdge(self.dut.aclk)
        self.dut.aresetn.value = 1
        await RisingEdge(self.dut.aclk)

    def _fires(self, channel):
        """bool() and int() raise on X, so this also shows that no handshake is ever unknown."""
        valid, ready = (bool(getattr(self.dut, f"{channel}{name}").value) for name in ("valid", "ready"))
        return valid and ready

    def _check_burst(self, channel):
        config, names = self.config, ("addr", "len", "size", "burst", "lock", "cache", "prot")
        address, last, *attributes = (int(getattr(self.dut, f"m_axi_{channel}{name}").value) for name in names)
        assert attributes == [config.bus_bits, 1, 0, config.cache, config.prot]
        assert last < config.max_burst and address % 4096 + (last + 1) * config.bus_bytes <= 4096
        assert address % config.bus_bytes == 0 and address >> 32 == self.memory.base >> 32

    async def monitor(self):
        dut, reads, writes = self.dut, 0, 0
        while True:
            await RisingEdge(dut.aclk)
            if not dut.aresetn.value:
                reads = writes = 0
                continue
            fired = {channel: self._fires(f"m_axi_{channel}") for channel in ("aw", "w", "b", "ar", "r")}
            if dut.irq.value or dut.idle.value:
                assert not (reads or writes or dut.m_axi_arvalid.value or dut.m_axi_awvalid.value or fired["w"])
            for channel in ("ar", "aw"):
                if fired[channel]:
                    self._check_burst(channel)
            reads += fired["ar"] - (fired["r"] and bool(dut.m_axi_rlast.value))
            writes += fired["aw"] - fired["b"]
            self.beats = {channel: count + fired[channel] for channel, count in self.beats.items()}

    async def read(self, register):
        return await self.master.read_dword(register.offset)

    async def write(self, register, value):
        await self.master.write_dword(register.offset, value if isinstance(value, int) else pack(value))

    async def start(self, image, descriptor):
        self.memory.image, self.beats = image.copy(), {"r": 0, "w": 0}
        await self.write(registers.ADDRESS_HIGH, HIGH)
        await self.write(registers.INTERRUPT, Interrupt(enable=True))
        await self.write(registers.DESCRIPTOR, descriptor)
        await self.write(registers.CONTROL, Control(start=True))

    async def until(self, condition):
        async def poll():
            while not condition():
                await RisingEdge(self.dut.aclk)

        await with_timeout(poll(), PATIENCE * PERIOD_NS, "ns")

    async def finish(self, fault=Fault.NONE):
        await self.until(lambda: self.dut.irq.value)
        status = unpack(Status, await self.read(registers.STATUS))
        assert (status.fault, status.done, status.busy, bool(self.dut.idle.value)) == (fault, True, False, True)
        counts = await self.read(registers.WORDS_READ), await self.read(registers.WORDS_WRITTEN)
        assert counts == (self.beats["r"], self.beats["w"])
        await self.write(registers.CONTROL, Control(acknowledge=True))
        await ClockCycles(self.dut.aclk, 2)
        assert not self.dut.irq.value
        return status
