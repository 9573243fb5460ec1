"""Events and approvals as lines of a terminal."""

import json
from collections.abc import Mapping, Sequence

from fq.cli.theme import Theme
from fq.core.paths import workspace_of
from fq.core.text import harmless, one_line
from fq.protocol import events
from fq.protocol.runs import Outcome
from fq.wording.advice import after_failure
from fq.wording.calls import about_call
from fq.wording.figures import dollars, duration, tokens
from fq.wording.next_turn import short_path

DIFF_LINES = 24
OUTPUT_LINES = 3
_MARKS = {"done": "✓", "doing": "▸", "pending": "·"}


def call_line(tool: str, args: Mapping[str, object], theme: Theme, width: int) -> str:
    about = harmless(one_line(about_call(args), max(20, width - len(tool) - 4)))
    return f"{theme('accent', '●')} {theme('bold', harmless(tool))} {about}".rstrip()


def clipped(line: str, width: int) -> str:
    """A line of output, with its indentation."""
    line = harmless(line[: width + 1]).expandtabs().rstrip()
    return line if len(line) <= width else line[: width - 1] + "…"


def lines_for(event: events.Event, theme: Theme) -> list[str]:
    """For an event that is no part of a call."""
    match event:
        case events.NoticeEvent():
            return [theme("warn", harmless(event.text))]
        case events.RetryEvent() if event.reason:
            return [theme("warn", harmless(f"↻ {event.reason}"))]
        case events.HandoverEvent():
            return [theme("dim", harmless(f"→ {event.mode} mode"))]
        case events.SteeredEvent():
            return [theme("accent", harmless("↳ " + event.text.replace("\n", "\n  ")))]
        case events.StepEvent():
            return _step_lines(event, theme)
        case events.StageEvent():
            return [theme("dim", harmless(event.text))]
    return []


def _step_lines(event: events.StepEvent, theme: Theme) -> list[str]:
    name = theme("bold", event.step)
    match event.status:
        case "running" if event.done:
            shown = event.done < event.total and not event.done % max(1, event.total // 10)
            return [f"  {name} {theme('dim', progress_bar(event.done, event.total, None))}"] * shown
        case "running":
            notes = [f"attempt {event.attempt}"] * (event.attempt > 1) + [f"{event.total} items"] * bool(event.total)
            return [f"{theme('accent', '▸')} {name} {theme('dim', ', '.join(notes))}".rstrip()]
        case "done":
            return [f"{theme('good', '✓')} {name}"]
        case "failed":
            return [f"{theme('bad', '✗')} {name} {theme('bad', harmless(event.text))}"]
        case "skipped":
            return [theme("dim", f"- {event.step} skipped")]
    return []


def todo_lines(todos: Sequence[events.TodoItem], theme: Theme) -> list[str]:
    return [
        theme("accent" if todo.status == "doing" else "dim", harmless(f"{_MARKS[todo.status]} {todo.text}"))
        for todo in todos
    ]


def ending(outcome: Outcome, theme: Theme, *, with_bill: bool, resumable: bool, interrupted: bool = False) -> list[str]:
    lines = []
    if with_bill and outcome.usage.total:
        parts = [duration(max(0.1, outcome.seconds)), f"{tokens(outcome.usage.total)} tokens"]
        lines.append(theme("dim", " · ".join([*parts, *([dollars(outcome.cost)] if outcome.cost else [])])))
    if outcome.verification:
        lines.append(theme("good" if outcome.verified else "warn", harmless(one_line(outcome.verification, 160))))
    if outcome.status == "cancelled":
        lines.append(theme("warn", "Interrupted. Say what to do instead." if interrupted else "Cancelled."))
    if outcome.status == "failed":
        advice = after_failure(outcome.run, outcome.code) if resumable else "It was ephemeral, so ask again."
        lines += [theme("bad", harmless(f"fq: {outcome.error}")), theme("dim", advice)]
    return lines


def approval_lines(approval: events.PendingApproval, theme: Theme) -> list[str]:
    """All that would be done, with nothing cut."""
    if approval.kind == "question":
        options = [f"  {number}. {harmless(option)}" for number, option in enumerate(approval.options, 1)]
        return [f"{theme('accent', '?')} {theme('bold', harmless(approval.question))}", *options]
    if approval.kind == "step":
        return [f"{theme('warn', '◆')} {theme('bold', approval.tool)}", *_indented(approval.reason)]
    risk = theme("bad" if approval.risk == "high" else "warn", f"{approval.risk} risk")
    title = f"{theme('warn', '◆')} {theme('bold', harmless(approval.tool))} · {risk}: {harmless(approval.reason)}"
    if approval.diff:
        body = theme.diff(harmless(approval.diff))
    elif approval.kind == "cost":
        body = []
    elif approval.command:
        body = [theme("bold", line) for line in harmless(approval.command).split("\n")]
        others = {name: value for name, value in approval.args.items() if name != "command" and value}
        body += [theme("dim", harmless(f"{name}: {value}")) for name, value in others.items()]
    else:
        body = harmless(json.dumps(approval.args, indent=2, ensure_ascii=False)).split("\n")
    body += [line for edit in approval.following for line in ("", *theme.diff(harmless(edit.diff)))]
    return [title, *(f"  {line}" for line in body)]


def _indented(text: str) -> list[str]:
    return [f"  {line}" for line in harmless(text).split("\n")]


def other_project_lines(workspace: str, cwd: str, theme: Theme) -> list[str]:
    """The approval's project, if it is not the one that the user is in."""
    if not workspace or (cwd and workspace == workspace_of(cwd)):
        return []
    return [theme("warn", harmless(f"In another project: {short_path(workspace)}"))]


def progress_bar(done: int, total: int, seconds_left: float | None, width: int = 24) -> str:
    filled = width * done // max(total, 1)
    left = f", {duration(seconds_left)} left" if seconds_left is not None and done < total else ""
    return f"{'█' * filled}{'░' * (width - filled)} {done}/{total}{left}"


def result_lines(event: events.ToolResultEvent, theme: Theme, width: int) -> list[str]:
    if event.todos is not None:
        return todo_lines(event.todos, theme)
    if event.charts:
        return [harmless(line)[:width] for chart in event.charts for line in chart.lines]
    if event.rows:
        return _table(event.rows, theme, width)
    if event.diff:
        lines = theme.diff(harmless(event.diff))[2:]
        more = [theme("dim", f"… {len(lines) - DIFF_LINES} more lines")] if len(lines) > DIFF_LINES else []
        return [*lines[:DIFF_LINES], *more]
    if not event.failed and event.exit_code is None and event.tool != "delegate":
        return []
    output = [line for line in event.text.split("\n") if line.strip()]
    output = output if len(output) <= OUTPUT_LINES + 1 else ["…", *output[-OUTPUT_LINES:]]
    lines = [theme("dim", clipped(line, width)) for line in output]
    if event.failed:
        from textwrap import wrap  # only a failure pays for it

        lines += [theme("bad", line) for line in wrap(harmless(one_line(event.note, width * 2)), max(width, 20))]
    return lines


def _table(result: events.ResultRows, theme: Theme, width: int) -> list[str]:
    rows = [
        [harmless(one_line("" if cell is None else str(cell), 40)) for cell in row]
        for row in [result.columns, *result.rows]
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip()[:width] for row in rows]
    more = [theme("dim", "… more rows")] if result.more else []
    return [theme("bold", lines[0]), *lines[1:], *more]
