"""A device and all that is made from it belong to one thread at a time, so each device has a thread
that makes all of its calls, in order.

That thread also frees what the garbage collector finds, so nothing is freed during a call. The
caller only waits, and so can always answer Ctrl-C.
"""

from __future__ import annotations

import atexit
import functools
import os
import threading
import weakref
from collections.abc import Callable, Generator
from queue import Empty, SimpleQueue
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from .errors import DeviceError, WeftError

P = ParamSpec("P")
T = TypeVar("T")

# A signal that another thread receives does not end a wait.
_WAKE_SECONDS = 0.1
_EXIT_SECONDS = 2


class Job:
    """A call, with what it tells its caller while it runs."""

    def __init__(self, function: Callable[[], Any]) -> None:
        self.function = function
        self.events: SimpleQueue[Any] = SimpleQueue()  # the last is None
        self.abandoned = False
        self.result: Any = None
        self.error: BaseException | None = None

    def __call__(self) -> None:
        _running.job = self
        try:
            if not self.abandoned:
                self.result = self.function()
        except BaseException as error:  # noqa: BLE001 (the caller raises it)
            self.error = error
        _running.job = None
        del self.function
        self.events.put(None)


class _Running(threading.local):
    job: Job | None = None
    queue: object = None


_running = _Running()


def is_abandoned() -> bool:
    """Whether the thread that waited for this call has left."""
    return not _running.job or _running.job.abandoned


def tell(event: object) -> None:
    """Hands something to the thread that waits for this call."""
    if _running.job and not _running.job.abandoned:
        _running.job.events.put(event)


def _serve(queue: SimpleQueue[Callable[[], None] | None]) -> None:
    _running.queue = queue
    while task := queue.get():
        task()
        del task


class Worker:
    """A device's thread, which ends when the last object of that device is gone."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._process = os.getpid()
        threading.Thread(target=_serve, args=[self._queue], name="weft", daemon=True).start()
        weakref.finalize(self, self._queue.put, None).atexit = False  # type: ignore[misc]
        _workers.add(self)

    @property
    def is_inherited(self) -> bool:
        return self._process != os.getpid()

    @property
    def is_current(self) -> bool:
        return _running.queue is self._queue

    def post(self, task: Callable[[], None]) -> None:
        """Does not wait, and so is safe in a finalizer."""
        self._queue.put(task)

    def stream(self, function: Callable[[], T]) -> Generator[Any, None, T]:
        """Yields what the function tells, but carries out those events that are functions."""
        if self.is_inherited:
            raise DeviceError(
                "a device does not work in a forked process; open one there", "device"
            )
        job = Job(function)
        try:
            self.post(job)
            while True:
                try:
                    event = job.events.get(timeout=_WAKE_SECONDS)
                except Empty:
                    continue
                if event is None:
                    break
                if callable(event):
                    event()
                else:
                    yield event
            if job.error:
                raise job.error
            result: T = job.result
            return result
        finally:
            job.abandoned, job.error = True, None

    def run(self, function: Callable[[], T]) -> T:
        if self.is_current:
            return function()
        events = self.stream(function)
        try:
            while True:
                next(events)
        except StopIteration as end:
            result: T = end.value
            return result
        except WeftError as error:
            raise error.with_traceback(None) from None  # the thread's frames tell a user nothing

    def settle(self) -> None:
        """Waits a moment for what is queued, such as freeing, so that Python and the drivers shut
        down in peace. A call that was interrupted may take long, and is left behind."""
        settled = threading.Event()
        self.post(settled.set)
        if not self.is_inherited:
            settled.wait(_EXIT_SECONDS)


_workers: weakref.WeakSet[Worker] = weakref.WeakSet()


@atexit.register
def _settle_workers() -> None:
    for worker in list(_workers):
        worker.settle()


class Handle:
    """A pointer that must be freed before those of its owners. Only its device's thread uses it."""

    def __init__(self, pointer: Any, free: Callable[[Any], None] | None, *owners: Handle) -> None:
        self.pointer, self._free, self._owners = pointer, free, owners
        self._dependents: dict[Handle, None] = {}
        for owner in owners:
            owner._dependents[self] = None

    def close(self) -> None:
        for dependent in reversed(list(self._dependents)):
            dependent.close()
        pointer, self.pointer = self.pointer, None
        if pointer is not None and self._free:
            self._free(pointer)
        for owner in self._owners:
            owner._dependents.pop(self, None)


class Resource:
    """An object of the library. It keeps alive what it was made from."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._handle = Handle(None, None)

    def _own(self, pointer: Any, free: Callable[[Any], None] | None, *owners: Resource) -> None:
        self._owners = owners
        self._handle = Handle(pointer, free, *(owner._handle for owner in owners))
        finalizer = weakref.finalize(self, self._worker.post, self._handle.close)
        finalizer.atexit = False  # type: ignore[misc]

    @property
    def _pointer(self) -> Any:
        if self._handle.pointer is None:
            raise ValueError(f"this {type(self).__name__} has been closed")
        return self._handle.pointer

    def close(self) -> None:
        """Frees it now, with all that was made from it. Otherwise the garbage collector does."""
        if not self._worker.is_inherited:
            self._worker.run(self._handle.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> str:
        raise TypeError(f"a {type(self).__name__} lives on its device, and cannot be copied")


R = TypeVar("R", bound=Resource)


def on_device(method: Callable[Concatenate[R, P], T]) -> Callable[Concatenate[R, P], T]:
    """Runs a method on its device's thread, which alone may use pointers."""

    @functools.wraps(method)
    def run(self: R, /, *arguments: P.args, **options: P.kwargs) -> T:
        return self._worker.run(lambda: method(self, *arguments, **options))

    return run
