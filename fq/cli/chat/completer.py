"""Completing slash commands and @files."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document

from fq.cli.chat.slash import commands, descriptions
from fq.cli.completion import Choices, completions, values_of
from fq.cli.connect import connect
from fq.client import FqError
from fq.core.text import harmless
from fq.protocol.sessions import ListFiles
from fq.wording.mentions import best_matches, escaped, mention_at_end, unescaped


class ChatCompleter(Completer):
    """It lists the project's files once, so each prompt gets a new one."""

    def __init__(self, session: str) -> None:
        self._session = session

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        text = document.text_before_cursor
        *before, typed = text.removeprefix("/").replace("\n", " ").split(" ")
        if (mention := mention_at_end(text)) is not None:
            for path in self._paths_like(unescaped(mention)):
                yield Completion(escaped(path), -len(mention), harmless(path))
        elif text.startswith("/") and (not before or before[0] in commands.commands):
            names = [] if before else sorted(pair for pair in self._names if pair[0].startswith(typed))
            for value, about in completions(commands, list(filter(None, before)), typed) if before else names:
                yield Completion(value, -len(typed), display_meta=harmless(about))

    def _paths_like(self, typed: str) -> list[str]:
        """Those that begin with it come from the disk, so ignored files and ones outside the project complete too."""
        begun = [
            typed + found.text
            for found in PathCompleter(expanduser=True).get_completions(Document(typed), CompleteEvent())
        ]
        begun = [path + "/" * os.path.isdir(os.path.expanduser(path)) for path in begun]
        if not typed or typed.startswith(("/", "~")):
            return sorted(begun, key=lambda path: os.path.basename(path.rstrip("/")).startswith("."))
        matches = best_matches(typed, self._project_paths)
        listed = set(self._project_paths).intersection(begun)
        return list(dict.fromkeys([*(path for path in begun if path in listed), *matches, *begun]))

    @cached_property
    def _names(self) -> Choices:
        return [*dict([*values_of("prompts"), *descriptions()]).items()]

    @cached_property
    def _project_paths(self) -> list[str]:
        with suppress(FqError):
            return connect().send(ListFiles(session=self._session))
        return []
