"""Failures that are told to the user, or to the model, as one message with no traceback."""

from typing import Literal

EXIT_FAILED = 1
EXIT_USAGE = 2
EXIT_WAITING = 3
EXIT_CANCELLED = 130

# What a program can branch on. A comment names the error's subject, where it has one.
ErrorCode = Literal[
    "failed",
    "usage",
    "bad_request",
    "service_unavailable",  # the run that was being submitted or followed
    "service_frozen",  # the same
    "store_full",  # the same
    "no_worker",  # the queue
    "workers_busy",
    "unknown_run",
    "unknown_approval",
    "unknown_session",
    "unknown_turn",
    "unknown_setting",
    "unknown_memory",
    "unknown_schedule",
    "unknown_prompt",
    "unknown_command",
    "unknown_workflow",
    "still_running",  # the background command
    "nothing_to_resume",
    "reply_needed",  # the approval
    "run_unfinished",  # the run
    "run_failed",  # the run
    "run_closed",  # its session
    "wrong_host",  # the run
    "no_report",  # the run
    "untrusted",
    "no_model",
    "missing_key",  # the provider
    "binary_input",
    "in_worktree",  # a remark; the run that made it
    "refused",  # the model declined
    "model_failed",
    "schema_mismatch",
    "step_failed",
    "not_verified",  # on a run that is done, and was required to be verified
    "stopped_by_hook",
]


class FqError(Exception):
    """Its message names the cause. It names the next step too, unless that depends on the front end.

    Then the front end words it, from `code` and `subject`.
    """

    exit_code = EXIT_FAILED
    code: ErrorCode = "failed"
    subject = ""

    def __init__(self, message: str = "", code: ErrorCode | None = None, subject: str = "") -> None:
        super().__init__(message)
        self.code, self.subject = code or self.code, subject


class UsageError(FqError):
    """The request itself is wrong: an unknown name, a bad value, input past a limit."""

    exit_code = EXIT_USAGE
    code: ErrorCode = "usage"
