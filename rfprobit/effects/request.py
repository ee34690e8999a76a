"""Which effects a user asks for, checked."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, Literal, Self, TypeAlias, get_args

import numpy as np

from .. import arguments
from ..errors import InputError

At: TypeAlias = Literal["overall", "mean", "median", "zero"]
Method: TypeAlias = Literal["dydx", "eyex", "dyex", "eydx", "ratio", "oddsratio"]
METHODS = {
    "dydx": "dy/dx",
    "eyex": "d(lny)/d(lnx)",
    "dyex": "dy/d(lnx)",
    "eydx": "d(lny)/dx",
    "ratio": "ratio",
    "oddsratio": "odds ratio",
}


@dataclass(frozen=True, eq=False)
class Request:
    """The arguments of `get_margeff`. The default is what a summary shows."""

    at: At = "overall"
    method: Method = "dydx"
    atexog: Mapping[str, Any] = field(default_factory=dict)
    variables: Sequence[str] | None = None
    contrasts: Mapping[str, Any] = field(default_factory=dict)
    step: Any = None
    by: Any = None
    trim: float | None = None
    errors: str | None = None  # the kind of standard error of a plug-in; None if debiased

    @classmethod
    def checked(
        cls,
        at: Any = "overall",
        method: Any = "dydx",
        atexog: Any = None,
        variables: Any = None,
        contrasts: Any = None,
        step: Any = None,
        by: Any = None,
        trim: Any = None,
        errors: str | None = None,
    ) -> Self:
        arguments.one_of("at", at, get_args(At))
        arguments.one_of("method", method, METHODS)
        for name, value in (("atexog", atexog), ("contrasts", contrasts)):
            if not isinstance(value, Mapping | None):
                raise arguments.refuse(name, value, "a dict by variable")
        if variables is not None:
            variables = arguments.candidates("variables", variables, str)
            variables = list(dict.fromkeys([*variables, *(contrasts or ())]))
        if trim is not None:
            trim = arguments.real("trim", trim, lambda v: 0 <= v < 0.5, "from 0 to below 0.5")
        atexog = {
            name: arguments.candidates(f"atexog[{name!r}]", value, _hashable)
            if np.iterable(value) and not isinstance(value, str | bytes)
            else value
            for name, value in (atexog or {}).items()
        }
        step = None if isinstance(step, Mapping) and not step else step
        return cls(at, method, atexog, variables, contrasts or {}, step, by, trim, errors)

    @property
    def is_usual(self) -> bool:
        """Whether it differs from a summary's in nothing but the variables."""
        unset = self.step is self.by is self.trim is self.errors is None
        return unset and self.method == "dydx" and not (self.atexog or self.contrasts)

    @property
    def listed(self) -> list[tuple[str, list[Any]]]:
        """The variables of `atexog` that are held at each of several values."""
        return [(name, values) for name, values in self.atexog.items() if isinstance(values, list)]

    @property
    def points(self) -> list[dict[str, Any]]:
        """Each combination of the values in `atexog`; the last variable's vary fastest."""
        options = (v if isinstance(v, list) else [v] for v in self.atexog.values())
        return [dict(zip(self.atexog, values, strict=True)) for values in product(*options)]

    @property
    def is_ratio(self) -> bool:
        return self.method.endswith("ratio")

    @property
    def log(self) -> bool:
        """Whether the effects are on the logarithm of the mean outcome."""
        return self.method.startswith("ey")

    @property
    def per_log(self) -> bool:
        """Whether slopes are in the logarithm of the variable."""
        return self.method.endswith("ex")


def _hashable(value: Any) -> Any:
    if not isinstance(value, Hashable):
        raise arguments.refuse("A value in atexog", value, "one value")
    return value.item() if isinstance(value, np.integer | np.floating) else value


def plug_in_errors(
    methods: Sequence[str],
    debias: Any,
    se: Any,
    at: Any = "overall",
    by: Any = None,
    trim: Any = None,
) -> str | None:
    """The kind of standard error, among a learner's `methods`; None for debiased effects."""
    arguments.one_of("at", at, get_args(At))
    arguments.one_of("se", se, (None, *methods))
    debias = at == "overall" if arguments.is_auto(debias) else arguments.flag("debias", debias)
    if at != "overall" and (debias or by is not None):
        raise InputError(
            f"Effects at one point, as with at={at!r}, have no debiasing and no subgroups."
        )
    if debias and se is not None:
        raise InputError("se applies to the plug-in: pass debias=False with it.")
    if not debias and trim is not None:
        raise InputError("trim applies to debiased effects over the whole sample.")
    return None if debias else se or methods[0]
