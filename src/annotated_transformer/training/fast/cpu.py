"""Two settings of the process that matter when a CPU trains."""

import os

from annotated_transformer.inference.memory import keep_freed_memory


def tune_process() -> None:
    """Keep memory and compiled kernels from one step to the next."""
    # oneDNN compiles a kernel for each shape, and batches by length have many. It reads this
    # setting at its first matrix product.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "4096")
    keep_freed_memory(largest=2**30)
