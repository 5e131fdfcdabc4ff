// Every RAM of the block is an instance of this module: one write port and one read port on one clock.
// To use memory macros, define ${PREFIX}_EXTERNAL_RAM and supply a module with the same name and ports.
// The block needs no initial contents, and ignores a clocked read of the word that the same edge writes.
`ifndef ${PREFIX}_EXTERNAL_RAM
module ${prefix}_ram #(
    parameter WIDTH = 8,
    parameter ADDRESS_BITS = 4,
    parameter [0:0] CLOCKED = 1'b1  // read_data follows an enabled clock edge and then holds; else it is combinational
) (
    input wire clk,
    input wire write_enable,
    input wire [ADDRESS_BITS-1:0] write_address,
    input wire [WIDTH-1:0] write_data,
    input wire read_enable,
    input wire [ADDRESS_BITS-1:0] read_address,
    output wire [WIDTH-1:0] read_data
);
  reg [WIDTH-1:0] words[0:(1<<ADDRESS_BITS)-1];

  always @(posedge clk) if (write_enable) words[write_address] <= write_data;

  generate
    if (CLOCKED) begin : clocked
      reg [WIDTH-1:0] word;
      always @(posedge clk)
        if (read_enable) begin
          word <= words[read_address];
          // Synthesis needs no bypass for this, and simulation shows if the block ever relies on it.
          if (write_enable && write_address == read_address) word <= {WIDTH{1'bx}};
        end
      assign read_data = word;
    end else begin : combinational
      assign read_data = words[read_address];
    end
  endgenerate
endmodule
`endif
