"""Reading prompts and slash commands until the user leaves."""

import gc
import os
import sys
from contextlib import suppress

from prompt_toolkit import PromptSession
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from fq.cli.chat import slash
from fq.cli.chat.completer import ChatCompleter
from fq.cli.chat.look import colour_depth, style_of
from fq.cli.clipboard import save_image
from fq.cli.commands.shared import ChatState
from fq.cli.connect import connect
from fq.cli.output import complain
from fq.cli.terminal.view import current_theme
from fq.core.errors import FqError, UsageError
from fq.core.paths import state_dir
from fq.core.text import harmless
from fq.protocol.service import WarmUp
from fq.protocol.sessions import ListSessions
from fq.protocol.settings import CheckSettings, GetModel, GetSetting
from fq.protocol.wire import new_id


def start(session: str | None, last_session: bool, flags: dict[str, str | None]) -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UsageError("fq chat needs a terminal. In a pipe or a script, use `fq ask`.")
    gc.enable()
    client = connect().using(**flags)
    client.send(WarmUp())
    client.send(CheckSettings())
    if not session and (last_session or client.send(GetSetting(name="chat_start")) == "last"):
        session = client.send(ListSessions(limit=1)).last
    chat = ChatState(session or new_id(), flags)
    greeting = f"Going on with session {session}. " if session else ""
    print(current_theme()("dim", harmless(f"{greeting}/help lists the commands. Ctrl-D leaves.")))
    with suppress(EOFError):
        _converse(chat)


def _converse(chat: ChatState) -> None:
    reader: PromptSession[str] = PromptSession(
        history=_History(os.path.join(state_dir(os.environ), "chat-history"), chat),
        completer=ChatCompleter(),
        complete_in_thread=True,
        key_bindings=_keys(),
        prompt_continuation="  ",
        reserve_space_for_menu=6,
        color_depth=colour_depth(),
    )
    while True:
        try:
            draft, chat.draft = chat.draft, ""
            print()
            line = reader.prompt(_prompt(chat), default=draft, style=style_of(current_theme())).strip()
            if slash.is_command(line):
                slash.run(chat, line)
            elif line:
                slash.send(chat, line)
        except KeyboardInterrupt:
            continue
        except FqError as error:
            complain(error)


def _prompt(chat: ChatState) -> StyleAndTextTuples:
    client, mode, model = chat.client, "auto", "no model"
    with suppress(FqError):
        mode = client.send(GetSetting(name="default_mode"))
        model = client.send(GetModel()).partition(":")[2]
    return [
        ("class:accent", f"fq:{harmless(mode)}"),
        ("class:dim", f"({harmless(model)})"),
        ("class:accent", "> "),
    ]


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("escape", "enter")
    def new_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    @keys.add("enter")
    def send_or_continue(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.document.text_before_cursor.endswith("\\"):
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        elif buffer.complete_state and buffer.complete_state.current_completion and not buffer.text.startswith("/"):
            buffer.complete_state = None
        else:
            buffer.validate_and_handle()

    @keys.add("c-v")
    def paste_image(event: KeyPressEvent) -> None:
        try:
            event.current_buffer.insert_text(f"@'{save_image()}' ")
        except FqError:
            event.app.output.bell()

    return keys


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
        self.filename = os.path.join(self._folder, os.path.basename(self._chat.session))
        with suppress(OSError):
            os.close(os.open(self.filename, os.O_CREAT, 0o600))
            super().store_string(string)
