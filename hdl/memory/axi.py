"""Signatures of the two buses, seen from the manager. Each channel is a stream."""

from amaranth.hdl import Value
from amaranth.lib import data, enum, stream, wiring
from amaranth.lib.wiring import In, Out

from alignpool.spec import registers
from alignpool.spec.config import Config

BURST_INCR = 0b01


class Response(enum.Enum, shape=2):  # type: ignore[call-arg]
    OKAY = 0
    EXOKAY = 1
    SLVERR = 2
    DECERR = 3


def _channel(**members: object) -> stream.Signature:
    return stream.Signature(data.StructLayout(members))


def memory_bus(config: Config) -> wiring.Signature:
    """AXI4. Every burst is INCR, aligned and as wide as the bus. Reads of boxes have ID 1, all else ID 0."""
    address = _channel(id=1, addr=config.address_bits, len=8, size=3, burst=2, lock=1, cache=4, prot=3)
    return wiring.Signature(
        {
            "aw": Out(address),
            "w": Out(_channel(data=8 * config.bus_bytes, strb=config.bus_bytes, last=1)),
            "b": In(_channel(id=1, resp=Response)),
            "ar": Out(address),
            "r": In(_channel(id=1, data=8 * config.bus_bytes, resp=Response, last=1)),
        }
    )


def register_bus() -> wiring.Signature:
    """AXI4-Lite, 32 bits wide."""
    address = _channel(addr=registers.ADDRESS_BITS)
    return wiring.Signature(
        {
            "aw": Out(address),
            "w": Out(_channel(data=32, strb=4)),
            "b": In(_channel(resp=Response)),
            "ar": Out(address),
            "r": In(_channel(data=32, resp=Response)),
        }
    )


def block_signature(config: Config) -> wiring.Signature:
    """The ports of the whole block. `idle` is high while no chain runs and no burst is under way."""
    return wiring.Signature(
        {"s_axi": In(register_bus()), "m_axi": Out(memory_bus(config)), "irq": Out(1), "idle": Out(1)}
    )


def failed(response: enum.EnumView) -> Value:
    """SLVERR or DECERR."""
    return response.as_value()[1]
