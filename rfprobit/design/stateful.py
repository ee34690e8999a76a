"""patsy's stateful transforms, made to skip missing rows and to pickle."""

from typing import Any

import numpy as np


class Stateful:
    """One use of `center`, `bs` or the like. It learns from its first call only."""

    def __init__(self, name: str, transform: type, state: dict[str, Any] | None = None) -> None:
        self.name, self.transform, self.state = name, transform, state

    def __call__(self, *args: Any, **kwargs: Any) -> np.ndarray:
        first = np.asarray(args[0], dtype=float)
        finite = np.isfinite(first).reshape(len(first), -1).all(axis=1)
        args = (first[finite], *args[1:])
        transform = self.transform()
        if self.state is None:
            transform.memorize_chunk(*args, **kwargs)
            transform.memorize_finish()
            self.state = vars(transform)
        vars(transform).update(self.state)
        if not finite.any():
            return np.where(np.isinf(first), np.inf, np.nan)
        result = np.asarray(transform.transform(*args, **kwargs), dtype=float)
        full = np.full((len(first), *result.shape[1:]), np.nan)
        full[finite] = result
        # An infinity is passed on, to be reported; it must not turn into a missing row.
        full[np.isinf(first).reshape(len(first), -1).any(axis=1)] = np.inf
        return full
