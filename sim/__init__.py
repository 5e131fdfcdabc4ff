"""The compiled simulator and its memory model."""
