"""A searchable list, drawn below the prompt."""

from collections.abc import Callable

from prompt_toolkit import ANSI, Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import BufferControl, FormattedTextControl, HSplit, Layout, Window
from prompt_toolkit.layout.processors import BeforeInput

from fq.cli.terminal.keyboard import ESCAPE_SECONDS
from fq.cli.terminal.style import colour_depth, style_of
from fq.cli.terminal.view import current_theme
from fq.core.text import harmless, one_line

ROWS = 10


class Picker:
    def __init__(
        self,
        title: str,
        choices: list[tuple[str, str]],
        preview: Callable[[str], str] | None = None,
        *,
        values: bool = True,
    ) -> None:
        """Each choice is a value and what it is. Without `values`, only the latter is shown."""
        self._values = values
        self._title, self._choices, self._preview = title, choices, preview
        self._matches, self._at = choices, 0
        self._theme = current_theme()

    def at(self, value: str) -> "Picker":
        """Start on the present choice."""
        self._at = next((index for index, choice in enumerate(self._choices) if choice[0] == value), 0)
        return self

    def pick(self) -> str:
        """Empty if the user backs out."""
        search = BufferControl(Buffer(on_text_changed=self._filter), [BeforeInput(f"{self._title}: ", "class:accent")])
        rows = Window(FormattedTextControl(lambda: ANSI(self._rows())), dont_extend_height=True)
        application: Application[str] = Application(
            Layout(HSplit([Window(search, height=1), rows])),
            style=style_of(self._theme),
            key_bindings=self._keys(),
            color_depth=colour_depth(),
            erase_when_done=True,
        )
        application.ttimeoutlen = ESCAPE_SECONDS
        return application.run()

    def _filter(self, search: Buffer) -> None:
        words = search.text.lower().split()
        found = [choice for choice in self._choices if all(word in " ".join(choice).lower() for word in words)]
        self._matches = sorted(found, key=lambda choice: not choice[0].lower().startswith(tuple(words)))
        self._at = 0

    def _rows(self) -> str:
        first = max(0, self._at - ROWS + 1)
        shown, theme = self._matches[first : first + ROWS], self._theme
        width = max((len(value) for value, _ in shown), default=0)
        lines = []
        for index, (value, about) in enumerate(shown, first):
            name, about = (value.ljust(width), about) if self._values else (about, "")
            name = harmless(name)
            lines.append(
                (theme("accent", f"▸ {name}") if index == self._at else f"  {name}")
                + theme("dim", f"  {harmless(one_line(about, 100))}")
            )
        if self._preview and shown:
            lines += ["", self._preview(self._matches[self._at][0])]
        return "\n".join(lines) or theme("dim", "  Nothing matches.")

    def _keys(self) -> KeyBindings:
        keys = KeyBindings()
        for key, step in {"up": -1, "c-p": -1, "down": 1, "c-n": 1, "tab": 1}.items():

            @keys.add(key)
            def move(event: KeyPressEvent, step: int = step) -> None:
                self._at = (self._at + step) % max(1, len(self._matches))

        keys.add("enter")(lambda event: event.app.exit(self._matches[self._at][0] if self._matches else ""))
        for key in ("escape", "c-c", "c-d"):
            keys.add(key, eager=True)(lambda event: event.app.exit(""))
        return keys
