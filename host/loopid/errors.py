"""The one error that callers need to tell apart from a bad argument."""


class UndeterminedError(ValueError):
    """The data are valid, but they do not single out one set of parameters."""
