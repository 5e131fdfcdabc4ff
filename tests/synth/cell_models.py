"""Verilog for the cells that Yosys has no usable model of. Whatever the hardware leaves undefined comes out wrong."""


def pins(name, count):
    return ", ".join(f"{name}{bit}" for bit in reversed(range(count)))


def parameters(names):
    return " ".join(f"parameter {name} = 0;" for name in names.split())


ICE40 = f"""
module SB_PLL40_PAD (input PACKAGEPIN, RESETB, BYPASS, output PLLOUTGLOBAL, LOCK);
  {parameters("FEEDBACK_PATH DIVR DIVF DIVQ FILTER_RANGE")}
  assign PLLOUTGLOBAL = PACKAGEPIN, LOCK = RESETB & ~BYPASS;
endmodule

module SB_IO (inout PACKAGE_PIN, input CLOCK_ENABLE, OUTPUT_ENABLE, D_OUT_0, output D_IN_0);
  {parameters("PIN_TYPE PULLUP IO_STANDARD")}
  if (PIN_TYPE[5:2]) assign PACKAGE_PIN = D_OUT_0 & OUTPUT_ENABLE;
  else assign D_IN_0 = PACKAGE_PIN;
endmodule

module SB_SPRAM256KA (
  input [13:0] ADDRESS, input [15:0] DATAIN, input [3:0] MASKWREN,
  input WREN, CHIPSELECT, CLOCK, STANDBY, SLEEP, POWEROFF, output reg [15:0] DATAOUT
);
  reg [15:0] words [0:16383];
  integer nibble;
  always @(posedge CLOCK)
    if (CHIPSELECT & POWEROFF & ~STANDBY & ~SLEEP) begin
      DATAOUT <= WREN ? 16'hBAD0 : words[ADDRESS];
      for (nibble = 0; nibble < 4; nibble = nibble + 1)
        if (WREN & MASKWREN[nibble]) words[ADDRESS][4 * nibble +: 4] <= DATAIN[4 * nibble +: 4];
    end
endmodule
"""


# One port of a block RAM, X, beside the other, Y. The cells are 512 rows of four 9-bit bytes.
# Ports narrower than a byte leave out its ninth bit.
_PORT = f"""
  wire [13:0] address_X = {{{pins("ADX", 14)}}};
  wire [4:0] cell_X = address_X[4:0] & ~(DATA_WIDTH_X < 9 ? DATA_WIDTH_X - 1 : DATA_WIDTH_X / 9 * 8 - 1);
  wire [5:0] shift_X = 9 * cell_X[4:3] + cell_X[2:0];
  wire [35:0] span_X = ((37'b1 << DATA_WIDTH_X) - 1) << shift_X;
  wire [35:0] enables_X = DATA_WIDTH_X > 9 ? {{{{9{{ADX3}}}}, {{9{{ADX2}}}}, {{9{{ADX1}}}}, {{9{{ADX0}}}}}} : ~36'b0;
  wire [35:0] data_X = {{{pins("DIB", 18)}, {pins("DIX", 18)}}} << shift_X;
  wire [35:0] old_X = rows[row_X];
  assign row_X = address_X[13:5], written_X = CEX & WEX ? span_X & enables_X << shift_X : 0;
  wire [35:0] new_X = old_X & ~written_X | data_X & written_X;
  wire [35:0] seen_X = (WRITEMODE_X == "WRITETHROUGH" ? new_X : old_X) ^ (row_X == row_Y ? written_Y : 0);
  reg [35:0] read_X = 0, held_X = 0;
  always @(posedge CLKX) begin
    if (CEX & WEX) rows[row_X] <= new_X;
    if (CEX & (~WEX | WRITEMODE_X != "NORMAL")) read_X <= (seen_X & span_X) >> shift_X;
    if (OCEX) held_X <= read_X;
    if (RSTX) {{read_X, held_X}} <= 0;
  end
  wire [35:0] out_X = REGMODE_X == "OUTREG" ? held_X : read_X;
"""


def _multiplier_stage(name, width, source):
    return f"""
  parameter REG_{name}_CLK = "NONE"; {parameters(f"REG_{name}_CE REG_{name}_RST")}
  reg [{width - 1}:0] held_{name} = 0;
  always @(posedge CLK0) if (RST0 | CE0) held_{name} <= RST0 ? 0 : {source};
  wire [{width - 1}:0] {name} = REG_{name}_CLK == "NONE" ? {source} : held_{name};
"""


_INITVALS = [f"INITVAL_{row:02X}" for row in reversed(range(64))]

ECP5 = f"""
module EHXPLLL (input CLKI, CLKFB, RST, STDBY, output CLKOP, LOCK);
  {parameters("CLKI_DIV CLKFB_DIV FEEDBK_PATH CLKOP_ENABLE CLKOP_DIV CLKOP_CPHASE")}
  assign CLKOP = CLKI, LOCK = ~RST & ~STDBY;
endmodule

module IB (input I, output O); assign O = I; endmodule
module OBZ (input I, T, output O); assign O = I & ~T; endmodule

module MULT18X18D (
  input {pins("A", 18)}, {pins("B", 18)}, {pins("C", 18)}, SIGNEDA, SIGNEDB, SOURCEA, SOURCEB, CLK0, CE0, RST0,
  output {pins("P", 36)}
);
  {parameters("GSR RESETMODE")}
  {_multiplier_stage("INPUTA", 19, f"{{SIGNEDA & A17, {pins('A', 18)}}}")}
  {_multiplier_stage("INPUTB", 19, f"{{SIGNEDB & B17, {pins('B', 18)}}}")}
  wire [35:0] product = $signed(INPUTA) * $signed(INPUTB);
  {_multiplier_stage("PIPELINE", 36, "product")}
  {_multiplier_stage("OUTPUT", 36, "PIPELINE")}
  assign {{{pins("P", 36)}}} = OUTPUT;
endmodule

module DP16KD (
  input {pins("DIA", 18)}, {pins("ADA", 14)}, {pins("CSA", 3)}, CEA, OCEA, CLKA, WEA, RSTA,
  input {pins("DIB", 18)}, {pins("ADB", 14)}, {pins("CSB", 3)}, CEB, OCEB, CLKB, WEB, RSTB,
  output {pins("DOA", 18)}, {pins("DOB", 18)}
);
  parameter DATA_WIDTH_A = 18, DATA_WIDTH_B = 18, WRITEMODE_A = "NORMAL", WRITEMODE_B = "NORMAL";
  {parameters("REGMODE_A REGMODE_B RESETMODE ASYNC_RESET_RELEASE CSDECODE_A CSDECODE_B CLKAMUX CLKBMUX GSR")}
  parameter [319:0] {", ".join(f"{name} = 0" for name in _INITVALS)};
  localparam [20479:0] INIT = {{{", ".join(_INITVALS)}}};
  reg [35:0] rows [0:511];
  integer row;
  initial if (INIT) for (row = 0; row < 512; row = row + 1)
    rows[row] = {{INIT[40 * row + 20 +: 18], INIT[40 * row +: 18]}};
  wire [8:0] row_A, row_B;
  wire [35:0] written_A, written_B;
  {_PORT.replace("X", "A").replace("Y", "B")}
  {_PORT.replace("X", "B").replace("Y", "A")}
  assign {{{pins("DOB", 18)}, {pins("DOA", 18)}}} = DATA_WIDTH_B == 36 ? out_B : {{out_B[17:0], out_A[17:0]}};
endmodule
"""
