"""Completing slash commands and @files."""

import os
from collections.abc import Iterator

from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document

from fq.cli.chat.slash import commands
from fq.cli.completion import completions


class ChatCompleter(Completer):
    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        text = document.text_before_cursor
        *before, typed = text.removeprefix("/").replace("\n", " ").split(" ")
        if typed.startswith("@"):
            for found in PathCompleter(expanduser=True).get_completions(Document(typed[1:]), complete_event):
                is_folder = os.path.isdir(os.path.expanduser(typed[1:] + found.text))
                yield Completion(found.text.replace(" ", "\\ ") + "/" * is_folder, 0, found.display)
        elif text.startswith("/") and (not before or before[0] in commands.commands):
            for value, about in completions(commands, list(filter(None, before)), typed):
                yield Completion(value, -len(typed), display_meta=about)
