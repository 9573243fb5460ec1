"""Asking for an approval on the terminal. Every answer ends with Enter, so no stray key approves anything."""

from functools import cached_property
from typing import TYPE_CHECKING, Literal

from fq.cli.lines import approval_lines, other_project_lines
from fq.cli.terminal.screen import Screen, cells, wrapped
from fq.cli.views import View
from fq.client import Client
from fq.core.text import harmless, one_line
from fq.protocol.events import Scope
from fq.protocol.runs import AnswerApproval, BeStrict, Cancel, Paused

if TYPE_CHECKING:
    from fq.cli.terminal.editor import LineEditor

Result = Literal["", "answered", "later"]
_SCOPES: dict[str, Scope] = {"y": "once", "a": "always", "r": "run"}


class Question:
    def __init__(self, client: Client, pause: Paused, terminal: int, view: View, one_by_one: set[str]) -> None:
        """`one_by_one` holds the edits that the user has chosen not to answer together."""
        assert pause.approval
        self._pause, self._approval, self._one_by_one = pause, pause.approval, one_by_one
        self._client, self._view, self._theme, self._screen = client, view, view.theme, Screen(terminal)
        self._editing = False
        lines = ["The session's earlier run waits, and your prompt is queued behind it."] if pause.earlier else []
        self._introduce([*lines, *other_project_lines(pause.workspace, client.context.cwd, self._theme)])

    def show(self, instead: list[str]) -> None:
        prompt = self._theme("bold", self._prompt)
        typed = "_editor" in vars(self)
        self._screen.update(live=instead or (self._editor.rows(prompt, self._width) if typed else [prompt]))

    def hide(self) -> None:
        self._screen.update()

    def close(self, why: str = "") -> None:
        self._screen.update([self._theme("dim", why)] if why else [])

    def take(self, keys: str) -> Result:
        """Act on the first line that these keys complete. Ctrl-D leaves the question for later."""
        for line in self._editor.feed(keys)[:1]:
            if line is None and not self._editing:
                return "later"
            line = (line or "").strip()
            self._screen.update([self._theme("dim", self._prompt + harmless(line))])
            if self._editing:
                self._editing = False
                return self._answer(approved=True, command=line) if line else ""
            return self._reply(line) if self._approval.kind == "question" else self._choose(line)
        return ""

    @cached_property
    def _editor(self) -> "LineEditor":
        from fq.cli.terminal.editor import LineEditor

        return LineEditor()

    @property
    def _width(self) -> int:
        return self._screen.size()[0]

    @property
    def _prompt(self) -> str:
        if self._approval.kind == "question" or self._editing:
            return "Run: " if self._editing else "Reply: "
        return f"Allow all {len(self._approval.following) + 1}? [y/N] " if self._approval.following else "Allow? [y/N] "

    def _introduce(self, lines: list[str]) -> None:
        if self._approval.id in self._one_by_one:
            self._approval = self._approval.replace(following=())
        lines = [*lines, *approval_lines(self._approval, self._theme), *self._key_lines()]
        self._screen.update(["", *(wrapped(line, self._width) for line in lines)])
        self._view.note_shown(self._approval)
        if not self._screen.redraws:
            self._screen.write(self._prompt)

    def _keys(self) -> dict[str, str]:
        approval, keys = self._approval, {"y": "yes", "n": "no [reason]"}
        if approval.following:
            keys["o"] = "one by one"
        if approval.command:
            keys["e"] = "edit"
        if approval.always:
            keys["a"] = f"always {harmless(one_line(', '.join(approval.always), 200))}"
        if approval.kind == "tool":
            keys |= {"s": "strict"} if approval.risk == "high" else {"r": "all this run", "s": "strict"}
        return {**keys, "l": "later", "c": "cancel run"}

    def _key_lines(self) -> list[str]:
        if self._approval.kind == "question":
            return [self._theme("dim", "  Type a reply or a number. Enter: skip. Ctrl-D: later.")]
        lines = [""]
        for key, meaning in self._keys().items():
            item = f"  {self._theme('accent', key)} {self._theme('dim', meaning)}"
            if lines[-1] and cells(lines[-1] + item) >= self._width:
                lines.append("")
            lines[-1] += item
        return lines

    def _reply(self, line: str) -> Result:
        options = dict(enumerate(self._approval.options, 1))
        return self._answer(approved=bool(line), text=options.get(int(line), line) if line.isdecimal() else line)

    def _choose(self, line: str) -> Result:
        word, reason = [*line.split(maxsplit=1), "", ""][:2]
        word = word.lower().rstrip(",:.") or "n"
        # A key can be spelt out, as in "yes". But "all", typed at "Allow all 3?", must not mean "all this run".
        meaning = self._keys().get(word[0], "")
        key = word[0] if meaning and word in (word[0], meaning.split()[0]) else ""
        if key == "n":
            return self._answer(approved=False, text=reason)
        match "" if reason else key:
            case "y" | "a" | "r":
                return self._answer(approved=True, scope=_SCOPES[key])
            case "o":
                self._one_by_one |= {self._approval.id, *(edit.id for edit in self._approval.following)}
                self._introduce([])
            case "e":
                self._editing, self._editor.text = True, self._approval.command
            case "s":
                self._client.send(BeStrict(run=self._pause.run))
            case "l":
                return "later"
            case "c":
                self._client.send(Cancel(run=self._pause.run))
                return "answered"
            case _ if reason and key != "y":
                self._editor.text = f"n {line}"
                self._screen.update([self._theme("warn", "Enter says no, with that as the reason. Ctrl-U clears it.")])
            case _:
                self._screen.update([self._theme("warn", f"Type one of {', '.join(self._keys())}, then Enter.")])
        return ""

    def _answer(self, approved: bool, text: str = "", scope: Scope = "once", command: str = "") -> Result:
        answer = AnswerApproval(approval=self._approval.id, approved=approved, text=text, scope=scope, command=command)
        together = [edit.id for edit in self._approval.following]
        if unchanged := self._client.send(answer.replace(together=together)).unchanged:
            self._screen.update([unchanged])
        return "answered"
