"""The host's end of the serial protocol: reads and writes that survive lost, damaged and late bytes."""

import dataclasses
import itertools
import os
import random
import re
import time
from typing import NamedTuple

import serial

from alignpool.spec import link
from alignpool.spec.errors import DeviceError, InputError
from alignpool.spec.link import Header

_POLL = 0.01  # seconds that one read of the port may take
_LEAST_DATA = 32  # a damaged link gets shorter frames, down to this
_FIRST_DATA = 256
_FLAG = bytes([link.FLAG])
_PSEUDO_TERMINAL = re.compile(r"/dev/(pts/|ttys)\d+")  # on Linux, and on macOS


class _Attempt(NamedTuple):
    size: int
    sent: float


def _open_port(port: str, write_timeout: float) -> serial.SerialBase:
    opened = serial.serial_for_url(port, link.BAUD, timeout=_POLL, exclusive=True, do_not_open=True)
    if _PSEUDO_TERMINAL.fullmatch(os.path.realpath(port)):
        opened.baudrate = 9600  # it has no real speed, and on macOS it refuses any that is not a classic one
    if not port.lower().startswith("rfc2217://"):  # which takes no such limit: its socket has one of its own
        opened.write_timeout = write_timeout
    opened.open()
    return opened


class Link:
    """Sends one request at a time, and again after a silence of `retry_after` seconds, or longer on a slow link.

    A request that has had no good reply for `timeout` seconds raises `DeviceError`.
    """

    def __init__(self, port: str, *, timeout: float = 10.0, retry_after: float = 0.25) -> None:
        self.name, self._timeout = port, timeout
        self.retries = 0
        """Requests sent again, so far."""
        self._least_wait = self._wait = retry_after
        self._frame_data = _FIRST_DATA
        # Replies to an earlier host may still be on their way, and must not pass for ours.
        self._tag = random.SystemRandom().getrandbits(link.TAG_BITS)
        self._fragment = b""
        try:
            self._port = _open_port(port, timeout)
        except ValueError as error:
            raise InputError(f"{port!r} is not a serial port: {error}") from error
        except OSError as error:
            cause = "another program has it open" if isinstance(error.__context__, BlockingIOError) else error
            raise DeviceError(f"cannot open the serial port {port!r}: {cause}") from error

    def connect(self) -> None:
        """Reset the block and agree on tags, whatever state the board was left in."""
        self._exchange(Header(connect=True), 0, b"")

    def write(self, address: int, data: bytes, *, registers: bool = False) -> None:
        done = 0
        while done < len(data):
            rest = data[done : done + link.MAX_DATA]
            done += self._exchange(Header(address=address + done, write=True, registers=registers), len(rest), rest)[0]

    def read(self, address: int, size: int, *, registers: bool = False) -> bytearray:
        data = bytearray()
        while len(data) < size:
            data += self._exchange(Header(address=address + len(data), registers=registers), size - len(data), b"")[1]
        return data

    def close(self) -> None:
        self._port.close()

    def disown(self) -> None:
        """In a forked child: drop this process's handle, and leave the parent's connection up."""
        # pyserial would shut a network port's socket down, for both processes, as soon as it was closed or collected.
        (getattr(self._port, "_socket", None) or self._port).close()

    def _exchange(self, request: Header, size: int, data: bytes) -> tuple[int, bytes]:
        """Move up to `size` bytes. Returns how many moved, and the reply's data.

        Retries share a tag, so the board writes once at most. They only ever get shorter, so the one that it
        wrote covers whichever is answered.
        """
        self._tag = (self._tag + 1) % (1 << link.TAG_BITS)
        deadline = time.monotonic() + self._timeout
        attempts: dict[bytes, _Attempt] = {}
        for number in itertools.cycle(range(4)):
            if time.monotonic() >= deadline:
                break
            size = min(size, self._frame_data)
            header = dataclasses.replace(request, tag=self._tag, attempt=number, last=max(size - 1, 0)).to_bytes()
            attempts[header] = _Attempt(size, time.monotonic())
            try:
                self._port.write(link.encode(header + data[:size]))
                reply = self._await_reply(attempts, request.write, deadline)
            except OSError as error:
                raise DeviceError(f"the serial port {self.name!r} has failed: {error}") from error
            if reply:
                answered, result = reply
                self._set_wait(max(0.7 * self._wait, 3 * (time.monotonic() - answered.sent)))
                if answered.size >= self._frame_data:
                    self._frame_data = min(answered.size * 3 // 2, link.MAX_DATA)
                return answered.size, result
            self.retries += 1
            self._set_wait(1.25 * self._wait)
            self._frame_data = max(self._frame_data // 2, _LEAST_DATA)
        raise DeviceError(
            f"no good reply from {self.name!r} in {self._timeout:g} s: check the cable, the port (an iCEBreaker's "
            "UART is the second of its two), and that the board holds an alignpool bitstream and has not been reset"
        )

    def _set_wait(self, seconds: float) -> None:
        self._wait = min(max(seconds, self._least_wait), self._timeout / 4)

    def _await_reply(
        self, attempts: dict[bytes, _Attempt], write: bool, deadline: float
    ) -> tuple[_Attempt, bytes] | None:
        """The first reply to any of the attempts, or None once the line has been silent for a while."""
        silence_ends = time.monotonic() + self._wait
        while time.monotonic() < min(silence_ends, deadline):
            if received := self._port.read(max(self._port.in_waiting, 1)):
                silence_ends = time.monotonic() + self._wait
            *frames, rest = (self._fragment + received).split(_FLAG)
            self._fragment = rest[-2 * link.FRAME_BYTES :]
            for content in filter(None, map(link.decode, frames)):
                attempt, data = attempts.get(content[: link.HEADER_BYTES]), content[link.HEADER_BYTES :]
                if attempt and len(data) == (0 if write else attempt.size):
                    return attempt, data
        return None
