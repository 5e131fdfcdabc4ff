"""The reader: the pixels of a job's source, as the codes that enter the datapath."""

import numpy as np

from alignpool.golden.axis_walker import Indices
from alignpool.golden.bilinear_mac import Values
from alignpool.golden.requantiser import sign_flip
from alignpool.spec.backend import Bytes
from alignpool.spec.descriptor import Job


class SourceImage:
    """One image of a job's source. Addresses wrap, so a host may keep just the cells that its boxes touch in memory."""

    def __init__(self, job: Job, memory: Bytes, image: int, address_bits: int) -> None:
        self._job, self._memory, self._wrap = job, memory, 1 << address_bits
        self._address = job.source.address + image * job.source.item_stride

    def codes(self, rows: Indices, columns: Indices, channels: range) -> Values:
        """Unsigned codes as columns × rows × channels, with real zero off the map.

        `channels` are the target's. A packed job has two bytes of the source for each. Any past the pixel's end are 0.
        """
        job, source = self._job, self._job.source
        spare = max(channels.stop - job.channels, 0) << job.packed
        first, size = self._address + (channels.start << job.packed), (len(channels) << job.packed) - spare
        addresses = (first + rows * source.row_stride + columns[:, None] * source.pixel_stride) % self._wrap
        pixels: Bytes = np.ndarray((len(self._memory) - size + 1, size), np.uint8, self._memory.data, 0, (1, 1))
        # A cell off the map is gathered from anywhere and then replaced by real zero.
        codes = pixels[np.minimum(addresses, len(pixels) - 1)]
        codes[(columns < 0) | (columns >= job.x.size)] = job.input_zero_point
        codes[:, (rows < 0) | (rows >= job.y.size)] = job.input_zero_point
        codes ^= np.uint8(sign_flip(job))
        return (np.pad(codes, [(0, 0), (0, 0), (0, spare)]) if spare else codes).astype(np.int32)
