"""Carries out the requests of `alignpool.spec.link` on the board's RAM and the block's registers."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.wiring import In, Out

from alignpool.hdl.board.byte_bus import byte_bus
from alignpool.hdl.board.framing import SYMBOL
from alignpool.hdl.lib.pipeline import assign, fired
from alignpool.hdl.lib.ram import Ram
from alignpool.spec import bitfields, link, registers

HEADER = data.FlexibleLayout(
    8 * link.HEADER_BYTES, {f.path: data.Field(f.width, f.offset) for f in bitfields.fields(link.Header)}
)


class Bridge(wiring.Component):
    """Buffers a request, and acts and replies only if its checksum holds. Meanwhile it does not listen.

    It keeps no time: a flag ends any fragment, however long ago that stopped. Symbols on `i` are at least three
    cycles apart. Requests for the RAM are ignored unless `ram_free`.

    `connected` is low from reset until the first `connect` request has been answered, and while any other is.
    `busy` is high from a good request to the end of its reply, and `damaged` while the last frame was bad.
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

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self.i, self.o
        header = Signal(HEADER, reset_less=True)
        address = header.address[: self.address_bits]
        last_parity = Signal()

        m.submodules.frame = frame = Ram(8, link.FRAME_BYTES, clocked=True)
        index = Signal(range(link.FRAME_BYTES), reset_less=True)
        header_ends = index[: (link.HEADER_BYTES - 1).bit_length()].all()
        m.d.comb += assign(frame, write_address=index, write_data=i.p.byte, read_address=index)

        # One checksum serves both directions. Fed its own low byte, its register shifts the next one down.
        m.submodules.crc = crc = CRC32_ISO_HDLC(data_width=8).create()
        sending_check = Signal()
        intact = Signal()
        m.d.comb += [
            crc.data.eq(Mux(self.busy, o.p.byte ^ sending_check.replicate(8), i.p.byte)),
            crc.valid.eq(frame.write_enable | (fired(o) & ~o.p.flag)),
        ]
        m.d.sync += intact.eq(crc.match_detected)

        start = Signal()
        m.d.sync += start.eq(0)
        for bus, chosen in [(self.ram, ~header.registers), (self.registers, header.registers)]:
            m.d.comb += assign(bus, start=start & chosen, write=header.write, address=address, write_data=o.p.byte)
        done = self.ram.done | self.registers.done
        with m.If(done):
            m.d.sync += [address.eq(address + 1), header.last.eq(header.last - 1)]

        with m.If(frame.write_enable):
            m.d.sync += index.eq(index + 1)
        with m.If(o.ready):
            m.d.sync += o.valid.eq(0)

        def send(byte: object) -> list[object]:
            return [o.valid.eq(1), o.p.flag.eq(0), o.p.byte.eq(byte)]

        send_flag = [o.valid.eq(1), o.p.flag.eq(1)]

        with m.FSM():
            with m.State("clear"):
                with m.If(~o.valid):
                    m.d.comb += crc.start.eq(1)
                    m.d.sync += [index.eq(0), self.busy.eq(0)]
                    m.next = "receive header"
            with m.State("receive header"):
                with m.If(i.valid & i.p.flag):
                    m.next = "clear"
                with m.Elif(i.valid):
                    m.d.comb += frame.write_enable.eq(1)
                    m.d.sync += Cat(header).word_select(index[:3], 8).eq(i.p.byte)
                    with m.If(header_ends):
                        m.next = "receive rest"
            with m.State("receive rest"):
                m.d.comb += frame.write_enable.eq(i.valid & ~i.p.flag)
                with m.If(i.valid & i.p.flag):
                    m.d.sync += [self.damaged.eq(~intact), index.eq(link.HEADER_BYTES)]
                    m.next = "decide"
            with m.State("decide"):
                allowed = header.connect | (self.connected & (header.registers | self.ram_free))
                with m.If(self.damaged | ~allowed):
                    m.next = "clear"
                with m.Else():
                    m.d.sync += [self.busy.eq(1), self.connected.eq(~header.connect), last_parity.eq(header.tag[0])]
                    with m.If(header.write & ~header.connect & (header.tag[0] != last_parity)):
                        m.next = "write"
                    with m.Else():
                        m.next = "begin reply"

            with m.State("write"):
                m.d.sync += [o.p.byte.eq(frame.read_data), start.eq(1), index.eq(index + 1)]
                m.next = "await write"
            with m.State("await write"):
                with m.If(done & (header.last == 0)):
                    m.next = "begin reply"
                with m.Elif(done):
                    m.next = "write"

            with m.State("begin reply"):
                m.d.comb += crc.start.eq(1)
                m.d.sync += [*send_flag, index.eq(0), sending_check.eq(0)]
                m.next = "send header"
            with m.State("send header"):
                with m.If(~o.valid):
                    m.d.sync += [*send(frame.read_data), index.eq(index + 1)]
                    with m.If(header_ends & (header.write | header.connect)):
                        m.next = "send check"
                    with m.Elif(header_ends):
                        m.next = "read"
            with m.State("read"):
                with m.If(~o.valid):
                    m.d.sync += start.eq(1)
                    m.next = "await read"
            with m.State("await read"):
                with m.If(done):
                    m.d.sync += send(Mux(header.registers, self.registers.read_data, self.ram.read_data))
                    with m.If(header.last == 0):
                        m.next = "send check"
                    with m.Else():
                        m.next = "read"
            with m.State("send check"):
                with m.If(~o.valid):
                    m.d.sync += [*send(crc.crc[:8]), sending_check.eq(1), index.eq(index + 1)]
                    with m.If(index[:2] == link.CHECK_BYTES - 1):
                        m.next = "end reply"
            with m.State("end reply"):
                with m.If(~o.valid):
                    m.d.sync += [*send_flag, self.connected.eq(1)]
                    m.next = "clear"
        return m
