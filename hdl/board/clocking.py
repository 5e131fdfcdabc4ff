"""The PLLs, and the reset that lasts until they have settled."""

from amaranth.build import Platform
from amaranth.hdl import ClockDomain, Instance, Module, Signal
from amaranth.lib import cdc, io
from amaranth.vendor import SiliconBluePlatform

SETTLE_BITS = 9  # 2**9 cycles outlast the 3 µs after configuration in which an iCE40's block RAM reads as zero


def _ecp5_pll(m: Module, pad: io.PortLike, in_mhz: int, out_mhz: int, clock: Signal, locked: Signal) -> None:
    """The output is fed back, so it is a multiple of the input. The oscillator runs near 600 MHz."""
    output_divider = round(600 / out_mhz)
    m.submodules.pad = buffer = io.Buffer("i", pad)
    m.submodules.pll = Instance(
        "EHXPLLL",
        a_FREQUENCY_PIN_CLKI=str(in_mhz),
        a_FREQUENCY_PIN_CLKOP=str(out_mhz),
        a_ICP_CURRENT="12",
        a_LPF_RESISTOR="8",
        a_MFG_ENABLE_FILTEROPAMP="1",
        a_MFG_GMCREF_SEL="2",
        p_CLKI_DIV=1,
        p_CLKFB_DIV=out_mhz // in_mhz,
        p_FEEDBK_PATH="CLKOP",
        p_CLKOP_ENABLE="ENABLED",
        p_CLKOP_DIV=output_divider,
        p_CLKOP_CPHASE=output_divider // 2,
        i_RST=0,
        i_STDBY=0,
        i_CLKI=buffer.i,
        i_CLKFB=clock,
        o_CLKOP=clock,
        o_LOCK=locked,
    )


def _ice40_pll(m: Module, pad: io.PortLike, in_mhz: int, out_mhz: int, clock: Signal, locked: Signal) -> None:
    """The clock pin belongs to the PLL, so it takes no buffer. The oscillator runs at 533 to 1,066 MHz."""
    halvings = (1066 // out_mhz).bit_length() - 1
    m.submodules.pll = Instance(
        "SB_PLL40_PAD",
        p_FEEDBACK_PATH="SIMPLE",
        p_DIVR=0,
        p_DIVF=(out_mhz << halvings) // in_mhz - 1,
        p_DIVQ=halvings,
        p_FILTER_RANGE=1,  # for a reference below 17 MHz
        i_PACKAGEPIN=pad.io,
        i_RESETB=1,
        i_BYPASS=0,
        o_PLLOUTGLOBAL=clock,
        o_LOCK=locked,
    )


def drive_clock(m: Module, platform: Platform, domain: ClockDomain, mhz: int) -> None:
    """Run `domain` at a multiple of the board's oscillator."""
    in_mhz = round(platform.default_clk_frequency / 1e6)
    assert mhz % in_mhz == 0
    locked = Signal()
    pll = _ice40_pll if isinstance(platform, SiliconBluePlatform) else _ecp5_pll
    pll(m, platform.request(platform.default_clk, dir="-"), in_mhz, mhz, domain.clk, locked)

    m.domains.settle = settle = ClockDomain(local=True)
    m.submodules.lock_synchroniser = cdc.FFSynchronizer(~locked, settle.rst, o_domain="settle", init=1)
    timer = Signal(SETTLE_BITS + 1)
    m.d.comb += [settle.clk.eq(domain.clk), domain.rst.eq(~timer[-1])]
    with m.If(~timer[-1]):
        m.d.settle += timer.eq(timer + 1)
