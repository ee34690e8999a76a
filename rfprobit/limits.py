"""The sizes past which a model is refused. Below them, no counter or packed word overflows."""

from .errors import InputError
from .machine import memory_size

MAX_ROWS = 50_000_000  # the nodes of a pilot forest are numbered in 31 bits
MAX_COLUMNS = 2**16 - 1  # a node holds its column in 16 bits
MAX_LEVELS = 10_000
MAX_CLASSES = 1000
MAX_TREES = 1_000_000
MAX_BOOSTED_LEAVES = 1024

_SURELY_FITS = 2**28  # bytes


def require_memory(n_bytes: float, what: str, advice: str) -> None:
    if n_bytes > _SURELY_FITS and n_bytes > (size := memory_size()):
        raise InputError(
            f"{what} would need about {n_bytes / 1e9:,.1f} GB, and this process may use "
            f"{size / 1e9:,.1f} GB. {advice}"
        )
