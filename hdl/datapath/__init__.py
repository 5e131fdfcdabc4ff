"""The lanes: both passes and the requantiser."""
