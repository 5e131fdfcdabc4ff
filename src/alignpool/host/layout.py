"""How the host lays a tensor out in the device's memory."""

from alignpool.host.windows import ceil_div
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Tensor

Shape = tuple[int, ...]  # NHWC


def whole_words(size: int, config: Config) -> int:
    """That many bytes, rounded up."""
    return ceil_div(size, config.lanes) * config.lanes


def stored(shape: Shape, config: Config) -> Shape:
    """A tensor's shape in memory: its own, but with pixels of whole words in a build without byte addresses."""
    return shape if config.byte_addresses else (*shape[:-1], whole_words(shape[-1], config))


def dense(address: int, shape: Shape) -> Tensor:
    _, rows, columns, pitch = shape
    return Tensor(address=address, pixel_stride=pitch, row_stride=columns * pitch, item_stride=rows * columns * pitch)


def half_of_channels(channels: int, config: Config) -> int:
    """Where to split a pixel: between two words if it has several. It is 0 if no split saves memory."""
    if channels > config.lanes:
        return ceil_div(channels, config.lanes) // 2 * config.lanes
    return channels // 2 if config.byte_addresses else 0
