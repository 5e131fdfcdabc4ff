"""The signals that waveforms, reports and checks are made from."""

from collections.abc import Iterator

from alignpool.sim.netlist import Design, Probe, leaves


def everything(design: Design) -> Iterator[Probe]:
    for name, signal in design.signals():
        yield from leaves(f"rtl.{name}", signal)


SELECTIONS = {"flow": everything, "all": everything}
