"""The bridge to LiteDRAM, in Migen's simulator, before ports that answer as the crossbar's do."""

import pytest
from litedram.common import LiteDRAMNativePort
from litex.gen.sim import passive, run_simulation
from litex.soc.integration.soc import SoCRegion
from litex.soc.interconnect import axi

from alignpool.litex.dram import DramBridge

BASE, SIZE, LATENCY = 0x4000_0000, 256, 4
OKAY, DECERR = axi.RESP_OKAY, axi.RESP_DECERR


class Bench:
    def __init__(self, port_bits):
        self.bus, self.step = axi.AXIInterface(32, 32), port_bits // 8
        self.ports = [LiteDRAMNativePort("both", (SIZE // self.step).bit_length() - 1, port_bits) for _ in range(2)]
        self.memory, self.command_cycles = bytearray(range(SIZE)), []
        self.read_beats, self.responses = [], []

    @passive
    def crossbar(self, port):
        """Takes a command in every cycle, and moves its data LATENCY cycles later without waiting."""
        pipeline, cycle = [None] * LATENCY, 0
        yield port.cmd.ready.eq(1)
        while True:
            write, address = pipeline.pop(0) or (None, 0)
            yield port.wdata.ready.eq(write == 1)
            yield port.rdata.valid.eq(write == 0)
            yield port.rdata.data.eq(int.from_bytes(self.memory[address : address + self.step], "little"))
            yield
            cycle += 1
            for byte in range(self.step) if write else ():
                assert (yield port.wdata.valid)
                if (yield port.wdata.we[byte]):
                    self.memory[address + byte] = (yield port.wdata.data) >> 8 * byte & 0xFF
            taken = yield port.cmd.valid
            pipeline.append(((yield port.cmd.we), (yield port.cmd.addr) * self.step) if taken else None)
            self.command_cycles += [cycle] * taken

    @staticmethod
    def send(channel, items, delay=0):
        yield from [None] * delay
        for item in items:
            for name, value in {"valid": 1, **item}.items():
                yield getattr(channel, name).eq(value)
            yield
            while not (yield channel.ready):
                yield
        yield channel.valid.eq(0)

    def receive(self, cycles):
        r, b = self.bus.r, self.bus.b
        yield [r.ready.eq(1), b.ready.eq(1)]
        for _ in range(cycles):
            yield
            if (yield r.valid):
                self.read_beats.append(((yield r.id), (yield r.resp), (yield r.data)))
            if (yield b.valid):
                self.responses.append((yield b.resp))

    def run(self, cycles, *senders):
        bridge = DramBridge(self.bus, *self.ports, SoCRegion(BASE, SIZE))
        run_simulation(bridge, [*map(self.crossbar, self.ports), self.receive(cycles), *senders])


def burst(address, beats, id=0):
    return {"addr": address, "len": beats - 1, "size": 2, "burst": axi.BURST_INCR, "id": id}


def test_reads_keep_a_narrow_port_busy_and_those_outside_are_errors():
    bench = Bench(port_bits=16)
    bench.run(
        48, bench.send(bench.bus.ar, [burst(BASE, 8), burst(BASE - 4, 1, id=1), burst(BASE + SIZE - 32, 8, id=1)])
    )
    assert [beat[:2] for beat in bench.read_beats] == [(0, OKAY)] * 8 + [(1, DECERR)] + [(1, OKAY)] * 8
    data = b"".join(word.to_bytes(4, "little") for _, response, word in bench.read_beats if response == OKAY)
    assert data == bench.memory[:32] + bench.memory[-32:]
    assert bench.command_cycles[-1] - bench.command_cycles[0] + 1 == 17 * 2


@pytest.mark.parametrize(("port_bits", "address_delay", "data_delay"), [(32, 0, 16), (16, 4, 0)])
def test_writes_outside_are_errors_and_change_nothing(port_bits, address_delay, data_delay):
    """With late data, there are more addresses than the bridge can hold."""
    bench, expected = Bench(port_bits), bytearray(range(SIZE))
    addresses = [BASE + 8 * index + SIZE * (index % 2) for index in range(12)]
    beats = [{"data": 0xAABBCCDD, "strb": 0b0110, "last": last} for _ in addresses for last in (0, 1)]
    bench.run(
        64,
        bench.send(bench.bus.aw, [burst(address, 2) for address in addresses], address_delay),
        bench.send(bench.bus.w, beats, data_delay),
    )
    for address in addresses[::2]:
        for offset in (address - BASE + 1, address - BASE + 5):
            expected[offset : offset + 2] = b"\xcc\xbb"
    assert bench.responses == [OKAY, DECERR] * 6 and bench.memory == expected
