"""The AXI4-Lite registers, the counters and the interrupt."""

from amaranth.build import Platform
from amaranth.hdl import Cat, Const, Module, Signal, Value, ValueLike
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from alignpool.hdl.lib.pipeline import delay_with_reset, fired
from alignpool.hdl.memory import axi
from alignpool.spec import bitfields, registers
from alignpool.spec.config import Config


def chain_port(config: Config) -> wiring.Signature:
    """From the registers to the job sequencer. `start`, `abort` and `ends` are pulses."""
    return wiring.Signature(
        {
            "start": Out(1),
            "abort": Out(1),
            "first": Out(config.offset_bits),
            "busy": In(1),
            "ends": In(1),
            "fault": In(range(len(registers.Fault))),
            "current": In(config.offset_bits),
        }
    )


def _field(layout: type, word: Value, name: str) -> Value:
    field = next(field for field in bitfields.fields(layout) if field.path == name)
    return word[field.offset : field.offset + field.width]


class Registers(wiring.Component):
    """Every access is answered OKAY. An address without a register reads 0, and writing it does nothing.

    Ports:
        bus: AXI4-Lite.
        chain: to the job sequencer.
        bad_box: a pulse, which sets STATUS.bad_box.
        word_read, word_written: a pulse for each beat on the memory bus.
        region_begun: a pulse for each region that the walker takes.
        window_first, window_last: the words that may be written.
        address_high: bits 32 and up of every address.
        irq: the chain is done, and the interrupt is enabled.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "bus": In(axi.register_bus()),
                "chain": Out(chain_port(config)),
                "bad_box": In(1),
                "word_read": In(1),
                "word_written": In(1),
                "region_begun": In(1),
                "window_first": Out(config.word_address_bits),
                "window_last": Out(config.word_address_bits, init=(1 << config.word_address_bits) - 1),
                "address_high": Out(config.address_bits - config.offset_bits),
                "irq": Out(1),
            }
        )

    def _write(self, m: Module, interrupt_enable: Signal, acknowledge: Signal) -> None:
        bus, chain = self.bus, self.chain
        # Address and data are taken together, a cycle after both are there; that cycle decodes the address.
        offered = bus.aw.valid & bus.w.valid & ~bus.b.valid & ~bus.aw.ready
        m.d.sync += [bus.aw.ready.eq(offered), bus.b.valid.eq(bus.aw.ready | (bus.b.valid & ~bus.b.ready))]
        m.d.comb += bus.w.ready.eq(bus.aw.ready)
        word, strobes = bus.w.payload.data, bus.w.payload.strb

        def writes(register: registers.Register) -> Signal:
            return delay_with_reset(
                m, offered & (bus.aw.payload.addr[2:] == register.offset // 4), name=f"writes_{register.name}"
            )

        unlocked, lane_bits = ~chain.busy & ~chain.start, self._config.lane_bits
        for register, value, lowest, allowed in [
            (registers.INTERRUPT, interrupt_enable, 0, 1),
            (registers.DESCRIPTOR, chain.first, 0, 1),
            (registers.WINDOW_FIRST, self.window_first, lane_bits, unlocked),
            (registers.WINDOW_LAST, self.window_last, lane_bits, unlocked),
            (registers.ADDRESS_HIGH, self.address_high, 0, unlocked),
        ]:
            written = writes(register) & allowed
            for byte, strobe in enumerate(strobes):
                start, stop = max(8 * byte, lowest), min(8 * byte + 8, lowest + len(value))
                if start < stop:
                    with m.If(written & strobe):
                        m.d.sync += value[start - lowest : stop - lowest].eq(word[start:stop])

        commands = writes(registers.CONTROL) & strobes[0]
        m.d.sync += [
            chain.start.eq(commands & _field(registers.Control, word, "start") & ~chain.busy),
            chain.abort.eq(commands & _field(registers.Control, word, "abort")),
            acknowledge.eq(commands & _field(registers.Control, word, "acknowledge")),
        ]

    def _read(self, m: Module, values: dict[registers.Register, ValueLike]) -> None:
        bus = self.bus
        m.d.comb += bus.ar.ready.eq(~bus.r.valid)
        m.d.sync += bus.r.valid.eq(fired(bus.ar) | (bus.r.valid & ~bus.r.ready))
        word = Signal(32, reset_less=True)
        m.d.comb += bus.r.payload.data.eq(word)
        with m.If(bus.ar.ready), m.Switch(bus.ar.payload.addr[2:]):
            for register, value in values.items():
                with m.Case(register.offset // 4):
                    m.d.sync += word.eq(value)
            with m.Default():
                m.d.sync += word.eq(0)

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        chain = self.chain
        done = Signal()
        bad_box = Signal()
        interrupt_enable = Signal()
        acknowledge = Signal()
        self._write(m, interrupt_enable, acknowledge)
        finished = chain.ends | (done & ~acknowledge & ~chain.start)
        m.d.sync += [done.eq(finished), bad_box.eq((bad_box | (self.bad_box & chain.busy)) & ~chain.start)]
        m.d.sync += self.irq.eq(finished & interrupt_enable)

        counters = {}
        for register, event in [
            (registers.CYCLES, chain.busy),
            (registers.WORDS_READ, self.word_read),
            (registers.WORDS_WRITTEN, self.word_written),
            *[(registers.PROGRESS, self.region_begun)] * (self._config.pixel_cache_bytes > 0),
        ]:
            counters[register] = counter = Signal(32, name=register.name.lower())
            with m.If(chain.start):
                m.d.sync += counter.eq(0)
            with m.Elif(event):
                m.d.sync += counter.eq(counter + 1)

        status = Signal(32)
        for name, value in {"busy": chain.busy, "done": done, "bad_box": bad_box, "fault": chain.fault}.items():
            m.d.comb += _field(registers.Status, status, name).eq(value)
        features, limits, memory = registers.capabilities(self._config)
        in_word = Const(0, self._config.lane_bits)
        self._read(
            m,
            {
                registers.IDENTITY: registers.MAGIC,
                registers.FEATURES: bitfields.pack(features),
                registers.LIMITS: bitfields.pack(limits),
                registers.MEMORY: bitfields.pack(memory),
                registers.STATUS: status,
                registers.INTERRUPT: interrupt_enable,
                registers.DESCRIPTOR: chain.first,
                registers.CURRENT: chain.current,
                registers.WINDOW_FIRST: Cat(in_word, self.window_first),
                registers.WINDOW_LAST: Cat(in_word, self.window_last),
                registers.ADDRESS_HIGH: self.address_high,
                **counters,
            },
        )
        return m
