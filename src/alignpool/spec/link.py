"""The serial protocol between a host and a board. docs/boards.md explains why it is safe to retry.

A frame is a header, data and the CRC-32 of both, between flag bytes and escaped as in asynchronous HDLC. A request
has data if it writes. Its reply repeats the header, and has data if the request reads.
"""

import zlib
from dataclasses import dataclass

from alignpool.spec import bitfields
from alignpool.spec.bitfields import bits, flag

BAUD = 3_000_000  # 8N1; the most that the ULX3S's USB bridge does, and a whole fraction of every board's clock

FLAG = 0x7E
ESCAPE = 0x7D
ESCAPE_MASK = 0x20  # flipped in the byte after an ESCAPE

HEADER_BYTES = 8
CHECK_BYTES = 4
FRAME_BYTES = 2048  # the board's buffer
MAX_DATA = FRAME_BYTES - HEADER_BYTES - CHECK_BYTES
TAG_BITS = 24


@dataclass(frozen=True, kw_only=True)
class Header:
    address: int = bits(24, "Address of the first byte.")
    last: int = bits(11, "Bytes to read or write, less one.")
    attempt: int = bits(2, "Counts retries, so that the host knows which one a reply answers.")
    write: bool = flag("Write the frame's data, unless the tag's lowest bit is that of the request before.")
    registers: bool = flag("The address is in the block's registers, not in the RAM.")
    connect: bool = flag("Reset the block, and move no data. Until then a board ignores every other request.")
    tag: int = bits(TAG_BITS, "One more than in the request before; the same in a retry.")

    def to_bytes(self) -> bytes:
        return bitfields.pack(self).to_bytes(HEADER_BYTES, "little")


def _check(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(CHECK_BYTES, "little")


def encode(content: bytes) -> bytes:
    """The bytes on the wire. The leading flag ends whatever fragment went before."""
    body = content + _check(content)
    for special in (ESCAPE, FLAG):
        body = body.replace(bytes([special]), bytes([ESCAPE, special ^ ESCAPE_MASK]))
    return bytes([FLAG]) + body + bytes([FLAG])


def decode(body: bytes) -> bytes | None:
    """The header and data in the bytes between two flags, or None if they are damaged."""
    for special in (FLAG, ESCAPE):
        body = body.replace(bytes([ESCAPE, special ^ ESCAPE_MASK]), bytes([special]))
    content, check = body[:-CHECK_BYTES], body[-CHECK_BYTES:]
    return content if len(content) >= HEADER_BYTES and check == _check(content) else None
