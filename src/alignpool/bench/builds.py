"""The builds that a benchmark compares."""

from dataclasses import asdict, dataclass
from functools import cached_property

from amaranth.hdl import Fragment, Shape
from amaranth.lib.memory import Memory

from alignpool.hdl.block import Block
from alignpool.spec.config import Config


@dataclass(frozen=True)
class Build:
    config: Config
    clock_mhz: float

    @property
    def name(self) -> str:
        """The lanes, and whatever else differs from the default build with as many."""
        default = asdict(Config(lanes=self.config.lanes))
        changes = [f"{name}={value}" for name, value in asdict(self.config).items() if value != default[name]]
        return ", ".join([f"{self.config.lanes} lanes", *changes])

    @cached_property
    def ram_bits(self) -> int:
        """Of the elaborated design, before any rounding up to an FPGA's RAM blocks."""
        return ram_bits(Fragment.get(Block(self.config), platform=None))


def ram_bits(fragment: Fragment) -> int:
    """Width × depth of every memory that can be written."""
    origin = fragment.origins[0] if fragment.origins else None
    if isinstance(origin, Memory):
        return Shape.cast(origin.shape).width * origin.depth if origin.write_ports else 0
    return sum(ram_bits(child) for child, _, _ in fragment.subfragments)
