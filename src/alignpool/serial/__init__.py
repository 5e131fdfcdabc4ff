"""The backend for a board on a serial port."""
