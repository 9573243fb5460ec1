"""The project's file names, for completing a mention."""

import os
from itertools import islice
from pathlib import Path

from fq.protocol.sessions import ListFiles
from fq.service import worktree_sessions
from fq.service.connection import Connection
from fq.workspace.files.ignoring import user_ignore_file, walk

MOST_FILES = 100_000


def list_files(connection: Connection, request: ListFiles) -> list[str]:
    worktree_sessions.follow(connection, request.session)
    caller = connection.caller
    found = [
        path
        for path in islice(walk(Path(caller.workspace), user_ignore_file(caller.env)), MOST_FILES)
        if path.isprintable()
    ]
    folders = {os.path.dirname(path) for path in found}
    folders |= {str(parent) for folder in folders for parent in Path(folder).parents}
    # Each folder's place is worked out once, since that is slow.
    places = {folder: os.path.relpath(os.path.join(caller.workspace, folder), caller.cwd) + "/" for folder in folders}
    files = (places[folder].removeprefix("./") + name for folder, name in map(os.path.split, found))
    return sorted({*files, *places.values()} - {"./"})
