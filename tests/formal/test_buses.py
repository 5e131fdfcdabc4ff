"""Proofs of the AXI rules, against any subordinate or manager that keeps its own side of them."""

import pytest
from amaranth.hdl import Cat, Mux, Signal

from alignpool.hdl import layouts
from alignpool.hdl.control.registers import Registers
from alignpool.hdl.lib.pipeline import fired
from alignpool.hdl.memory.address_channel import AddressChannel
from alignpool.hdl.memory.burst_planner import BurstPlanner
from alignpool.hdl.memory.writer import Writer
from alignpool.spec.config import AXI_PAGE_BYTES, Config
from tests.formal.proof import Proof, anything

pytestmark = pytest.mark.slow


def test_address_channel(tmp_path):
    """Unbounded: a burst holds until it is taken, none is accepted during `halt`, and `quiet` is exact."""
    proof = Proof(channel := AddressChannel(Config(address_bits=40), most_bursts=256))
    unanswered = proof.count(fired(channel.o), channel.answered, bits=12)
    proof.assume(unanswered != 0, channel.answered)
    proof.assume(proof.stable(channel.address_high), ~channel.quiet)
    proof.always(proof.holds(channel.o))
    proof.always(~channel.i.ready, channel.halt)
    proof.always(channel.quiet == ((unanswered == 0) & ~channel.o.valid))
    pending, sent, held = (proof.signals[name] for name in ("pending", "sent", "slice.held"))
    proof.always(pending + sent == unanswered + channel.o.valid + held)
    proof.always(pending + sent <= (1 << len(pending) - 1) + 1)
    proof.always(channel.o.valid, held)
    proof.cover(channel.quiet & proof.was(unanswered == 2, 2) & channel.halt)
    proof.run(tmp_path, depth=3, cover_depth=10)


@pytest.mark.parametrize("config", [Config(), Config(lanes=64, max_burst=256)], ids=["default", "page-long"])
def test_no_burst_crosses_4_kib(tmp_path, config):
    """Unbounded, for any runs at any rate."""
    planner = BurstPlanner(config, patience=2, depth=16, producer_latency=3)
    proof = Proof(planner, set_aside=["stops within its declared latency", "does not overflow"])
    request = proof.design["waiting_runs"].o  # the queue has its own proof that it changes no word
    proof.assume(request.payload.request.beats_minus_1 < layouts.run_beats(config), request.valid)
    burst, page = planner.o.payload, AXI_PAGE_BYTES // config.bus_bytes
    last = (burst.address % page) + burst.beats_minus_1
    proof.always(last < page, planner.o.valid)
    proof.always(proof.signals["first"] <= proof.signals["last"], proof.signals["is_open"])
    proof.cover(fired(planner.o) & (last == page - 1) & (burst.beats_minus_1 >= config.max_tile - 1))
    proof.run(tmp_path, depth=2, cover_depth=8)


def test_registers(tmp_path):
    """Unbounded: each access gets one response, at once, and the window is fixed while a chain runs."""
    proof = Proof(unit := Registers(Config(address_bits=40)))
    bus = unit.bus
    for request in (bus.aw, bus.w, bus.ar):
        proof.assume(proof.holds(request))
    for request, response in [(bus.aw, bus.b), (bus.w, bus.b), (bus.ar, bus.r)]:
        proof.always(proof.holds(response))
        proof.always(proof.count(fired(request), fired(response)) == response.valid)
    proof.always(fired(bus.aw) & fired(bus.w) & ~bus.b.valid, bus.aw.ready)
    proof.always(bus.b.valid, proof.was(bus.aw.valid & bus.w.valid & ~bus.b.valid & ~bus.aw.ready, 2))
    proof.always(bus.r.valid, proof.was(bus.ar.valid & ~bus.r.valid))
    running = proof.was(unit.chain.busy | unit.chain.start)
    proof.always(proof.stable(Cat(unit.window_first, unit.window_last, unit.address_high)), running)
    proof.always(~unit.chain.start, proof.was(unit.chain.busy))
    proof.always(proof.signals["done"], unit.irq)
    proof.cover(unit.irq & bus.r.valid & (unit.window_first != 0))
    proof.run(tmp_path, depth=4, cover_depth=10)


def beats_through_burst(proof, chosen, ends, beats):
    """How many beats a channel had carried at the end of the chosen burst, or 0 before that."""
    total, noted = proof.count(beats), Signal(4)
    with proof.m.If(ends & (proof.count(ends) == chosen)):
        proof.m.d.sync += noted.eq(total + beats)
    return noted


def test_writer(tmp_path):
    """Bounded: AW and W hold, WLAST agrees with AWLEN, and no burst leaves the window, whatever is requested."""
    config = Config(roi=False, byte_addresses=False, address_bits=14, max_burst=2, tile_bits=1, line_bits=6)
    writer = Writer(config, request_latency=1, chunk_latency=1)
    # Requests and chunks ignore `room`. They are too few to overflow a queue.
    proof = Proof(writer, set_aside=["the producer of the queue waiting_runs", "producer of the queue chunks"])
    aw, w, chosen = writer.aw, writer.w, anything(proof.m, 2, constant=True)
    proof.assume(proof.stable(Cat(writer.window_first, writer.window_last, writer.partial_bytes)))
    proof.assume(~writer.job_reset)
    proof.assume(proof.count(writer.chunks.valid) < 7, writer.chunks.valid)
    proof.assume(proof.count(writer.requests.valid) < 4, writer.requests.valid)
    addressed, filled, answered = (proof.count(e) for e in (fired(aw), fired(w) & w.payload.last, writer.b.valid))
    proof.assume((answered < addressed) & (answered < filled), writer.b.valid)

    proof.always(proof.holds(aw) & proof.holds(w))
    word = aw.payload.addr[config.lane_bits :]
    proof.always((word >= writer.window_first) & (word + aw.payload.len <= writer.window_last), aw.valid)
    announced = beats_through_burst(proof, chosen, fired(aw), Mux(fired(aw), aw.payload.len + 1, 0))
    carried = beats_through_burst(proof, chosen, fired(w) & w.payload.last, fired(w))
    proof.always(announced == carried, (announced != 0) & (carried != 0))
    proof.always((answered == addressed) & ~aw.valid & ~w.valid, writer.quiet)
    proof.cover((filled == 1) & (addressed == 0))  # data does not wait for the address
    proof.cover((addressed == 2) & (proof.count(writer.chunks.valid) == 0))  # nor the address for data
    proof.cover(writer.outside_window & writer.quiet & (answered == 1))
    proof.run(tmp_path, depth=11, cover_depth=14, bounded=True)
