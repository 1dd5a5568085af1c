"""A cap on what a child may take, as keyword arguments for subprocess.run."""

import os
import resource
from pathlib import Path

MIB = 1 << 20


def memory_cap(program, mib, seconds=20):
    """Past `mib` of heap and private mappings, allocations fail; past `seconds` of CPU, the child
    dies. ASan maps terabytes, so under it the cap is its own, on resident memory, and thrice as high
    for its red zones."""
    has_asan = b"__asan_init" in Path(program).read_bytes()
    options = f"hard_rss_limit_mb={3 * mib}:quarantine_size_mb=16:allocator_may_return_null=1"

    def apply():
        resource.setrlimit(resource.RLIMIT_CPU, (seconds * (3 if has_asan else 1),) * 2)
        if not has_asan:
            resource.setrlimit(resource.RLIMIT_DATA, (mib * MIB,) * 2)

    # Each thread of lavapipe has a stack, and there is one for each core.
    env = {"ASAN_OPTIONS": f"{os.environ.get('ASAN_OPTIONS', '')}:{options}", "LP_NUM_THREADS": "1"}
    return {"preexec_fn": apply, "env": os.environ | env}
