"""Failures that are told to the user, or to the model, as one message with no traceback."""

EXIT_FAILED = 1
EXIT_USAGE = 2
EXIT_WAITING = 3
EXIT_CANCELLED = 130


class FqError(Exception):
    """Its message names the cause and the next step."""

    exit_code = EXIT_FAILED


class UsageError(FqError):
    """The request itself is wrong: an unknown name, a bad value, input past a limit."""

    exit_code = EXIT_USAGE
