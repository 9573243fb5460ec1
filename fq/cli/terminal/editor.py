"""A line editor that shares the screen with a run: prompt_toolkit's buffer and keys, drawn by `Screen`."""

from prompt_toolkit import Application
from prompt_toolkit.application.current import set_app
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import CompleteEvent, Completer
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition
from prompt_toolkit.input import DummyInput
from prompt_toolkit.input.vt100_parser import Vt100Parser
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import BufferControl, Layout, Window
from prompt_toolkit.output import DummyOutput

from fq.cli.terminal.screen import CURSOR, cells
from fq.core.text import harmless

ROWS = 8


def add_line_keys(keys: KeyBindings, buffer: Buffer) -> None:
    """Alt-Enter, or a backslash and Enter, adds a line. Call it after binding Enter."""

    @keys.add("escape", "enter")
    @keys.add("enter", filter=Condition(lambda: buffer.document.text_before_cursor.endswith("\\")))
    def new_line(event: KeyPressEvent) -> None:
        if len(event.key_sequence) == 1:
            buffer.delete_before_cursor()
        buffer.insert_text("\n")


class LineEditor:
    def __init__(self, completer: Completer | None = None) -> None:
        self._buffer, self._completer = Buffer(), completer
        self._entered: list[str | None] = []
        layout = Layout(Window(BufferControl(self._buffer)))
        self._app: Application[None] = Application(
            layout, key_bindings=self._keys(), input=DummyInput(), output=DummyOutput()
        )
        self._app.timeoutlen = None  # type: ignore[assignment]  # its timer would need an event loop
        self._parser = Vt100Parser(self._app.key_processor.feed)

    @property
    def text(self) -> str:
        return self._buffer.text

    @text.setter
    def text(self, text: str) -> None:
        self._buffer.reset(Document(text))

    def feed(self, keys: str) -> list[str | None]:
        """The lines that these keys complete. None stands for Ctrl-D on an empty line."""
        with set_app(self._app):
            self._parser.feed(keys)
            self._app.key_processor.process_keys()
        entered, self._entered = self._entered, []
        return entered

    def rows(self, prompt: str, width: int) -> list[str]:
        """Those around the cursor, which is marked."""
        document, indent = self._buffer.document, cells(prompt)
        reach = ROWS * width
        text = harmless(document.text_before_cursor[-reach:]) + CURSOR + harmless(document.text_after_cursor[:reach])
        rows, used = [""], 0
        for character in text.replace("\t", "    "):
            if character == "\n" or used + cells(character) >= width - indent:
                rows, used = [*rows, ""], 0
            if character != "\n":
                rows[-1] += character
                used += cells(character)
        first = max(0, next(number for number, row in enumerate(rows) if CURSOR in row) - ROWS + 1)
        return [(" " * indent if number else prompt) + row for number, row in enumerate(rows[first : first + ROWS])]

    def _keys(self) -> KeyBindings:
        keys, buffer = KeyBindings(), self._buffer

        @keys.add("enter")
        @keys.add("c-o")
        def enter(event: KeyPressEvent) -> None:
            self._entered.append(buffer.text)
            buffer.reset()

        @keys.add("tab")
        def complete(event: KeyPressEvent) -> None:
            asked = CompleteEvent(completion_requested=True)
            if self._completer and (best := next(iter(self._completer.get_completions(buffer.document, asked)), None)):
                buffer.apply_completion(best)

        keys.add("c-d", filter=Condition(lambda: not buffer.text))(lambda event: self._entered.append(None))
        add_line_keys(keys, buffer)
        return keys
