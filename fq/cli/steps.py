"""A run's calls and its sub-agents', each result under its own call."""

from collections.abc import Mapping

from fq.cli.lines import call_line, clipped, lines_for, result_lines
from fq.cli.theme import Theme
from fq.core.text import harmless
from fq.protocol import events

TAIL_LINES = 6
REPORT_LINES = 12


class _OpenCall:
    def __init__(
        self, event: events.ToolCallEvent | events.ToolResultEvent, args: Mapping[str, object], label: str
    ) -> None:
        self.id, self.tool, self.args, self.label = (event.run, event.call), event.tool, args, label
        self.is_users = isinstance(event, events.ToolCallEvent) and event.verdict == "user"
        self.tail: list[str] = []
        self.printed = self.reported = False


class Steps:
    def __init__(self, *, redraws: bool) -> None:
        """If the screen `redraws`, a call is held back until it has its result, and is among the live lines."""
        self.shown_diffs: set[str] = set()  # in approvals
        self._redraws = redraws
        self._open: dict[str, _OpenCall] = {}  # by run and slot, which for `delegate` is its sub-agent's id
        self._last: _OpenCall | None = None  # the one that the last lines belong to
        self._labels: dict[str, str] = {}

    @property
    def running(self) -> bool:
        return bool(self._open)

    def lines(self, event: events.Event, theme: Theme, width: int, label: str = "") -> list[str]:
        """What an event adds to the record of a run's progress."""
        match event:
            case events.ToolCallEvent():
                call = self._open[f"{event.run}.{event.slot}"] = _OpenCall(event, event.args, label)
                return [] if self._redraws else self._under(call, [], theme, width)
            case events.ToolOutputEvent():
                for call in self._open.values():
                    if call.id == (event.run, event.call):
                        call.tail = event.text.split("\n")
                return []
            case events.ToolResultEvent():
                return self._result(event, theme, width)
            case events.ChildStepEvent():
                label = self._labels.setdefault(event.child, _step_of(event) or f"{event.mode} {len(self._labels) + 1}")
                return [*self._introduce(event.child, theme, width), *self.lines(event.step, theme, width, label)]
            case events.ChildEvent() if event.child in self._open:
                return self._report(event, theme, width)
        if lines := lines_for(event, theme):
            self._last = None
        return [_margin(label, theme) + line for line in lines]

    def live(self, theme: Theme, width: int) -> list[str]:
        """The calls that are running, with the end of their output."""
        return [line for call in self._open.values() if not call.printed for line in self._so_far(call, theme, width)]

    def cut_short(self, theme: Theme, width: int) -> list[str]:
        lines, self._open = self.live(theme, width), {}
        return lines

    def _so_far(self, call: _OpenCall, theme: Theme, width: int) -> list[str]:
        room = width - _indent(call) - 1
        tail = [" " * _indent(call) + theme("dim", clipped(line, room)) for line in call.tail[-TAIL_LINES:]]
        return [*self._heading(call, theme, width), *tail]

    def _result(self, event: events.ToolResultEvent, theme: Theme, width: int) -> list[str]:
        if not (call := self._open.pop(f"{event.run}.{event.slot}", None)):  # it began before this view did
            call = _OpenCall(event, {}, "")
        if call.is_users:
            output = harmless(event.text).rstrip("\n").split("\n") if event.text.strip() else []
            return [*(f"  {line}" for line in output), *([theme("bad", harmless(event.note))] if event.failed else [])]
        if call.args.get("background") and not event.failed:
            return self._under(call, [theme("dim", "In the background. `fq ps` lists it.")], theme, width)
        seen = event.diff in self.shown_diffs or call.reported
        return self._under(call, [] if seen else result_lines(event, theme, width - _indent(call) - 1), theme, width)

    def _introduce(self, child: str, theme: Theme, width: int) -> list[str]:
        call = self._open.get(child)
        return self._under(call, [], theme, width) if call else []

    def _report(self, event: events.ChildEvent, theme: Theme, width: int) -> list[str]:
        label = self._labels.setdefault(event.child, f"{self._open[event.child].args['mode']} {len(self._labels) + 1}")
        report = [line for line in (event.answer or event.error).split("\n") if line.strip()]
        more = [f"… {len(report) - REPORT_LINES} more lines"] if len(report) > REPORT_LINES else []
        role, word = ("good", "reports") if event.status == "done" else ("bad", event.status)
        body = [f"    {theme('dim', harmless(line))}" for line in (*report[:REPORT_LINES], *more)]
        lines = [*self._introduce(event.child, theme, width), _margin(label, theme) + theme(role, word), *body]
        self._last, self._open[event.child].reported = None, True
        return lines

    def _under(self, call: _OpenCall, lines: list[str], theme: Theme, width: int) -> list[str]:
        """The call's line is repeated if another has come between."""
        if call.printed and not lines:
            return []
        heading = [] if self._last is call else self._heading(call, theme, width)
        self._last, call.printed = call, True
        return [*heading, *(" " * _indent(call) + line for line in lines)]

    def _heading(self, call: _OpenCall, theme: Theme, width: int) -> list[str]:
        if call.is_users:
            return []
        return [
            _margin(call.label, theme)
            + call_line(call.tool, call.args, theme, width - len(_margin(call.label, Theme())))
        ]


def _step_of(event: events.ChildStepEvent) -> str:
    """A workflow's child is named for its step, its attempt and its item. A sub-agent has a number."""
    name = event.child.rpartition(".")[2].split("-")
    return " ".join([name[0], *name[2:]]) if name[1:] else ""


def _margin(label: str, theme: Theme) -> str:
    return label and f"  {theme('dim', harmless(label))} "


def _indent(call: _OpenCall) -> int:
    return 4 if call.label else 2
