"""Sent first to a fresh interpreter, so that all which follows counts as a program's heap."""

import gc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

heap: "Any" = gc


def heap_used(subject: "Any" = None) -> int:
    """Including the code that reading the subject's parameters loads."""
    if not hasattr(subject, "dead_time"):  # those of a ProcessModel load nothing more
        getattr(subject, "a", None)
        getattr(subject, "theta", None)
    gc.collect()
    return heap.mem_alloc()


before = heap_used()
