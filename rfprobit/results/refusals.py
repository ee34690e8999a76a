"""Members that one kind of results has, and another answers with the reason why not."""

from collections.abc import Callable
from typing import NoReturn

from ..errors import InputError


def refusal(results: object, name: str, reason: str) -> InputError:
    return InputError(f"{name} does not apply to {type(results).__name__}: {reason}.")


def does_not_apply(name: str, reason: str) -> Callable[..., NoReturn]:
    def refuse(self: object, *args: object, **kwargs: object) -> NoReturn:
        raise refusal(self, name, reason)

    refuse.__doc__ = f"Does not apply: {reason}."
    return refuse
