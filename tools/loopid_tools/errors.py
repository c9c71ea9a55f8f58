"""The failure that a command reports as one message."""


class CommandError(Exception):
    """Something the user can put right: printed without a traceback, with exit status 1."""
