"""Settings of memory that only a whole program may change."""

import atexit
import ctypes
import gc
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """Make glibc reuse freed tensors. Returning each to the kernel slows the encoder by about a fifth."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(M_TRIM_THRESHOLD, 1 << 30)


def collect_seldom() -> None:
    """Importing torch makes a million lasting objects, which Python would search many times, and at exit."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
