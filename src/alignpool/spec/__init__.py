"""What the hardware, the golden model and the hosts agree on."""
