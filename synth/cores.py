"""Area and Fmax of the exported block, or of a component alone. Fmax is that on an ECP5-85F of speed grade 6."""

from amaranth import ClockDomain, ClockSignal, Instance, Module, ResetSignal, Signal, Value
from amaranth.back import rtlil
from amaranth.lib import wiring

from alignpool.hdl.memory.axi import block_signature
from alignpool.spec.config import Config
from alignpool.synth import flow
from alignpool.synth.export.names import DEFAULT_PREFIX
from alignpool.synth.export.platforms import platform_for
from alignpool.synth.export.top import pin_members
from alignpool.synth.export.verilog import verilog
from alignpool.synth.families import ECP5, Family

TARGET_MHZ = 110  # above the goal, so that the placer and the router keep working on the slowest paths


class _Exported(wiring.Component):
    """An instance of the exported top module, in the domain `sync`."""

    def __init__(self, config: Config) -> None:
        super().__init__(pin_members(block_signature(config).create()))

    def elaborate(self, platform: object) -> Instance:
        ports = (("i" if m.flow == wiring.In else "o", name, port) for (name,), m, port in self.signature.flatten(self))
        return Instance(DEFAULT_PREFIX, *ports, i_aclk=ClockSignal(), i_aresetn=~ResetSignal())


def registered(component: wiring.Component, platform: object) -> str:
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
    return str(rtlil.convert(m, platform=platform, ports=ports, emit_src=False))


def _primitives(family: Family, portable: bool) -> str | None:
    return family.name if family is ECP5 and not portable else None


def synthesise(component: wiring.Component, family: Family = ECP5, *, portable: bool = False) -> flow.Netlist:
    """`portable` leaves out the family's primitives."""
    return flow.synthesise({"top.il": registered(component, platform_for(_primitives(family, portable)))}, family)


def synthesise_export(config: Config, family: Family = ECP5, *, portable: bool = False) -> flow.Netlist:
    """The very text that `alignpool export` writes."""
    text = verilog(config, family=_primitives(family, portable)).text
    return flow.synthesise({"block.v": text, "top.il": registered(_Exported(config), platform_for(None))}, family)


def place_and_route(netlist: flow.Netlist, seed: int = 1) -> flow.Layout:
    """Out of context the ports take no pins, and every path from one flip-flop to another is still timed."""
    options = ["--85k", "--package", "CABGA381", "--speed", "6", "--out-of-context", "--freq", str(TARGET_MHZ)]
    return flow.place_and_route(netlist, options, seed=seed)
