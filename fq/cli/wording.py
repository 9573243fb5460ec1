"""Events and approvals as lines for people."""

import json

from fq.cli.output import Json, dollars, duration, tokens
from fq.cli.theme import Theme
from fq.core.text import harmless, one_line

DIFF_LINES = 24
OUTPUT_LINES = 3
TABLE_ROWS = 30
_MAIN_ARGUMENTS = ("command", "pattern", "path", "paths", "table", "sql", "query", "question", "task", "id")
_MARKS = {"done": "✓", "doing": "▸", "pending": "·"}


def lines_for(event: Json, theme: Theme, width: int) -> list[str]:
    """What an event adds to the record of a run's progress."""
    match event["type"]:
        case "tool_call":
            about = harmless(one_line(about_call(event["args"]), max(20, width - len(event["tool"]) - 4)))
            return [f"{theme('accent', '●')} {theme('bold', harmless(event['tool']))} {about}".rstrip()]
        case "tool_result":
            return [f"  {line}" for line in _result(event, theme, width - 3)]
        case "notice":
            return [theme("warn", harmless(event["text"]))]
        case "retry" if event["reason"]:
            return [theme("warn", harmless(f"↻ {event['reason']}"))]
        case "handover":
            return [theme("dim", harmless(f"→ {event['mode']} mode"))]
        case "steered":
            return [theme("accent", harmless(f"↳ {event['text']}"))]
        case "stage":
            return [theme("dim", harmless(event["text"]))]
    return []


def about_call(args: Json) -> str:
    values = [args[name] for name in _MAIN_ARGUMENTS if name in args][:2]
    main = [" ".join(map(str, value)) if isinstance(value, list) else str(value) for value in values]
    if "task" in args and "mode" in args:
        return f"{args['mode']}: {args['task']}"
    return " ".join(main) if main or "todos" in args or not args else json.dumps(args, ensure_ascii=False)


def todo_lines(todos: list[Json], theme: Theme) -> list[str]:
    lines = [(todo["status"], harmless(f"{_MARKS[todo['status']]} {todo['text']}")) for todo in todos]
    return [theme("accent" if status == "doing" else "dim", line) for status, line in lines]


def ending(event: Json, theme: Theme, *, with_bill: bool) -> list[str]:
    lines = []
    used = event["usage"].get("input_tokens", 0) + event["usage"].get("output_tokens", 0)
    if with_bill and used:
        parts = [
            duration(max(0.1, event["seconds"])),
            f"{tokens(used)} tokens",
            *([dollars(event["cost"])] if event["cost"] else []),
        ]
        lines.append(theme("dim", " · ".join(parts)))
    if verification := event.get("verification"):
        lines.append(theme("good" if verification.startswith("verified") else "warn", harmless(verification)))
    if event["type"] == "cancelled":
        lines.append(theme("warn", "Cancelled."))
    if event["type"] == "failed":
        again = "" if "fq resume" in event["error"] else f"\nThen `fq resume {event['run']}` goes on from there."
        again += (
            " It takes --model too." if "another model" in event["error"] or "model's name" in event["error"] else ""
        )
        lines.append(theme("bad", harmless(f"fq: {event['error']}")) + theme("dim", again))
    return lines


def approval_lines(approval: Json, theme: Theme) -> list[str]:
    """All that would be done, with nothing cut."""
    args = approval["args"]
    if approval["kind"] == "question":
        options = [f"  {number}. {harmless(option)}" for number, option in enumerate(args["options"], 1)]
        return [f"{theme('accent', '?')} {theme('bold', harmless(args['question']))}", *options]
    risk = theme("bad" if approval["risk"] == "high" else "warn", f"{approval['risk']} risk")
    lines = [
        f"{theme('warn', '◆')} {theme('bold', harmless(approval['tool']))} · {risk}: {harmless(approval['reason'])}"
    ]
    if approval["diff"]:
        body = theme.diff(harmless(approval["diff"]))
    elif approval["kind"] == "cost":
        body = []
    elif isinstance(args.get("command"), str) and approval["tool"] == "run_shell":
        body = [theme("bold", line) for line in harmless(args["command"]).split("\n")]
        body += [theme("dim", f"{name}: {value}") for name, value in args.items() if name != "command" and value]
    else:
        body = harmless(json.dumps(args, indent=2, ensure_ascii=False)).split("\n")
    return [*lines, *(f"  {line}" for line in body)]


def how_to_answer(pause: Json, run_id: str) -> list[str]:
    lines = [f"Run {run_id} is queued behind {pause['run']}, which waits."] if pause["earlier"] else []
    if not (approval := pause.get("approval")):
        return [
            *lines,
            f"Run {pause['run']} has lost its environment. `fq resume {pause['run']}` gives it yours.",
        ]
    reply = " --reply TEXT" if approval["kind"] == "question" else ""
    choices = f"`fq approve {approval['id']}{reply}` or `fq deny {approval['id']}`"
    return [*lines, f"Waiting. Answer with {choices}, or end it with `fq cancel {pause['run']}`."]


def progress_bar(done: int, total: int, seconds_left: float | None, width: int = 24) -> str:
    filled = width * done // max(total, 1)
    left = f", {duration(seconds_left)} left" if seconds_left is not None and done < total else ""
    return f"{'█' * filled}{'░' * (width - filled)} {done}/{total}{left}"


def _result(event: Json, theme: Theme, width: int) -> list[str]:
    if "todos" in event:
        return todo_lines(event["todos"], theme)
    if "rows" in event:
        return _table(event["rows"], theme, width)
    if diff := event.get("diff"):
        lines = theme.diff(harmless(diff))[2:]
        more = [theme("dim", f"… {len(lines) - DIFF_LINES} more lines")] if len(lines) > DIFF_LINES else []
        return [*lines[:DIFF_LINES], *more]
    if not (event["failed"] or "exit_code" in event):
        return []
    output = [line for line in event["text"].split("\n") if line.strip()][-OUTPUT_LINES:]
    lines = [theme("dim", harmless(one_line(line, width))) for line in output]
    return (
        [*lines, theme("bad", harmless(one_line(event["note"], width * 2)))]
        if event["failed"] and event["note"]
        else lines
    )


def _table(result: Json, theme: Theme, width: int) -> list[str]:
    rows = [
        [harmless(one_line("" if cell is None else cell, 40)) for cell in row]
        for row in [result["columns"], *result["rows"]]
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip()[:width] for row in rows]
    more = [theme("dim", "… more rows")] if len(rows) > TABLE_ROWS + 1 or result["more"] else []
    return [theme("bold", lines[0]), *lines[1 : TABLE_ROWS + 1], *more]
