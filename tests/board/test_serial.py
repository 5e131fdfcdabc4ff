"""The serial backend against the emulator, on a good link and on bad ones."""

import dataclasses
import os
import random
import time
from contextlib import closing

import numpy as np
import pytest

import alignpool
from alignpool import DeviceError, InputError
from alignpool.backends.serial import SerialBackend
from alignpool.backends.serial_link import Link
from alignpool.device import Device
from alignpool.sim.board import Terminal
from alignpool.spec import link, registers
from alignpool.spec.config import small
from alignpool.spec.link import Header
from alignpool.spec.registers import Fault
from tests.board.jobs import DATA, RAMP, shift_job, shifted

GOLDEN = alignpool.open("golden")
NOISE = np.random.default_rng(0).integers(-128, 128, (1, 20, 30, 7), np.int8)
both_wires = pytest.mark.parametrize("wire", ["requests", "replies"])


def connect(cable, timeout=30):
    return closing(SerialBackend(cable.path, timeout=timeout, retry_after=0.02))


def pools_correctly(backend):
    return np.array_equal(Device(backend).avg_pool(NOISE, 3, 2, 1), GOLDEN.avg_pool(NOISE, 3, 2, 1))


def test_the_board_reports_its_build(cable):
    with connect(cable) as backend:
        assert registers.capabilities(backend.config) == registers.capabilities(small())
        assert backend.memory_bytes == 1 << 16


def test_a_watcher_hears_the_progress_register(cable):
    heard = []
    with connect(cable) as backend:
        Device(backend).avg_pool(NOISE[..., :3], 16, 1, 7)
        backend.watch(heard.append)
        assert not backend.run(0).fault
    assert set(heard) == {0}  # a build without a pixel cache does not count


def test_a_tensor_larger_than_the_ram_is_split(cable):
    x = np.random.default_rng(1).integers(-128, 128, (1, 150, 140, 4), np.int8)
    with alignpool.open(cable.path) as device:
        assert x.nbytes > device.backend.memory_bytes
        assert np.array_equal(device.max_pool(x, 3, 2, 1), GOLDEN.max_pool(x, 3, 2, 1))
        assert device.stats.cycles > device.stats.words_read > x.nbytes // 4


@pytest.mark.parametrize(
    "call",
    [
        lambda device: device.roi_align(NOISE, [[0, 0, 4, 4]], 2, aligned=True),
        lambda device: device.avg_pool(NOISE, 17),
        lambda device: device.clip(NOISE, input_scale=1.0, output_scale=2.0),
    ],
    ids=["RoiAlign", "a long average", "rescaling"],
)
def test_what_the_board_cannot_do_is_refused(cable, call):
    with connect(cable) as backend:
        with pytest.raises(InputError):
            call(Device(backend))
        assert pools_correctly(backend)


def test_a_fault_of_the_block_is_reported(cable):
    with connect(cable) as backend:
        backend.write(256, shift_job(tile=0))
        assert dataclasses.astuple(backend.run(256))[:2] == (Fault.ILLEGAL_DESCRIPTOR, 256)


DAMAGE = {
    "dropped": lambda byte, rng: b"",
    "corrupted": lambda byte, rng: bytes([byte ^ 1 << rng.randrange(8)]),
    "doubled": lambda byte, rng: bytes([byte, byte]),
    "turned into flags": lambda byte, rng: bytes([link.FLAG]),
}


@both_wires
@pytest.mark.parametrize("kind", DAMAGE)
def test_damaged_bytes_are_sent_again(cable, wire, kind):
    rng = random.Random(kind)

    def damage(data):
        return b"".join(DAMAGE[kind](byte, rng) if rng.random() < 1 / 300 else bytes([byte]) for byte in data)

    getattr(cable, wire).damage = damage
    with connect(cable) as backend:
        assert pools_correctly(backend)
        assert backend.link.retries > 0


@both_wires
def test_bytes_that_come_after_their_retries_do_no_harm(cable, wire):
    rng = random.Random(0)
    getattr(cable, wire).delay = lambda: 0.2 * (rng.random() < 0.1)
    with connect(cable) as backend:
        assert pools_correctly(backend)
        assert backend.link.retries > 0


@both_wires
@pytest.mark.parametrize("survivors", range(3), ids=["DESCRIPTOR", "START", "STATUS"])
def test_a_job_runs_exactly_once_whichever_frame_is_lost(cable, wire, survivors):
    with connect(cable) as backend:
        backend.write(0, shift_job())
        backend.write(DATA, RAMP)
        first = backend.run(0)
        flags = 0

        def lose_three_frames(data):
            nonlocal flags
            kept = bytearray()
            for byte in data:
                kept += bytes([byte]) * (not survivors <= flags // 2 < survivors + 3)
                flags += byte == link.FLAG
            return bytes(kept)

        getattr(cable, wire).damage = lose_three_frames
        assert backend.run(0) == first
        assert backend.link.retries >= 3
        assert np.array_equal(backend.read(DATA, len(RAMP)), shifted(2))


@both_wires
@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: bytes(data[::-1]) * 3], ids=["cut", "garbled"])
def test_a_dead_link_is_an_error_and_may_come_back(cable, wire, damage):
    with connect(cable, timeout=1) as backend:
        getattr(cable, wire).damage = damage
        with pytest.raises(DeviceError, match="no good reply"):
            pools_correctly(backend)
        getattr(cable, wire).damage = bytes
        assert pools_correctly(backend)


def test_a_board_that_lost_its_ram_gives_no_result(cable):
    with connect(cable, timeout=1) as backend:
        backend.write(DATA, RAMP)
        cable.power_cycle()
        with pytest.raises(DeviceError, match="has not been reset"):
            backend.read(DATA, len(RAMP))
        assert pools_correctly(backend)


def leave_behind(cable, wire_bytes):
    """What a host that was killed has sent."""
    port = os.open(cable.path, os.O_WRONLY | os.O_NOCTTY)
    os.write(port, wire_bytes)
    os.close(port)


def test_the_port_is_reopened_at_every_byte_of_a_request(cable):
    frame = link.encode(Header(address=DATA, write=True, last=2, tag=1).to_bytes() + b"\x7e\x7d\x01")
    for cut in range(len(frame) + 1):
        with connect(cable) as backend:
            backend.write(DATA, RAMP + cut)
            assert np.array_equal(backend.read(DATA, len(RAMP)), RAMP + cut)
        leave_behind(cable, frame[:cut])


def test_the_port_is_reopened_in_the_middle_of_a_reply(cable):
    with connect(cable):
        cable.replies.delay = lambda: 0.2
    leave_behind(cable, link.encode(Header(last=link.MAX_DATA - 1).to_bytes()))
    time.sleep(0.05)
    cable.replies.delay = lambda: 0
    with connect(cable) as backend:
        assert pools_correctly(backend)


@pytest.mark.parametrize("reopen", [False, True], ids=["same backend", "new backend"])
def test_a_chain_that_was_interrupted_does_not_spoil_the_next(cable, monkeypatch, reopen):
    def interrupt(seconds):
        raise KeyboardInterrupt

    with connect(cable) as backend:
        backend.write(128, shift_job(next=128))
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(time, "sleep", interrupt)
            backend.run(128)
        assert reopen or pools_correctly(backend)
    with connect(cable) as backend:
        assert pools_correctly(backend)


def test_a_port_that_is_in_use_is_refused(cable):
    with connect(cable), pytest.raises(DeviceError, match="another program has it open"):
        SerialBackend(cable.path)


def test_a_port_that_goes_away_is_an_error():
    terminal = Terminal()
    with closing(Link(terminal.path)) as port:
        terminal.close()
        with pytest.raises(DeviceError, match="has failed"):
            port.connect()


def test_a_port_that_echoes_is_no_board():
    with pytest.raises(DeviceError, match="no good reply"):
        SerialBackend("loop://", timeout=0.3)


def test_a_port_that_does_not_exist_is_named(tmp_path):
    with pytest.raises(DeviceError, match="ttyUSB9"):
        alignpool.open(tmp_path / "ttyUSB9")
    with pytest.raises(InputError, match="not a serial port"):
        alignpool.open("nonsense://")
