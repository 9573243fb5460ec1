"""A page's HTML as Markdown, without its scripts and menus."""

import re
from contextlib import suppress
from urllib.parse import urljoin

from bs4 import BeautifulSoup
from markdownify import MarkdownConverter

_NOT_CONTENT = "title, script, style, template, svg, nav, [role=navigation]"


def to_markdown(html: bytes, charset: str | None, url: str) -> str:
    page = BeautifulSoup(html, "lxml", from_encoding=charset)
    title = page.title.get_text(" ", strip=True) if page.title else ""
    for element in page.select(_NOT_CONTENT):
        element.extract()
    for element in page.find_all(["a", "img"]):
        attribute = "href" if element.name == "a" else "src"
        target = str(element.attrs.pop(attribute, ""))
        if target.startswith("#") and element.get_text(strip=True) in ("#", "¶", "§"):  # a heading's own link
            element.extract()
        elif target and not target.startswith(("data:", "javascript:", "#")):
            with suppress(ValueError):
                element[attribute] = urljoin(url, target)
    mains = page.select("main, [role=main]")
    body = mains[0] if len(mains) == 1 and mains[0].get_text(strip=True) else page
    # Escapes would spoil names such as __init__ for a model that copies them.
    converter = MarkdownConverter(heading_style="ATX", bullets="-", escape_underscores=False, escape_asterisks=False)
    text = re.sub(r"\n{4,}", "\n\n", converter.convert_soup(body)).strip()
    return f"# {title}\n\n{text}" if title and text and not text.startswith("# ") else text
