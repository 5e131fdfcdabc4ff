"""Unbounded proofs that each aligner moves just the beats that its beat finder has asked the bus for.

Both are proved against `beats_of`, a count that follows from the run that passes between them.
"""

import pytest
from amaranth.hdl import Cat, Mux

from alignpool.hdl.lib.pipeline import delay, fired
from alignpool.hdl.memory.beat_finder import ReadBeatFinder, WriteBeatFinder
from alignpool.hdl.memory.read_aligner import QUICK_SHIFT_BYTES, ReadAligner
from alignpool.hdl.memory.write_aligner import WriteAligner
from alignpool.spec.config import Config
from tests.formal.proof import Proof

BUSES = {"narrow": (8, 4), "wide": (4, 16)}
BUILDS = [Config(lanes=lanes, bus_bytes=bus, roi=False, tile_bits=2, address_bits=14) for lanes, bus in BUSES.values()]
pytestmark = [pytest.mark.slow, pytest.mark.parametrize("config", BUILDS, ids=BUSES)]


def end_of(run, config):
    """Its last byte, counted from the start of its first beat."""
    in_last_chunk = (run.last_byte - run.first_byte)[: config.chunk_bytes.bit_length() - 1]
    return run.first_byte + Cat(in_last_chunk, run.chunks_minus_1)


def beats_of(run, config):
    return end_of(run, config)[config.bus_bits :] + 1 - run.shares_beat


def is_sound_read(run, config):
    end = end_of(run, config)
    straddles = (end >= config.bus_bytes) & (run.first_byte + config.chunk_bytes > config.bus_bytes)
    return (end[: config.bus_bits] == run.last_byte) & (run.starts_with_two_beats == straddles & ~run.shares_beat)


def is_sound_write(run, config):
    return (end_of(run, config)[: config.bus_bits] == run.last_byte) & ~(run.shares_beat & run.last_byte.all())


def claim_beats(proof, finder, config, is_sound):
    run, beats = finder.runs.payload, Mux(finder.beats.valid, finder.beats.payload.beats_minus_1 + 1, 0)
    proof.always(beats == Mux(finder.runs.valid, beats_of(run, config), 0))
    proof.always(is_sound(run, config), finder.runs.valid)
    proof.cover(finder.runs.valid & run.shares_beat & finder.beats.valid)


def test_read_beat_finder(tmp_path, config):
    proof = Proof(finder := ReadBeatFinder(config))
    claim_beats(proof, finder, config, is_sound_read)
    proof.always(finder.runs.valid == proof.was(finder.i.valid, finder.LATENCY))
    proof.run(tmp_path, depth=2, cover_depth=5)


def test_write_beat_finder(tmp_path, config):
    """Also: no run is lost or repeated, and a flush leaves none."""
    proof = Proof(finder := WriteBeatFinder(config))
    claim_beats(proof, finder, config, is_sound_write)
    inside, holding = proof.count(finder.i.valid, finder.runs.valid), proof.signals["holding"]
    proof.always((inside == holding + finder.runs.valid) & (finder.empty == (inside == 0)))
    proof.always(~holding, proof.was(finder.flush & ~finder.i.valid))
    held = delay(proof.m, finder.i.payload, enable=finder.i.valid)
    last_byte = (held.address + held.length_minus_1)[: config.bus_bits]
    proof.always(proof.signals["held"] == held.as_value(), holding)
    proof.always(proof.signals["ends_mid_beat"] == ~last_byte.all(), holding)
    proof.run(tmp_path, depth=3, cover_depth=6)


def offered_runs(proof, port, config, is_sound):
    """Returns the run on offer, the index of its next chunk, and that chunk's first byte as `end_of` counts it."""
    run, index = port.payload, proof.signals["index"]
    proof.assume(proof.holds(port))
    proof.assume(is_sound(run, config), port.valid)
    proof.always(Mux(port.valid, index <= run.chunks_minus_1, index == 0))
    return run, index, run.first_byte + index * config.chunk_bytes


def test_write_aligner(tmp_path, config):
    """Also: a beat holds until it is taken, and a run takes just its own chunks."""
    proof = Proof(unit := WriteAligner(config))
    run, index, next_byte = offered_runs(proof, unit.runs, config, is_sound_write)
    proof.always(proof.holds(unit.o))
    ahead = proof.count(fired(unit.o), Mux(fired(unit.runs), beats_of(run, config), 0))
    proof.always((ahead + unit.o.valid + proof.signals["sends_spill"])[:4] == next_byte[config.bus_bits :])
    proof.always(proof.count(fired(unit.i), Mux(fired(unit.runs), run.chunks_minus_1 + 1, 0)) == index)
    proof.cover(proof.was(proof.signals["sends_spill"]) & fired(unit.o))
    proof.run(tmp_path, depth=2, cover_depth=6)


def test_read_aligner(tmp_path, config):
    """Also: a beat is wanted until it arrives, and a run gives just its own words."""
    proof = Proof(unit := ReadAligner(config))
    run, index, next_byte = offered_runs(proof, unit.runs, config, is_sound_read)
    proof.assume(unit.wants_beat, unit.beat_arrives)
    proof.always(unit.wants_beat, proof.was(unit.wants_beat & ~unit.beat_arrives))

    started, ends_run = proof.signals["started"], fired(unit.runs)
    proof.always(Mux(index == 0, ~started | (unit.runs.valid & run.starts_with_two_beats), started))
    beats_so_far = Mux(index == 0, started, (next_byte - 1)[config.bus_bits :] + 1 - run.shares_beat)
    ahead = proof.count(unit.beat_arrives, Mux(ends_run, beats_of(run, config), 0))
    proof.always((ahead + unit.wants_beat)[:4] == beats_so_far[:4])

    step, place_bits = proof.signals["step"], (config.lanes // config.chunk_bytes).bit_length() - 1
    ends_word = ~unit.idle & step[1] & step[-1]  # its `gives_chunk` and `ends_word`
    finishes_word = ends_word & proof.signals["step_done"]
    proof.always(unit.o.valid == proof.was(finishes_word, 2 + (config.bus_bytes > QUICK_SHIFT_BYTES)))
    words_ahead = proof.count(finishes_word, Mux(ends_run, run.chunks_minus_1[place_bits:] + 1, 0))
    proof.always((words_ahead + ends_word)[:4] == index[place_bits:])
    proof.cover(unit.o.valid & (proof.count(unit.beat_arrives) == 2))
    proof.run(tmp_path, depth=4, cover_depth=9)
