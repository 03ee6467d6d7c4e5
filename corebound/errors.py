"""The errors that a caller can cause. The command line prints them and exits with status 2."""


class InputError(ValueError):
    """The data or a setting is not valid."""


class UnsupportedError(InputError):
    """A method does not apply to this problem, or the problem is past a stated limit."""


class UnprovedError(InputError):
    """No summary could be proved to have the requested error in the time allowed."""
