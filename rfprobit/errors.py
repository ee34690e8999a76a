"""The errors that every layer raises for input it cannot use."""


class InputError(ValueError):
    """Data, a formula or an argument that cannot be used. The message names the cause.

    Examples
    --------
    >>> try:
    ...     res.predict(data[["selfLR", "college"]])
    ... except rfprobit.InputError as error:
    ...     "age" in str(error)
    True
    """

    # Dask pickles an error with those that led to it, and patsy's errors do not pickle.
    __cause__ = __context__ = None


class UnknownArgumentError(InputError, TypeError):
    """A keyword that the function does not take."""
