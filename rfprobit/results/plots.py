"""The plotting methods of results."""


class FitPlots:
    """For results that predict their own sample out of sample."""


class TreePlots:
    """For one honest tree."""
