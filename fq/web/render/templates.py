"""The templates, and the words and figures that they can use."""

import json
import os
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from fq.core.text import harmless, one_line
from fq.web.render import markup
from fq.wording import figures
from fq.wording.calls import about_call
from fq.wording.next_turn import POLICIES


def render(template: str, /, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)


def macro(template: str, name: str, /, *args: object) -> str:
    return str(getattr(_TEMPLATES.get_template(template).module, name)(*args))


def address(path: str, /, **query: object) -> str:
    given = {name: value for name, value in query.items() if value}
    return f"{path}?{urlencode(given, errors='replace')}" if given else path


def _shown(value: object) -> object:
    """Control characters and marks that reverse a line are made visible everywhere, as in the terminal."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return harmless(value).encode(errors="replace").decode()
    return "" if value is None else value


def _ago(moment: float) -> str:
    short = figures.ago(moment)
    return "just now" if short.endswith("s") else f"{short} ago"


_TEMPLATES = Environment(
    loader=PackageLoader("fq.web"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_shown,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"address": address, "zip": zip, "POLICIES": POLICIES}
_TEMPLATES.filters |= {
    "markdown": markup.markdown,
    "sections": markup.sections,
    "highlighted": markup.highlighted,
    "diff_rows": markup.diff_rows,
    "diff_size": markup.diff_size,
    "about_call": about_call,
    "one_line": one_line,
    "ago": _ago,
    "duration": figures.duration,
    "tokens": figures.tokens,
    "size": figures.size,
    "dollars": figures.dollars,
    "folder_name": lambda path: os.path.basename(path) or path,
    "as_json": lambda value: json.dumps(value, indent=2, ensure_ascii=False),
}
