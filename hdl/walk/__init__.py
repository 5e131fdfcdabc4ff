"""From grids to pixel addresses, and to the steps that the datapath follows."""
