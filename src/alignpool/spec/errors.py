"""The two exceptions of the public API."""


class InputError(ValueError):
    """An argument is wrong or past a limit. Nothing has run, and the device stays usable."""


class DeviceError(RuntimeError):
    """The hardware, its simulator or the link to it has failed."""
