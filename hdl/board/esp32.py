"""Lets the ULX3S's Wi-Fi module boot as usual, on every revision of the board.

With its GPIO0 low, the module may load a bitstream of its own. That pin has moved:

    FPGA pin    up to v3.0.x    from v3.1.6
    L2          GPIO0           GPIO22, which the module may drive
    F1          EN              GPIO0

A bitstream cannot tell which board it is on, so it drives neither pin and pulls both up.
"""

from amaranth.build import Attrs, Pins, Platform, Resource
from amaranth.hdl import Elaboratable, Module
from amaranth.lib import io

_PINS = Resource("esp32_boot", 0, Pins("L2 F1", dir="i"), Attrs(IO_TYPE="LVCMOS33", PULLMODE="UP"))


class Esp32PullUps(Elaboratable):
    def elaborate(self, platform: Platform) -> Module:
        m = Module()
        platform.add_resources([_PINS])
        m.submodules.pins = io.Buffer("i", platform.request(_PINS.name, dir="-"))
        return m
