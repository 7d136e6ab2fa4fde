"""Settings of the whole process. The command line makes them, and the library never does."""

import ctypes
import os
import platform
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

import torch

M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD = -1, -2, -3  # from glibc's malloc.h
THREAD_HEAP = 2**26  # bytes in each of the heaps that glibc makes for a thread
MAX_WORKERS = 4  # each holds a batch in memory

Job = TypeVar("Job")
Result = TypeVar("Result")


def tune_process(largest: int = 2**30) -> None:
    """From now on keep compiled kernels, and freed blocks of up to `largest` bytes, for reuse."""
    # oneDNN compiles a kernel for each shape, and batches by length have many. It reads this
    # setting at its first matrix product.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "4096")
    # glibc would hand freed memory back to the system, which has to zero it for the next batch.
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, largest)
        libc.mallopt(M_TRIM_THRESHOLD, 2**30)
        libc.mallopt(M_TOP_PAD, THREAD_HEAP)  # a thread's empty heap is kept for this alone


def side_by_side(work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """`[work(job) for job in jobs]`, with torch's threads shared out among the jobs.

    A search is many small operations. Cores that split each one mostly wait for one another.
    """
    threads = torch.get_num_threads()
    workers = min(threads, len(jobs), MAX_WORKERS)
    if workers <= 1:
        return [work(job) for job in jobs]
    share = partial(torch.set_num_threads, threads // workers)
    try:
        with ThreadPoolExecutor(workers, initializer=share) as pool:
            return list(pool.map(work, jobs))
    finally:
        torch.set_num_threads(threads)  # the workers' setting is also the default for new threads
