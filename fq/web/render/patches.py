"""What a page must be sent to catch up with a run."""

from collections.abc import Iterator

from fq.web.render import markup
from fq.web.render.templates import macro
from fq.web.render.turns import Block, TurnView

# The id of an element, and HTML that replaces the element with its own id or else is added to that one.
Part = tuple[str, str]


class Patcher:
    def __init__(self, view: TurnView) -> None:
        self.view = view
        self._settled: dict[str, tuple[int, int]] = {}  # by block: the sections and characters that were sent for good

    def parts_after(self, seq: int | None) -> list[Part]:
        """With no `seq`, the page does not have the run yet."""
        view, run = self.view, self.view.run.id
        if seq is None:
            return [("turns", macro("turn.html", "turn", view))]
        parts = [part for block in view.blocks.items if block.seq > seq for part in self._parts_of(block)]
        return [*parts, (f"turn-{run}", macro("turn.html", "status_line", view))]

    def _parts_of(self, block: Block) -> Iterator[Part]:
        """Of a long reply only the end is sent again, so that a word costs the same however many came before."""
        count, chars = self._settled.pop(block.id, (0, 0))
        in_sections = block.kind == "text" and not markup.has_link_definition(block.text)
        growing = markup.sections(block.text[chars:]) if in_sections else []
        if growing:
            self._settled[block.id] = count + len(growing) - 1, len(block.text) - len(growing[-1])
        if growing and count:
            for number, text in enumerate(growing, count):
                yield block.id, macro("turn.html", "section", block.id, number, text)
        else:
            yield f"blocks-{self.view.run.id}", macro("turn.html", "block", self.view, block)
