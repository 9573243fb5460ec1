"""Completing `/NAME` and `@FILE` in the composer."""

import os
import time
from typing import NamedTuple

from starlette.responses import Response

from fq.protocol.sessions import ListFiles
from fq.protocol.settings import ListPrompts
from fq.web.screen import Visit, WebScreen
from fq.web.screens.chat import COMMANDS
from fq.wording.mentions import MOST_MATCHES, best_matches, escaped, mention_at_end, unescaped

# Listing a large project takes too long to be done at each key.
LISTING_SECONDS = 10
screen = WebScreen()
_listings: dict[str, tuple[float, list[str]]] = {}  # of the project that was last asked about


class Suggestion(NamedTuple):
    text: str  # replaces what was typed
    label: str
    about: str


@screen.get("/completions")
async def completions(visit: Visit) -> Response:
    """`text` is what stands before the cursor."""
    typed, found = visit["text"], []
    if (mention := mention_at_end(typed)) is not None:
        typed, found = f"@{mention}", await _files(visit, unescaped(mention))
    elif typed.startswith("/"):
        found = await _commands(visit, typed[1:])
    return visit.page("completions.html", typed=typed, suggestions=found[:MOST_MATCHES])


async def _commands(visit: Visit, typed: str) -> list[Suggestion]:
    saved = await visit.send(ListPrompts())
    known = {prompt.name: (f"/{prompt.name} {prompt.hint}", prompt.about) for prompt in saved}
    known |= {name: (f"/{name}", about) for name, about in COMMANDS.items()}
    names = sorted((name for name in known if typed in name), key=lambda name: (not name.startswith(typed), name))
    return [Suggestion(f"/{name} ", *known[name]) for name in names]


async def _files(visit: Visit, typed: str) -> list[Suggestion]:
    expiry, paths = _listings.get(visit["project"], (0, []))
    if expiry < time.monotonic():
        paths = await visit.send(ListFiles())
        _listings.clear()
        _listings[visit["project"]] = time.monotonic() + LISTING_SECONDS, paths
    return [_file(path) for path in best_matches(typed, paths) if path != typed or not path.endswith("/")]


def _file(path: str) -> Suggestion:
    """After a folder, the typing goes on."""
    folder, name = os.path.split(path.rstrip("/"))
    is_folder = path.endswith("/")
    return Suggestion(f"@{escaped(path)}{'' if is_folder else ' '}", name + "/" * is_folder, folder)
