"""A page's HTML as Markdown, without its scripts and menus."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin

from lxml import etree, html
from lxml.html import HtmlElement
from markdownify import MarkdownConverter

from fq.workspace.web.html_tables import simplify_table

MAX_STUB_CHARS = 500  # a page with more is read, even if it then refreshes to another
_NOT_CONTENT = etree.XPath(
    "//title | //script | //style | //template | //svg | //select | //nav | //*[@role='navigation']"
    " | //*[@aria-hidden='true'][contains(@class, 'katex')]"  # a formula's second, drawn copy
    " | //*[contains(@class, 'lineno')][self::td or ancestor::pre]"
)
_LANGUAGE = re.compile(r"\b(?:language|lang|highlight-source|highlight)-([\w+#]+)")
_REFRESH = re.compile(r"\s*[0-5]\s*[;,]\s*(?:url\s*=\s*)?['\"]?([^'\"]+)", re.IGNORECASE)
# lxml refuses to edit a text that holds one of these, written out or as a reference.
_CONTROLS = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#0*(?:[1-8]|1[124-9]|2\d|3[01]);|&#x0*(?:[1-8bcef]|1[\da-f]|fff[ef]);",
    re.IGNORECASE,
)
# Stands at the place that a URL's fragment names, while the page is converted.
_ANCHOR = "\ufdd0"


@dataclass(frozen=True)
class Article:
    text: str
    anchor: int = 0  # where the fragment is in `text`
    moved_to: str = ""  # the page is only a redirect to this URL


class _Converter(MarkdownConverter):
    def convert_pre(self, el: Any, text: str, parent_tags: set[str]) -> str:
        if parent_tags & {"td", "th"}:
            return f" `{' '.join(text.split())}` "
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
        return f"\n\n{fence}{el.get('lang', '')}\n{code}\n{fence}\n\n" if (code := text.strip("\n")) else ""

    def convert_td(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return " " + " ".join(text.split()).replace("|", "\\|") + " |"

    convert_th = convert_td


def to_markdown(source: str, url: str, fragment: str = "") -> Article:
    source = _CONTROLS.sub("", source)
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    page = html.document_fromstring(b"<html>" + source.encode(errors="replace"), parser)
    title = " ".join(page.findtext(".//title", "").split())
    for base in page.xpath("(//base/@href)[1]"):
        url = _absolute(url, base) or url
    for element in _NOT_CONTENT(page):
        if element is not page:
            element.drop_tree()
    mains = page.xpath("//main | //*[@role='main'][not(.//main or ancestor::main)]")
    body = mains[0] if len(mains) == 1 and mains[0].text_content().strip() else page
    _mark_anchor(body, fragment)
    _simplify(body, url)
    # Escapes would spoil names such as __init__ for a model that copies them.
    converter = _Converter(
        heading_style="ATX", bullets="-", escape_underscores=False, escape_asterisks=False, bs4_options="lxml"
    )
    text = converter.convert(html.tostring(body, encoding="unicode", with_tail=False)).strip()
    if len(text) < MAX_STUB_CHARS and (target := _refresh_target(page, url)):
        return Article("", moved_to=target)
    if title and text and not re.search(r"^# ", text[:2000], re.MULTILINE):
        text = f"# {title}\n\n{text}"
    anchor = text.rfind("\n", 0, max(text.find(_ANCHOR), 0)) + 1
    return Article(text.replace(_ANCHOR, ""), anchor)


def _refresh_target(page: HtmlElement, url: str) -> str:
    orders = page.xpath("//meta[not(ancestor::noscript)][translate(@http-equiv, 'REFSH', 'refsh')='refresh']/@content")
    target = _absolute(url, found[1].strip()) if orders and (found := _REFRESH.match(orders[0])) else ""
    return target if target.startswith(("http://", "https://")) and target != url else ""


def _mark_anchor(body: HtmlElement, fragment: str) -> None:
    if not (fragment and (named := body.xpath(".//*[@id=$name or @name=$name]", name=fragment))):
        return
    for text in named[0].xpath("(descendant::text() | following::text())[normalize-space()][1]"):
        setattr(text.getparent(), "text" if text.is_text else "tail", _ANCHOR + text.lstrip())


def _simplify(body: HtmlElement, url: str) -> None:
    """Rewrite what the converter would garble. It is slow, so it is also left as few elements as can be."""
    for formula in list(body.iter("math")):
        tex = formula.get("alttext") or formula.findtext(".//annotation")
        _set_text(formula, f"${tex}$" if tex else formula.text_content())
    for block in list(body.iter("pre")):
        _simplify_code(block)
    for power in body.iter("sup"):
        power.text = f"^{power.text or ''}"
    for frame in list(body.iter("frame", "iframe")):
        frame.tag, frame.text = "a", f"Embedded page {frame.get('title', '')}".strip() if frame.get("src") else ""
        frame.set("href", frame.get("src", ""))
    for element in list(body.iter("a", "img")):
        _simplify_link(element, url)
    for table in reversed(list(body.iter("table"))):
        simplify_table(table)
    for summary in body.iter("summary"):
        summary.tag = "p"
    etree.strip_tags(body, "span", "font")


def _simplify_code(block: HtmlElement) -> None:
    holders = (*block.iterchildren("code"), block, *list(block.iterancestors())[:2])
    names = (
        holder.get("data-language") or "".join(_LANGUAGE.findall(holder.get("class", ""))[:1]) for holder in holders
    )
    language = next(filter(None, names), "")
    # Highlighters end a line with <br>, or put each in a <div>.
    for line in (*block.iter("br"), *block.iter("div")):
        is_line = line.tag == "br" or line.find(".//div") is None
        if is_line and not (
            line.text_content().endswith("\n") or (line.tag == "div" and (line.tail or "")[:1] == "\n")
        ):
            line.tail = f"\n{line.tail or ''}"
    _set_text(block, block.text_content())
    block.set("lang", language)


def _simplify_link(element: HtmlElement, url: str) -> None:
    attribute = "href" if element.tag == "a" else "src"
    target = element.attrib.pop(attribute, "").strip()
    if target.startswith("#") and element.text_content().strip() in ("#", "¶", "§", "\u200b"):  # a heading's own link
        element.drop_tree()
    elif target and not target.startswith(("data:", "javascript:", "#")):
        element.set(attribute, _absolute(url, target))


def _set_text(element: HtmlElement, text: str) -> None:
    element.clear(keep_tail=True)
    element.text = text


def _absolute(url: str, target: str) -> str:
    with suppress(ValueError):
        return urljoin(url, target)
    return ""
