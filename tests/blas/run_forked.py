"""Runs pytest with these arguments in a child of multiprocessing, after the preloaded
libweft_cblas.so has opened its device."""

import ctypes
import multiprocessing
import sys

import pytest


def main():
    assert ctypes.CDLL(None).weft_cblas_double_bits() > 0
    fork = multiprocessing.get_context("fork")
    child = fork.Process(target=lambda: sys.exit(pytest.main(sys.argv[1:])))
    child.start()
    child.join()
    return child.exitcode


if __name__ == "__main__":
    sys.exit(main())
