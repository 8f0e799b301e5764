"""How a job process uses memory."""

import ctypes
import gc
import platform
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
# glibc allows no more. Larger arrays go straight back to the system, which bounds the waste.
_MMAP_THRESHOLD_BYTES = 32 << 20
_TRIM_THRESHOLD_BYTES = 256 << 20


def keep_pages() -> None:
    """Reuse freed arrays' pages. Faulting them in afresh can cost more than the arithmetic."""
    if glibc := _glibc():
        glibc.mallopt(_M_MMAP_THRESHOLD, _MMAP_THRESHOLD_BYTES)
        glibc.mallopt(_M_TRIM_THRESHOLD, _TRIM_THRESHOLD_BYTES)


def release_pages() -> None:
    gc.collect()
    pa.default_memory_pool().release_unused()
    if glibc := _glibc():
        glibc.malloc_trim(0)


def be_first_to_die() -> None:
    """When memory runs out, have Linux kill this process and not its daemon."""
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
