"""Asking for an approval on the terminal. Every answer ends with Enter, so no stray key approves anything."""

from typing import Literal

from fq.cli.lines import approval_lines
from fq.cli.terminal.keyboard import Keyboard
from fq.cli.terminal.screen import Screen, cells, last_cells, wrapped
from fq.cli.theme import Theme
from fq.client import Client
from fq.core.text import harmless, one_line
from fq.protocol.events import Scope
from fq.protocol.runs import AnswerApproval, BeStrict, Cancel, Paused

Result = Literal["", "answered", "later"]
_SCOPES: dict[str, Scope] = {"y": "once", "a": "always", "r": "run"}


class Question:
    def __init__(self, client: Client, pause: Paused, keyboard: Keyboard, theme: Theme) -> None:
        assert pause.approval
        self.pause, self.approval = pause, pause.approval
        self._client, self._keyboard, self._theme = client, keyboard, theme
        self._screen = Screen(keyboard.fileno())
        self._set_aside = keyboard.typed, keyboard.reading
        self._is_question = self.approval.kind == "question"
        self._prompt = "Reply: " if self._is_question else "Allow? [y/N] "
        # What was typed before the question was there is no answer to it.
        keyboard.typed = ""
        keyboard.set_reading(True)
        keyboard.discard_pending()
        lines = ["The session's earlier run waits, and your prompt is queued behind it."] if pause.earlier else []
        lines += [*approval_lines(self.approval, theme), *self._key_lines()]
        self._screen.update(["", *(wrapped(line, self._screen.size()[0]) for line in lines)])
        if not self._screen.redraws:
            self._screen.write(self._prompt)
        self.show()

    def show(self) -> None:
        room = self._screen.size()[0] - len(self._prompt) - 1
        self._screen.update(live=[self._theme("bold", self._prompt) + last_cells(self._keyboard.typed, room)])

    def hide(self) -> None:
        self._screen.update()

    def close(self, why: str = "") -> None:
        self._screen.update([self._theme("dim", why)] if why else [])
        self._keyboard.typed, reading = self._set_aside
        self._keyboard.set_reading(reading)

    def take(self, lines: list[str] | None) -> Result:
        """Act on what was typed. Ctrl-D, which is None, leaves the question for later."""
        if lines is None:
            return "later"
        result: Result = ""
        if lines:
            self._screen.update([self._theme("dim", self._prompt + lines[0])])
            result = self._reply(lines[0].strip()) if self._is_question else self._choose(lines[0].strip())
        if not result:
            self.show()
        return result

    def _keys(self) -> dict[str, str]:
        approval, keys = self.approval, {"y": "yes", "n": "no [reason]"}
        if approval.command:
            keys["e"] = "edit"
        if approval.always:
            keys["a"] = f"always {harmless(one_line(', '.join(approval.always), 200))}"
        if approval.kind == "tool":
            keys |= {"s": "strict"} if approval.risk == "high" else {"r": "all this run", "s": "strict"}
        return {**keys, "l": "later", "c": "cancel run"}

    def _key_lines(self) -> list[str]:
        if self._is_question:
            return [self._theme("dim", "  Type a reply or a number. Enter: skip. Ctrl-D: later.")]
        lines, width = [""], self._screen.size()[0]
        for key, meaning in self._keys().items():
            item = f"  {self._theme('accent', key)} {self._theme('dim', meaning)}"
            if lines[-1] and cells(lines[-1] + item) >= width:
                lines.append("")
            lines[-1] += item
        return lines

    def _reply(self, line: str) -> Result:
        options = dict(enumerate(self.approval.options, 1))
        return self._answer(approved=bool(line), text=options.get(int(line), line) if line.isdecimal() else line)

    def _choose(self, line: str) -> Result:
        word, _, reason = line.partition(" ")
        word = word.lower().rstrip(",:.") or "n"
        key = next((key for key, meaning in self._keys().items() if word in (key, meaning.split()[0])), "")
        if key == "n":
            return self._answer(approved=False, text=reason.strip())
        match "" if reason else key:
            case "y" | "a" | "r":
                return self._answer(approved=True, scope=_SCOPES[key])
            case "e":
                return self._answer(approved=True, command=command) if (command := self._edit()) else ""
            case "s":
                self._client.send(BeStrict(run=self.pause.run))
            case "l":
                return "later"
            case "c":
                self._client.send(Cancel(run=self.pause.run))
                return "answered"
            case _:
                self._screen.update([self._theme("warn", f"Type one of {', '.join(self._keys())}, then Enter.")])
        return ""

    def _answer(self, approved: bool, text: str = "", scope: Scope = "once", command: str = "") -> Result:
        answer = AnswerApproval(approval=self.approval.id, approved=approved, text=text, scope=scope, command=command)
        if unchanged := self._client.send(answer).unchanged:
            self._screen.update([unchanged])
        return "answered"

    def _edit(self) -> str:
        from prompt_toolkit import PromptSession
        from prompt_toolkit.input import create_input
        from prompt_toolkit.output import create_output

        with open("/dev/tty") as keys, open("/dev/tty", "w") as shown:
            session: PromptSession[str] = PromptSession(input=create_input(keys), output=create_output(shown))
            try:
                return session.prompt("Run: ", default=self.approval.command).strip()
            except (KeyboardInterrupt, EOFError):
                return ""
