"""The board's side of the protocol, with frames put straight on its pins."""

import pytest

from alignpool.sim.board import SimulatedBoard
from alignpool.spec import link, registers
from alignpool.spec.link import Header
from tests.board.jobs import shift_job

FLAG = bytes([link.FLAG])


class Probe:
    def __init__(self, build):
        self.board, self.tag = SimulatedBoard(build), 0

    def raw(self, wire_bytes):
        self.board.send(wire_bytes)
        return b"".join(self.board.run() for _ in range(2 + len(wire_bytes) // 16 + 16))

    def frame(self, data=b"", *, size=1, **fields):
        self.tag += 1
        return Header(tag=self.tag, write=bool(data), last=(len(data) or size) - 1, **fields).to_bytes() + data

    def ask(self, data=b"", **fields):
        """The data of the reply, or None if there is none."""
        request = self.frame(data, **fields)
        if not (reply := self.raw(link.encode(request))):
            return None
        content = link.decode(reply.strip(FLAG))
        assert reply == link.encode(content)
        assert content[: link.HEADER_BYTES] == request[: link.HEADER_BYTES]
        return content[link.HEADER_BYTES :]


@pytest.fixture
def probe(icebreaker):
    probe = Probe(icebreaker)
    assert probe.ask(connect=True) == b""
    return probe


def test_nothing_is_answered_before_a_host_connects(icebreaker):
    probe = Probe(icebreaker)
    assert [probe.ask(), probe.ask(b"x"), probe.ask(registers=True)] == [None] * 3
    assert probe.ask(connect=True) == b""
    assert probe.ask(registers=True, size=4) == b"APL1"


@pytest.mark.parametrize("size", [1, 2, 5, link.MAX_DATA])
def test_every_byte_value_is_written_and_read_at_any_address(probe, size):
    data = bytes((link.ESCAPE + offset) % 256 for offset in range(size))
    assert probe.ask(data, address=0x7E7D) == b""
    assert probe.ask(address=0x7E7D, size=size) == data
    assert probe.ask(address=0x7E7C) == probe.ask(address=0x7E7D + size) == b"\0"


def test_no_damaged_request_is_acted_on(probe):
    frame = link.encode(probe.frame(b"\x7e\x7d\x01"))
    probe.tag -= 1
    for at in range(1, len(frame) - 1):
        for damage in [b"", FLAG, frame[at : at + 1] + b"\0", *(bytes([frame[at] ^ 1 << bit]) for bit in range(8))]:
            assert probe.raw(frame[:at] + damage + frame[at + 1 :]) == b""
    assert probe.ask(size=3) == bytes(3)


def test_fragments_and_line_breaks_are_ignored(probe):
    frame = link.encode(probe.frame(b"\x7e\x7d\x01"))
    for junk in [*(frame[:cut] for cut in range(len(frame) - 1)), *(FLAG + bytes(size) for size in range(16))]:
        assert probe.raw(junk) == b""
        assert probe.ask(size=3) == bytes(3)


def test_a_repeated_write_is_answered_but_not_repeated(probe):
    probe.ask(b"a")
    probe.tag -= 1
    assert probe.ask(b"b") == b""
    assert probe.ask() == b"a"


def test_the_ram_is_left_alone_while_a_chain_runs_and_connecting_stops_it(probe):
    probe.ask(shift_job(next=128).tobytes(), address=128)
    probe.ask(b"\x80", registers=True, address=registers.DESCRIPTOR.offset)
    probe.ask(b"\x01", registers=True, address=registers.CONTROL.offset)
    assert probe.ask(registers=True, address=registers.STATUS.offset) == b"\x01"
    assert probe.ask(b"x") is None
    probe.ask(connect=True)
    assert probe.ask(registers=True, address=registers.STATUS.offset) == probe.ask() == b"\0"


def test_a_write_to_the_window_registers_does_nothing(probe):
    probe.ask(b"\xff" * 12, registers=True, address=registers.WINDOW_FIRST.offset)
    assert probe.ask(registers=True, address=registers.STATUS.offset, size=32) == bytes(32)
