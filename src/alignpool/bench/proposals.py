"""Synthetic boxes that overlap as a detector's do."""

import numpy as np
from numpy.typing import NDArray

Boxes = NDArray[np.float32]

TYPICAL_SIDE = 0.135
"""The median of an object's mean side, over the image's height."""
SIDE_SPREAD, ASPECT_SPREAD = 0.72, 0.9
"""Standard deviations of the logarithms of an object's mean side and of its width over its height."""
LOOSEST_FIT = 0.6
"""The worst proposals' standard deviation: of their centres, in the object's sides, and of their sides' logarithms."""
LEAST_SIDE = 0.02


def proposals(rng: np.random.Generator, count: int, objects: int, height: int, width: int) -> Boxes:
    """Boxes in clusters around that many objects. The better a box fits its object, the earlier it comes."""
    size = height * rng.lognormal(np.log(TYPICAL_SIDE), SIDE_SPREAD, (objects, 1))
    sides = size * rng.lognormal(0, ASPECT_SPREAD, (objects, 1)) ** [0.5, -0.5]
    image = np.array([width, height])
    sides = np.minimum(sides, image)
    centres = sides / 2 + rng.random((objects, 2)) * (image - sides)

    owner = rng.permutation(count) % objects
    misfit = LOOSEST_FIT * np.sort(rng.random((count, 1)), axis=0)
    centres = centres[owner] + sides[owner] * rng.normal(0, misfit, (count, 2))
    sides = np.clip(sides[owner] * rng.lognormal(0, misfit, (count, 2)), LEAST_SIDE * height, image)
    corner = np.clip(centres - sides / 2, 0, image - sides)
    return np.hstack([corner, corner + sides]).astype(np.float32)
