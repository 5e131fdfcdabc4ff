"""Carries out the requests of `alignpool.spec.link` on the board's RAM and the block's registers."""

from amaranth.build import Platform
from amaranth.hdl import Cat, Module, Mux, Signal, ValueLike
from amaranth.lib import data, enum, stream, wiring
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.wiring import In, Out

from alignpool.hdl.board.byte_bus import byte_bus
from alignpool.hdl.board.framing import SYMBOL
from alignpool.hdl.lib.pipeline import Assign, assign, fired
from alignpool.hdl.lib.ram import Ram
from alignpool.spec import bitfields, link, registers

HEADER = data.FlexibleLayout(
    8 * link.HEADER_BYTES, {f.path: data.Field(f.width, f.offset) for f in bitfields.fields(link.Header)}
)


class BridgeState(enum.Enum, shape=4):  # type: ignore[call-arg]
    CLEAR = 0
    RECEIVE_HEADER = 1
    RECEIVE_REST = 2
    DECIDE = 3
    WRITE = 4
    BEGIN_REPLY = 5
    AWAIT_WRITE = 6
    SEND_HEADER = 7
    SEND_CHECK = 8
    READ = 9
    AWAIT_READ = 10
    END_REPLY = 11


class Bridge(wiring.Component):
    """Buffers a request, and acts and replies only if its checksum holds. Meanwhile it does not listen.

        CLEAR ─► RECEIVE_HEADER ─► RECEIVE_REST ── a flag ──► DECIDE ── damaged, or not allowed ──► CLEAR
        DECIDE ── a new write ──► WRITE ⇄ AWAIT_WRITE ── its last byte ──► BEGIN_REPLY
        DECIDE ── any other request ──► BEGIN_REPLY ─► SEND_HEADER ─► SEND_CHECK ─► END_REPLY ─► CLEAR
        SEND_HEADER ── a read ──► READ ⇄ AWAIT_READ ── its last byte ──► SEND_CHECK

    It keeps no time: a flag ends any fragment, however long ago that stopped.

    Ports:
        i: the symbols of requests, at least three cycles apart.
        o: the symbols of replies.
        ram, registers: a `byte_bus` to each.
        ram_free: without it, requests for the RAM are ignored.
        connected: low from reset until the first `connect` request has been answered, and while any other is.
        busy: from a good request to the end of its reply.
        damaged: the last frame was bad.
    """

    def __init__(self, address_bits: int) -> None:
        self.address_bits = address_bits
        super().__init__(
            {
                "i": In(stream.Signature(SYMBOL, always_ready=True)),
                "o": Out(stream.Signature(SYMBOL)),
                "ram": Out(byte_bus(address_bits)),
                "registers": Out(byte_bus(registers.ADDRESS_BITS)),
                "ram_free": In(1),
                "connected": Out(1),
                "busy": Out(1),
                "damaged": Out(1),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        i, o = self.i, self.o
        header = Signal(HEADER, reset_less=True)
        address = header.address[: self.address_bits]
        last_parity = Signal()
        state = Signal(BridgeState)

        m.submodules.frame = frame = Ram(8, link.FRAME_BYTES, clocked=True)
        index = Signal(range(link.FRAME_BYTES), reset_less=True)
        header_ends = index[: (link.HEADER_BYTES - 1).bit_length()].all()
        m.d.comb += assign(frame, write_address=index, write_data=i.payload.byte, read_address=index)

        # One checksum serves both directions. Fed its own low byte, its register shifts the next one down.
        m.submodules.crc = crc = CRC32_ISO_HDLC(data_width=8).create()
        sending_check = Signal()
        intact = Signal()
        m.d.comb += [
            crc.data.eq(Mux(self.busy, o.payload.byte ^ sending_check.replicate(8), i.payload.byte)),
            crc.valid.eq(frame.write_enable | (fired(o) & ~o.payload.flag)),
        ]
        m.d.sync += intact.eq(crc.match_detected)

        start = Signal()
        m.d.sync += start.eq(0)
        for bus, chosen in [(self.ram, ~header.registers), (self.registers, header.registers)]:
            m.d.comb += assign(
                bus, start=start & chosen, write=header.write, address=address, write_data=o.payload.byte
            )
        done = self.ram.done | self.registers.done
        with m.If(done):
            m.d.sync += [address.eq(address + 1), header.last.eq(header.last - 1)]

        with m.If(frame.write_enable):
            m.d.sync += index.eq(index + 1)
        with m.If(o.ready):
            m.d.sync += o.valid.eq(0)

        def send(byte: ValueLike) -> list[Assign]:
            return [o.valid.eq(1), o.payload.flag.eq(0), o.payload.byte.eq(byte)]

        send_flag = [o.valid.eq(1), o.payload.flag.eq(1)]

        with m.Switch(state):
            with m.Case(BridgeState.CLEAR):
                with m.If(~o.valid):
                    m.d.comb += crc.start.eq(1)
                    m.d.sync += [index.eq(0), self.busy.eq(0)]
                    m.d.sync += state.eq(BridgeState.RECEIVE_HEADER)
            with m.Case(BridgeState.RECEIVE_HEADER):
                with m.If(i.valid & i.payload.flag):
                    m.d.sync += state.eq(BridgeState.CLEAR)
                with m.Elif(i.valid):
                    m.d.comb += frame.write_enable.eq(1)
                    m.d.sync += Cat(header).word_select(index[:3], 8).eq(i.payload.byte)
                    with m.If(header_ends):
                        m.d.sync += state.eq(BridgeState.RECEIVE_REST)
            with m.Case(BridgeState.RECEIVE_REST):
                m.d.comb += frame.write_enable.eq(i.valid & ~i.payload.flag)
                with m.If(i.valid & i.payload.flag):
                    m.d.sync += [self.damaged.eq(~intact), index.eq(link.HEADER_BYTES)]
                    m.d.sync += state.eq(BridgeState.DECIDE)
            with m.Case(BridgeState.DECIDE):
                allowed = header.connect | (self.connected & (header.registers | self.ram_free))
                with m.If(self.damaged | ~allowed):
                    m.d.sync += state.eq(BridgeState.CLEAR)
                with m.Else():
                    m.d.sync += [self.busy.eq(1), self.connected.eq(~header.connect), last_parity.eq(header.tag[0])]
                    with m.If(header.write & ~header.connect & (header.tag[0] != last_parity)):
                        m.d.sync += state.eq(BridgeState.WRITE)
                    with m.Else():
                        m.d.sync += state.eq(BridgeState.BEGIN_REPLY)

            with m.Case(BridgeState.WRITE):
                m.d.sync += [o.payload.byte.eq(frame.read_data), start.eq(1), index.eq(index + 1)]
                m.d.sync += state.eq(BridgeState.AWAIT_WRITE)
            with m.Case(BridgeState.AWAIT_WRITE):
                with m.If(done & (header.last == 0)):
                    m.d.sync += state.eq(BridgeState.BEGIN_REPLY)
                with m.Elif(done):
                    m.d.sync += state.eq(BridgeState.WRITE)

            with m.Case(BridgeState.BEGIN_REPLY):
                m.d.comb += crc.start.eq(1)
                m.d.sync += [*send_flag, index.eq(0), sending_check.eq(0)]
                m.d.sync += state.eq(BridgeState.SEND_HEADER)
            with m.Case(BridgeState.SEND_HEADER):
                with m.If(~o.valid):
                    m.d.sync += [*send(frame.read_data), index.eq(index + 1)]
                    with m.If(header_ends & (header.write | header.connect)):
                        m.d.sync += state.eq(BridgeState.SEND_CHECK)
                    with m.Elif(header_ends):
                        m.d.sync += state.eq(BridgeState.READ)
            with m.Case(BridgeState.READ):
                with m.If(~o.valid):
                    m.d.sync += start.eq(1)
                    m.d.sync += state.eq(BridgeState.AWAIT_READ)
            with m.Case(BridgeState.AWAIT_READ):
                with m.If(done):
                    m.d.sync += send(Mux(header.registers, self.registers.read_data, self.ram.read_data))
                    with m.If(header.last == 0):
                        m.d.sync += state.eq(BridgeState.SEND_CHECK)
                    with m.Else():
                        m.d.sync += state.eq(BridgeState.READ)
            with m.Case(BridgeState.SEND_CHECK):
                with m.If(~o.valid):
                    m.d.sync += [*send(crc.crc[:8]), sending_check.eq(1), index.eq(index + 1)]
                    with m.If(index[:2] == link.CHECK_BYTES - 1):
                        m.d.sync += state.eq(BridgeState.END_REPLY)
            with m.Case(BridgeState.END_REPLY):
                with m.If(~o.valid):
                    m.d.sync += [*send_flag, self.connected.eq(1)]
                    m.d.sync += state.eq(BridgeState.CLEAR)
        return m
