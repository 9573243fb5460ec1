"""The theme, as prompt_toolkit wants it."""

import os

from prompt_toolkit.output import ColorDepth
from prompt_toolkit.styles import Style

from fq.cli.theme import Theme

_CUBE = (0, 95, 135, 175, 215, 255)


def colour_depth() -> ColorDepth:
    return ColorDepth.DEPTH_1_BIT if os.environ.get("NO_COLOR") else ColorDepth.DEPTH_8_BIT


def style_of(theme: Theme) -> Style:
    colours = {role: _hex(number) for role, number in theme.colours.items()}
    accent, dim = colours.get("accent", ""), colours.get("dim", "")
    return Style.from_dict(
        {
            **colours,
            "completion-menu": "bg:default fg:default",
            "completion-menu.completion.current": f"noreverse bold bg:default {accent}",
            "completion-menu.meta.completion": f"bg:default {dim}",
            "completion-menu.meta.completion.current": f"noreverse bg:default {accent}",
            "scrollbar.background": "bg:default",
            "scrollbar.button": f"bg:{dim or 'default'}",
        }
    )


def _hex(number: int) -> str:
    """A colour of the 256-colour palette: a cube from 16, and greys from 232."""
    cube = [_CUBE[(number - 16) // step % 6] for step in (36, 6, 1)]
    return "#" + bytes([8 + 10 * (number - 232)] * 3 if number >= 232 else cube).hex()
