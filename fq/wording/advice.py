"""The next step after an error, for a user who has the `fq` command."""

from fq.core.errors import ErrorCode
from fq.protocol.runs import Paused

_IF_STORED = " If the run was stored it goes on: `fq attach {}`."
# What is always said, and what is added if the error has a subject.
_ADVICE: dict[ErrorCode | None, tuple[str, str]] = {
    "service_unavailable": (" `fq doctor` may help.", _IF_STORED),
    "service_frozen": (" `fq stop` ends it, and loses no run.", _IF_STORED),
    "store_full": ("", " The run goes on then: `fq attach {}`."),
    "no_worker": ("", " Start one with `fq worker --queue {}`."),
    "workers_busy": (" `fq runs --status running` shows with what; the setting `threads` lets one take more.", ""),
    "unknown_run": (" `fq runs` lists them.", ""),
    "unknown_approval": (" `fq runs` lists those that wait.", ""),
    "unknown_session": (" `fq session show` lists them.", ""),
    "unknown_turn": (" `fq session turns` lists them.", ""),
    "unknown_setting": (" `fq setting show` lists them.", ""),
    "unknown_memory": (" `fq memory show` lists them.", ""),
    "unknown_schedule": (" `fq schedule show` lists them.", ""),
    "unknown_command": (" `fq ps` lists them.", ""),
    "unknown_workflow": (" `fq run` lists them.", ""),
    "still_running": ("", " `fq ps stop {}` ends it."),
    "nothing_to_resume": (" `fq runs` lists them all.", ""),
    "reply_needed": ("", " Reply with `fq approve {} --reply TEXT`."),
    "run_unfinished": ("", " Wait for it, or end it with `fq cancel {}`."),
    "run_failed": ("", " `fq resume {}` goes on with it."),
    "run_closed": ("", " Ask again in its session: --session {}."),
    "wrong_host": ("", " Run `fq resume {}` there."),
    "no_report": ("", " `fq attach {}` shows what it did."),
    "in_worktree": ("", " `fq diff {0}` shows its work, and `fq merge {0}` brings it here."),
    "untrusted": (" Read them, then run `fq trust`.", ""),
    "no_model": ("\nLog in with `fq login`, or `fq login openai --url URL`. `fq doctor` then tries the model.", ""),
    "missing_key": ("", " Log in with `fq login {}`."),
    "binary_input": (" For a data file, use `fq analyze`.", ""),
}


def with_advice(message: str, code: ErrorCode | None, subject: str) -> str:
    always, about_subject = _ADVICE.get(code, ("", ""))
    return message + always + (about_subject.format(subject) if subject else "")


def after_failure(run_id: str, code: ErrorCode | None) -> str:
    other_model = " It takes --model too." if code in ("model_failed", "refused") else ""
    return f"Then `fq resume {run_id}` goes on from there.{other_model}"


def how_to_answer(pause: Paused, run_id: str) -> list[str]:
    lines = [f"Run {run_id} is queued behind {pause.run}, which waits."] if pause.earlier else []
    if not (approval := pause.approval):
        return [*lines, f"Run {pause.run} has lost its environment. `fq resume {pause.run}` gives it yours."]
    reply = " --reply TEXT" if approval.kind == "question" else ""
    choices = f"`fq approve {approval.id}{reply}` or `fq deny {approval.id}`"
    return [*lines, f"Waiting. Answer with {choices}, or end it with `fq cancel {pause.run}`."]
