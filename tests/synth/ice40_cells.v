// The iCE40 cells whose models in Yosys are missing or not for CXXRTL, and the iCEBreaker's pins.

module SB_PLL40_PAD (input PACKAGEPIN, RESETB, BYPASS, output PLLOUTGLOBAL, LOCK);
  parameter FEEDBACK_PATH = 0, DIVR = 0, DIVF = 0, DIVQ = 0, FILTER_RANGE = 0;
  assign PLLOUTGLOBAL = PACKAGEPIN, LOCK = RESETB & ~BYPASS;
endmodule

module SB_IO (inout PACKAGE_PIN, input CLOCK_ENABLE, OUTPUT_ENABLE, D_OUT_0, output D_IN_0);
  parameter PIN_TYPE = 0, PULLUP = 0, IO_STANDARD = 0;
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

module top (input clk, rx, output tx, busy);
  wire led;
  chip chip (.clk12_0__io(clk), .uart_0__rx__io(rx), .uart_0__tx__io(tx), .led_0__io(led));
  assign busy = ~led;
endmodule
