"""The exceptions. Each is also the built-in one that Python would raise for its cause."""


class WeftError(Exception):
    """A failure of the library. `status` is C's, such as "shape" or "device_lost"."""

    def __init__(self, message: str, status: str = "argument") -> None:
        super().__init__(message)
        self.status = status


class ArgumentError(WeftError, ValueError):
    """A wrong argument, shapes that do not fit, malformed data, or a limit that was passed."""


class UnsupportedError(WeftError, NotImplementedError):
    """A model, an op or a shader that Weft lacks."""


class OutOfMemoryError(WeftError, MemoryError):
    """The device or the host has too little memory."""


class FileError(WeftError, OSError):
    """A file could not be read, written or downloaded."""


class ExistsError(FileError, FileExistsError):
    """A file is in the way, and was left as it is."""


class DeviceError(WeftError, RuntimeError):
    """There is no such device, or it has failed."""


BY_STATUS: dict[str, type[WeftError]] = {
    **dict.fromkeys(["argument", "shape", "format", "limit", "shader"], ArgumentError),
    **dict.fromkeys(["no_device", "device", "device_lost"], DeviceError),
    "unsupported": UnsupportedError,
    "memory": OutOfMemoryError,
    "io": FileError,
    "exists": ExistsError,
}
