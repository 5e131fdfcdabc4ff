"""Sample data for the demo and the examples."""

from pathlib import Path

PHOTO = Path(__file__).with_name("astronaut.png")
"""The astronaut Eileen Collins, 512 × 512 pixels.

Credit: NASA, from its Great Images collection, as cropped by scikit-image. It is in the public domain.
"""
