"""Opening a board: by each kind of port, for the wrong build, and from a forked child."""

import errno
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
import serial

import alignpool
from alignpool.backends.serial import SerialBackend
from alignpool.spec.config import small
from tests.backends.forking import answer_in_child
from tests.board.network import served

EVERY_BYTE = np.arange(256, dtype=np.uint8).reshape(1, 8, 8, 4)


def reach(cable, scheme):
    return served(cable.path, scheme) if scheme else nullcontext(cable.path)


def passes_every_byte(port, **options):
    with alignpool.open(port, **options) as device:
        return np.array_equal(device.clip(EVERY_BYTE), EVERY_BYTE)


@pytest.mark.filterwarnings("ignore::DeprecationWarning:serial")
@pytest.mark.parametrize("scheme", ["socket", "rfc2217"])
def test_a_board_behind_a_network_port(cable, scheme):
    with served(cable.path, scheme) as url:
        assert passes_every_byte(url)


def test_the_emulators_terminal_on_macos(cable, monkeypatch):
    """There 3 Mbaud takes an ioctl, which a pseudo-terminal refuses."""

    def refuse(port, baudrate):
        raise OSError(errno.ENOTTY, "Inappropriate ioctl for device")

    monkeypatch.delattr("termios.B3000000", raising=False)
    monkeypatch.setattr(serial.Serial, "BAUDRATE_CONSTANTS", {})
    monkeypatch.setattr(serial.Serial, "_set_special_baudrate", refuse)
    with pytest.raises(OSError, match="ioctl"):
        serial.Serial(cable.path, 3_000_000)
    assert passes_every_byte(cable.path)


def test_a_silent_port_may_be_an_icebreakers_first():
    with pytest.raises(alignpool.DeviceError, match="iCEBreaker's UART is the second"):
        SerialBackend("loop://", timeout=0.05)


@pytest.mark.parametrize(
    ("options", "cause"), [({"lanes": 16}, "lanes=4"), ({"config": replace(small(), taps=3)}, "taps=1")]
)
def test_a_board_that_holds_another_build_is_refused_and_let_go(cable, options, cause):
    with pytest.raises(alignpool.InputError, match=f"holds a build with {cause}"):
        alignpool.open(cable.path, **options)
    assert passes_every_byte(cable.path, lanes=4, config=small())


@pytest.mark.parametrize("scheme", [None, "socket", "rfc2217"])
def test_a_forked_child_is_refused_and_leaves_the_link_up(cable, scheme):
    with reach(cable, scheme) as port:
        assert "a forked process cannot use this device" in answer_in_child(repr(port))
