"""The one exception that means "the input is at fault"."""


class InputError(ValueError):
    """Bad input. The message gives the cause in the user's terms, then the remedy.

    The command line prints it without a traceback and exits with status 2.
    """
