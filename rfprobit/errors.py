"""The errors that every layer raises for input it cannot use."""


class InputError(ValueError):
    """Data, a formula or an argument that cannot be used. The message names the cause."""


class UnknownArgumentError(InputError, TypeError):
    """A keyword that the function does not take."""
