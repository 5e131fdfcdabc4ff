"""Everything on a board between its clock and its pins."""

from amaranth.build import Platform
from amaranth.hdl import ClockDomain, ClockSignal, DomainRenamer, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl.block import Block
from alignpool.hdl.board import uart
from alignpool.hdl.board.axi_ram import AxiRam
from alignpool.hdl.board.bridge import Bridge
from alignpool.hdl.board.byte_bus import RegisterPort
from alignpool.hdl.board.framing import Escaper, Unescaper
from alignpool.spec.config import Config


class System(wiring.Component):
    """The block, its RAM and the bridge from a serial line whose bits last `divisor` cycles.

        rx ─► receiver ─► unescaper ──► ┌────────┐ ─► register port ─► block
                                        │ bridge │                       │ AXI4
        tx ◄─ transmitter ◄─ escaper ◄─ └────────┘ ─► RAM ◄──────────────┘

    Ports:
        rx, tx: the serial line.
        busy: a chain runs or a request is served. Like the next two, it is for an LED.
        connected: a host has opened the board.
        damaged: the last frame that was received was bad.
    """

    def __init__(self, config: Config, *, divisor: int, single_port: bool) -> None:
        self.config, self.divisor, self.single_port = config, divisor, single_port
        super().__init__(
            {"rx": In(1, init=1), "tx": Out(1, init=1), "busy": Out(1), "connected": Out(1), "damaged": Out(1)}
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        m.submodules.receiver = receiver = uart.Receiver(self.divisor)
        m.submodules.unescaper = unescaper = Unescaper()
        m.submodules.bridge = bridge = Bridge(self.config.address_bits)
        m.submodules.escaper = escaper = Escaper()
        m.submodules.transmitter = transmitter = uart.Transmitter(self.divisor)
        m.submodules.register_port = register_port = RegisterPort()

        # Connecting resets the block together with its bus, whatever an earlier host left running.
        m.domains.job = job = ClockDomain(local=True)
        m.d.comb += job.clk.eq(ClockSignal())
        m.d.sync += job.rst.eq(~bridge.connected)
        m.submodules.block = block = DomainRenamer("job")(Block(self.config))
        m.submodules.ram = ram = DomainRenamer("job")(AxiRam(self.config, single_port=self.single_port))

        for source, sink in [
            (receiver.o, unescaper.i),
            (unescaper.o, bridge.i),
            (bridge.o, escaper.i),
            (escaper.o, transmitter.i),
            (bridge.ram, ram.host),
            (bridge.registers, register_port.host),
            (register_port.axi, block.s_axi),
            (block.m_axi, ram.axi),
        ]:
            wiring.connect(m, source, sink)
        m.d.sync += [bridge.ram_free.eq(block.idle), self.busy.eq(bridge.busy | (bridge.connected & ~bridge.ram_free))]
        m.d.comb += [
            receiver.rx.eq(self.rx),
            self.tx.eq(transmitter.tx),
            self.connected.eq(bridge.connected),
            self.damaged.eq(bridge.damaged),
        ]
        return m
