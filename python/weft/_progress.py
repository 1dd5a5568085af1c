"""Progress bars, for a terminal or a notebook."""

import sys
import warnings
from typing import Any, Self

from ._native import ffi, text
from ._worker import tell


def open_bar(shown: bool | None, **options: Any) -> Any:
    """With None it is shown only where someone watches."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # in a notebook with no widgets, it is drawn as text
        from tqdm.auto import tqdm

    if shown is None:
        shown = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    return tqdm(disable=not shown, dynamic_ncols=True, **options)


class Transfers:
    """A bar for the file that is arriving or being read. The caller's thread draws it."""

    def __init__(self, shown: bool | None) -> None:
        self._shown = shown
        self._name = ""
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def _show(self, name: str, done: int, total: int, unit: str) -> None:
        if name != self._name:
            self.__exit__()
            self._name = name
            self._bar = open_bar(self._shown, desc=name, unit=unit, unit_scale=True, leave=False)
        self._bar.total = total or None
        self._bar.update(done - self._bar.n)

    def report(self, name: str, done: int, total: int, unit: str = "B") -> None:
        tell(lambda: self._show(name, done, total, unit))

    def on_download(self) -> Any:
        """The callback of that name, which must be kept during the call."""
        return ffi.callback(
            "void (*)(const char *, int64_t, int64_t, void *)",
            lambda file, done, total, _: self.report(text(file), done, total),
        )
