"""Fitting an HTML table to Markdown's, which has one line for each row and no merged cells."""

from copy import deepcopy

from lxml.html import Element, HtmlElement

MAX_SPAN = 100


def simplify_table(table: HtmlElement) -> None:
    rows = table.xpath("tr | */tr")
    if _is_layout(table, rows):
        for part in (table, *rows, *(cell for row in rows for cell in row.iterchildren("td", "th"))):
            part.tag = "div"
    else:
        _unmerge(rows)


def _is_layout(table: HtmlElement, rows: list[HtmlElement]) -> bool:
    """Whether it only arranges blocks on the page, as old sites and code listings do."""
    if table.get("role") == "presentation" or all(len(row) < 2 for row in rows):
        return True
    has_header = bool(table.xpath("tr/th | */tr/th"))
    return not has_header and next(table.iterdescendants("table", "pre", "h1", "h2", "h3"), None) is not None


def _unmerge(rows: list[HtmlElement]) -> None:
    """Repeat a merged cell in each row that it covers, so that no value moves to another column."""
    from_above: dict[tuple[int, int], HtmlElement] = {}  # by row and column
    for number, row in enumerate(rows):
        cells: list[HtmlElement] = []
        for cell in [*row.iterchildren("td", "th"), None]:
            while (number, len(cells)) in from_above:
                cells.append(deepcopy(from_above.pop((number, len(cells)))))
            if cell is not None:
                height, width = _take_span(cell, "rowspan"), _take_span(cell, "colspan")
                for part in (cell, *(Element(cell.tag) for _ in range(width - 1))):
                    from_above |= {(number + down, len(cells)): part for down in range(1, height)}
                    cells.append(part)
        row[:] = cells


def _take_span(cell: HtmlElement, name: str) -> int:
    value = cell.attrib.pop(name, "").strip()
    return min(int(value[:9]), MAX_SPAN) if value.isdecimal() else 1
