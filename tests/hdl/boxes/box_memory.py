"""The reader, as a unit that fetches boxes sees it."""

from tests.hdl import payloads
from tests.hdl.streams import ALWAYS, Collector, Source


def box_memory(bus, memory, config, pace=ALWAYS):
    """The two neighbours that answer a `box_bus` from `memory`."""
    data = Source(bus.data, (), pace)
    return Collector(bus.address, pace, answerer=data, answer=lambda beat: [payloads.beat(memory, beat, config)]), data
