"""Devices: a GPU, or the CPU if there is none."""

from __future__ import annotations

import inspect
import os
import threading
import warnings
from dataclasses import dataclass
from typing import Any, Unpack

from ._convert import Arena, enum_name
from ._generated.options import ENUMS, DeviceOptions
from ._native import check, ffi, lib, produce, text
from ._worker import Resource, Worker, on_device, tell


@dataclass(frozen=True)
class DeviceInfo:
    name: str
    driver: str
    backend: str
    """One of "vulkan", "webgpu" or "cpu"."""
    kind: str
    """One of "discrete", "integrated", "cpu" or "unknown"."""
    features: frozenset[str]
    """Such as "f16", "f64" and "matrix_units"."""


def _describe(info: Any) -> DeviceInfo:
    features = ENUMS["weft_feature"].items()
    return DeviceInfo(
        text(info.name),
        text(info.driver),
        enum_name("weft_backend", info.backend_id),
        enum_name("weft_device_kind", info.kind),
        frozenset(name for name, bit in features if info.features & getattr(lib, bit)),
    )


def warn(message: str) -> None:
    """From a device's thread, warns in the caller's."""
    package = os.path.dirname(__file__)

    def issue() -> None:
        level, frame = 1, inspect.currentframe()
        while frame and frame.f_code.co_filename.startswith(package):
            level, frame = level + 1, frame.f_back
        warnings.warn(message, stacklevel=level)

    tell(issue)


def devices() -> list[DeviceInfo]:
    """Each adapter that Weft can use, on each backend, in order of preference."""
    found = []

    def visit(info: Any, _: Any) -> None:
        if not info.unusable:
            found.append(_describe(info))

    def run() -> None:
        callback = ffi.callback("void (*)(const weft_device_info *, void *)", visit)
        check(lib.weft_list_adapters(callback, ffi.NULL))

    Worker().run(run)
    return found


class Device(Resource):
    """Where models compute. Whatever takes `device=` shares one default device otherwise.

    `name` is part of an adapter's name, or "high-performance" or "low-power". Any thread may use a
    device and what is made from it, and their calls take turns.
    """

    info: DeviceInfo

    def __init__(self, name: str | None = None, /, **options: Unpack[DeviceOptions]) -> None:
        super().__init__(Worker())
        self._open({"name": name, **options})

    @on_device
    def _open(self, settings: dict[str, Any]) -> None:
        arena = Arena()
        options = arena.struct("weft_device_options", settings)
        options.pipelines = lib.weft_pipeline_cache()
        self._own(produce(lib.weft_device_open, options), lib.weft_device_close)
        self.info = _describe(lib.weft_device_describe(self._pointer))
        if lib.weft_tunings_load(self._pointer) != lib.WEFT_OK:
            warn(f"{text(lib.weft_last_error())}. The built-in tiles are used.")

    @property
    @on_device
    def memory(self) -> int:
        """The bytes that Weft holds on the device now."""
        return int(lib.weft_device_get_usage(self._pointer).bytes)

    @on_device
    def wait(self) -> None:
        """Waits until all queued work is done."""
        check(lib.weft_device_wait(self._pointer))

    def __repr__(self) -> str:
        return f"<weft.Device {self.info.name!r} on {self.info.backend}>"


_defaults: dict[int, Device] = {}  # by process
_opening = threading.Lock()


def default_device() -> Device:
    """The one that this process shares. $WEFT_DEVICE and $WEFT_BACKEND choose it."""
    with _opening:
        device = _defaults.get(os.getpid())
        if not device or device._handle.pointer is None:
            device = _defaults[os.getpid()] = Device()
        return device


class OnDevice(Resource):
    """What is made directly from a device."""

    def __init__(self, device: Device | None) -> None:
        if not isinstance(device, Device | None):
            raise TypeError(f"device must be a weft.Device, not {device!r}")
        self.device = device or default_device()
        super().__init__(self.device._worker)
