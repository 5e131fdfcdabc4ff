"""The bit-exact model, one module per hardware unit, and the real-number reference."""
