"""Planning at ten times the size, and memory over long runs."""

import pytest
from growth import MIB, drift, measure, program

FACTOR = 10
SLACK = 1.1  # lists double as they grow
USUAL_SIZES = {
    "decoder": 12,
    "recomputed": 12,
    "chain": 2000,
    "fan": 500,
    "parameters": 1000,
    "ports": 2000,
    "frozen": 2000,
    "pieces": 200,
}


def plan(kind, size):
    usage = measure(program("graphs"), kind, size)
    print(f"\n{kind} {size}: {usage}; {int(usage.lines[0]):,} bytes on the device", end="")
    return usage


@pytest.mark.parametrize("kind", USUAL_SIZES)
def test_planning_grows_no_faster_than_the_graph(kind):
    least = measure(program("graphs"), "ports", 1).peak_bytes
    usual = plan(kind, USUAL_SIZES[kind])
    large = plan(kind, FACTOR * USUAL_SIZES[kind])
    assert large.peak_bytes - least <= SLACK * FACTOR * max(usual.peak_bytes - least, MIB)
    assert int(large.lines[0]) <= SLACK * FACTOR * int(usual.lines[0])


def test_folding_a_longer_chain_holds_no_more_weights():
    usual, large = plan("folded", 10), plan("folded", 10 * FACTOR)
    assert large.peak_bytes <= usual.peak_bytes + 8 * MIB


def repeat(kind, count):
    """The usage, and the device's bytes and pipelines at each sample."""
    usage = measure(program("long_run"), kind, count, sample=lambda line: "sample" in line)
    samples = [tuple(map(int, line.split()[1:])) for line in usage.lines if "sample" in line]
    assert len(samples) == 100
    print(f"\n{count:,} {kind}: {usage}; the device ends with {samples[-1]}", end="")
    return usage, samples


@pytest.mark.parametrize("kind, count", [("steps", 10_000), ("trainers", 1_000)])
def test_memory_stays_flat(kind, count):
    usage, samples = repeat(kind, count)
    print(f", and the host drifts by {drift(usage.resident_bytes):,} bytes", end="")
    assert len(set(samples)) == 1
    assert drift(usage.resident_bytes) <= 2 * MIB


def test_idle_pipelines_have_a_bound(monkeypatch):
    """The cache is full after 1,024 of these."""
    monkeypatch.setenv("GALLIVM_PERF", "nopt")
    monkeypatch.setenv("MESA_SHADER_CACHE_DISABLE", "true")
    # glibc then writes to all that it hands out. Otherwise pages turn resident long after the heap
    # has stopped growing.
    monkeypatch.setenv("MALLOC_PERTURB_", "1")
    usage, samples = repeat("kernels", 2_000)
    sizes = usage.resident_bytes
    filling, full = sizes[49] - sizes[9], sizes[-1] - sizes[-41]
    print(f"; 800 take {filling / MIB:.1f} MiB at first, {full / MIB:.1f} MiB at last", end="")
    assert samples[-1] == (0, 2_000)
    assert full <= filling / 4
