"""int8 RoiAlign and pooling in hardware."""

from alignpool.device import Device, open
from alignpool.host.session import Stats
from alignpool.quantization import dequantize, quantize
from alignpool.spec.config import Config
from alignpool.spec.errors import DeviceError, InputError

__all__ = ["Config", "Device", "DeviceError", "InputError", "Stats", "dequantize", "open", "quantize"]
