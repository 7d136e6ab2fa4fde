"""A setting of the process, for work that frees large tensors and at once needs more like them."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD = -1, -2, -3  # from glibc's malloc.h
THREAD_HEAP = 2**26  # bytes in each of the heaps that glibc makes for a thread


def keep_freed_memory(largest: int) -> None:
    """From now on, glibc keeps freed blocks of up to `largest` bytes, to use them again.

    It would hand them back to the system, which then has to zero them for the next batch.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, largest)
        libc.mallopt(M_TRIM_THRESHOLD, 2**30)
        libc.mallopt(M_TOP_PAD, THREAD_HEAP)  # a thread's empty heap is kept for this alone
