"""The block as drop-in IP: Verilog, a FuseSoC core, a C driver and the register page."""
