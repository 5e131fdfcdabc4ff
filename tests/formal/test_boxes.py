"""Unbounded proofs of the units that fetch and sort boxes."""

import pytest
from amaranth.hdl import Mux, Signal

from alignpool.hdl.boxes.box_reader import BoxReader, BoxWord, FetchState
from alignpool.hdl.boxes.box_sorter import READ_CYCLES, BoxSorter, SortState
from alignpool.hdl.lib.pipeline import fired
from alignpool.spec.config import Config
from tests.formal.proof import Proof

pytestmark = pytest.mark.slow

KEY_BITS = 3


def counted_since(proof, restart, event=1):
    total = Signal(6)
    proof.m.d.sync += total.eq(Mux(restart, 0, total + event))
    return total


def test_sorter(tmp_path):
    """A sort ends on time. In a replay each box comes within three cycles and holds, and the last ends it."""
    proof = Proof(sorter := BoxSorter(KEY_BITS, 2, 4), assumed=["told nothing while it is busy"])
    state, cursor, last_place, passes_left = (
        proof.signals[n] for n in ("state", "cursor", "last_place", "passes_left")
    )
    reads = [proof.signals[name] for name in ("reading", "arrived_stage1", "arrived")]
    sorting, replaying = state == SortState.SORT, state == SortState.REPLAY
    proof.always(sorter.idle | sorting | replaying)
    proof.always(sum(reads) + sorter.o.valid == replaying, ~sorting)

    pass_cycles, elapsed = last_place + 1 + READ_CYCLES, counted_since(proof, ~sorting)
    in_pass = counted_since(proof, ~sorting | (reads[-1] & proof.signals["is_last"]))
    proof.always((elapsed < KEY_BITS * pass_cycles) & ~sorter.o.valid, sorting)
    proof.always(elapsed == (KEY_BITS - 1 - passes_left) * pass_cycles + in_pass, sorting)
    proof.always((in_pass < pass_cycles) & (cursor == in_pass[:2]) & (passes_left < KEY_BITS), sorting)
    for age, read in enumerate(reads):
        proof.always(read == (in_pass >= age) & (in_pass <= last_place + age), sorting)

    given = counted_since(proof, ~replaying, fired(sorter.o))
    proof.always(proof.holds(sorter.o))
    proof.always((given == cursor) & (given <= last_place), replaying)
    proof.always(sorter.o.payload.last == (given == last_place), sorter.o.valid)
    proof.always(sorter.idle == proof.was(fired(sorter.o) & sorter.o.payload.last), proof.was(replaying))
    proof.cover(proof.was(sorting) & sorter.idle)
    proof.cover(fired(sorter.o) & sorter.o.payload.last & (given == 1))
    proof.run(tmp_path, depth=5, cover_depth=14)


def test_box_reader(tmp_path):
    """A read holds until it is taken; no box is lost, repeated or overwritten; `idle` leaves no read unanswered."""
    proof = Proof(reader := BoxReader(Config(address_bits=14)))
    bus, names = reader.bus, ("state", "counting", "asked", "stored", "arrived", "filling", "draining")
    state, counting, asked, stored, arrived, filling, draining = (proof.signals[name] for name in names)
    unanswered, boxes = (
        proof.count(fired(bus.address), bus.data.valid),
        proof.count(fired(reader.fetch), reader.box.release),
    )
    proof.assume(unanswered != 0, bus.data.valid)
    proof.assume(reader.box.valid, reader.box.release)

    fetching = state == FetchState.FETCH
    proof.always(proof.holds(bus.address))
    proof.always((boxes <= 2) & (boxes == (filling - draining)[:2] + (fetching & ~counting)))
    proof.always((unanswered == 0) & ~bus.address.valid & ~arrived, ~fetching)
    proof.always((asked == stored + arrived + unanswered) & (stored <= BoxWord.Y2) & (asked <= len(BoxWord)), fetching)
    proof.always(bus.address.valid == (asked <= BoxWord.Y2), fetching)
    proof.always((state == FetchState.READY) & (boxes < 2), reader.fetch.ready)
    proof.always(fetching, counting)
    proof.always(boxes == 0, counting | (state == FetchState.BEGIN))
    proof.cover(reader.box.release)
    proof.run(tmp_path, depth=2, cover_depth=12)
