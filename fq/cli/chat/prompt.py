"""The prompt: where the chat stands, its keys and its history."""

import os
from contextlib import suppress

from prompt_toolkit import PromptSession
from prompt_toolkit.filters import Condition, has_completions
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from fq.cli.chat.completer import ChatCompleter
from fq.cli.clipboard import save_image
from fq.cli.commands.shared import ChatState
from fq.cli.terminal.editor import add_line_keys
from fq.cli.terminal.style import colour_depth, style_of
from fq.cli.theme import Theme
from fq.core.errors import FqError
from fq.core.paths import state_dir
from fq.core.text import harmless
from fq.wording.next_turn import status_line

_PLAN_OFFER = "Carry out this plan? y does it in code mode. Anything else goes on planning."


class PromptReader:
    def __init__(self, chat: ChatState) -> None:
        self._chat, keys = chat, KeyBindings()
        self._session: PromptSession[str] = PromptSession(
            self._message,
            history=_History(os.path.join(state_dir(os.environ), "chat-history"), chat),
            complete_in_thread=True,
            key_bindings=keys,
            prompt_continuation="  ",
            reserve_space_for_menu=6,
            color_depth=colour_depth(),
        )
        self._bind(keys)

    def read(self) -> str:
        chat = self._chat
        self._next_turn, self._cwd = chat.next_turn(), chat.client.context.cwd
        draft, chat.draft, self._hint = chat.draft, "", ""
        print()
        return self._session.prompt(
            default=draft, completer=ChatCompleter(chat.session), style=style_of(Theme(self._next_turn.theme))
        )

    def _message(self) -> StyleAndTextTuples:
        """Only its last line stays in the scrollback."""
        next_turn, app = self._next_turn, self._session.app
        line = status_line(next_turn, self._cwd, app.output.get_size().columns, mode=False)
        above: StyleAndTextTuples = [
            ("class:dim", self._hint),
            ("class:warn" if next_turn.policy == "auto" else "class:dim", harmless(line) + "\n"),
        ]
        return [
            *([("class:accent", f"{_PLAN_OFFER}\n")] if self._chat.offers_plan else []),
            *([] if app.is_done else above),
            ("class:accent", f"fq:{harmless(next_turn.mode)}"),
            ("class:dim", f"({harmless(next_turn.model.partition(':')[2]) or 'no model'})"),
            ("class:accent", "> "),
        ]

    def _bind(self, keys: KeyBindings) -> None:
        buffer = self._session.default_buffer

        @keys.add("enter")
        def send_or_choose(event: KeyPressEvent) -> None:
            if buffer.complete_state and buffer.complete_state.current_completion and not buffer.text.startswith("/"):
                buffer.complete_state = None
            else:
                buffer.validate_and_handle()

        @keys.add("s-tab", filter=~has_completions)
        def next_policy(event: KeyPressEvent) -> None:
            self._chat.next_policy()
            self._next_turn = self._chat.next_turn()

        @keys.add("c-c", filter=Condition(lambda: not buffer.text))
        def say_how_to_leave(event: KeyPressEvent) -> None:
            self._hint, self._chat.offers_plan = "Ctrl-D leaves.\n", False

        @keys.add("c-v")
        def paste_image(event: KeyPressEvent) -> None:
            try:
                buffer.insert_text(f"@'{save_image()}' ")
            except FqError:
                event.app.output.bell()

        add_line_keys(keys, buffer)


class _History(FileHistory):
    """A folder with a file for each session, so that deleting a session deletes what was typed in it."""

    RECENT_SESSIONS = 50

    def __init__(self, folder: str, chat: ChatState) -> None:
        super().__init__("")
        self._folder, self._chat = folder, chat
        os.makedirs(folder, mode=0o700, exist_ok=True)

    def load_history_strings(self) -> list[str]:
        files = sorted(os.scandir(self._folder), key=lambda entry: -entry.stat().st_mtime)[: self.RECENT_SESSIONS]
        return [line for file in files for line in FileHistory(file.path).load_history_strings()]

    def store_string(self, string: str) -> None:
        if self._chat.ephemeral:
            return
        self.filename = os.path.join(self._folder, os.path.basename(self._chat.session))
        with suppress(OSError):
            os.close(os.open(self.filename, os.O_CREAT, 0o600))
            super().store_string(string)
