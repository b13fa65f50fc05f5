"""The memory that Python and NumPy allocate for a piece of work."""

import tracemalloc


def with_peak(work):
    """What `work()` returns, and the most bytes that it held at once."""
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
