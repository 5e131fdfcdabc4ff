"""Area and Fmax of a component alone, on an ECP5-85F of speed grade 6."""

from amaranth import ClockDomain, Module, Signal, Value
from amaranth.back import rtlil
from amaranth.lib import wiring
from amaranth.vendor import LatticeECP5Platform

from alignpool.synth import flow
from alignpool.synth.families import ECP5

TARGET_MHZ = 110  # above the goal, so that the placer and the router keep working on the slowest paths


class ReferencePart(LatticeECP5Platform):
    """Passed to `elaborate`, so that the RTL may instantiate ECP5 primitives."""

    device, package, speed = "LFE5U-85F", "BG381", "6"
    resources = connectors = ()


def registered(component: wiring.Component) -> str:
    """RTLIL of the component with a flip-flop on every port bit and on its reset. That costs no LUT."""
    m = Module()
    m.domains.sync = sync = ClockDomain()
    m.submodules.core = component
    reset = Signal(name="reset")
    ports = [sync.clk, reset]
    m.domains.ports = port_domain = ClockDomain(reset_less=True)
    m.d.comb += port_domain.clk.eq(sync.clk)
    m.d.ports += sync.rst.eq(reset)
    for path, member, value in component.signature.flatten(component):
        inner = Value.cast(value)
        if isinstance(inner, Signal) and len(inner):  # a stream that never stalls has constants for ports
            outer = Signal(len(inner), name="_".join(["port", *map(str, path)]))
            m.d.ports += inner.eq(outer) if member.flow == wiring.In else outer.eq(inner)
            ports.append(outer)
    return str(rtlil.convert(m, platform=ReferencePart(), ports=ports, emit_src=False))


def synthesise(component: wiring.Component) -> flow.Netlist:
    return flow.synthesise(registered(component), ECP5)


def place_and_route(netlist: flow.Netlist, seed: int = 1) -> flow.Layout:
    """Out of context the ports take no pins, and every path from one flip-flop to another is still timed."""
    options = ["--85k", "--package", "CABGA381", "--speed", "6", "--out-of-context", "--freq", str(TARGET_MHZ)]
    return flow.place_and_route(netlist, options, seed=seed)
