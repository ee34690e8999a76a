"""Members that one kind of results has, and another answers with the reason why not."""

from collections.abc import Callable
from typing import Any, NoReturn

from ..errors import InputError


def does_not_apply(name: str, reason: str) -> Callable[..., NoReturn]:
    def refuse(self: Any, *args: Any, **kwargs: Any) -> NoReturn:
        raise InputError(f"{name} does not apply to {type(self).__name__}: {reason}.")

    refuse.__doc__ = f"Does not apply: {reason}."
    return refuse
