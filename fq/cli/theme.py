"""The terminal's colours."""

import os

# Each role's number in the 256-colour palette, and the Pygments style for code.
THEMES = {
    "dark": ({"accent": 75, "good": 114, "warn": 221, "bad": 203, "dim": 245}, "ansi_dark"),
    "light": ({"accent": 25, "good": 28, "warn": 130, "bad": 160, "dim": 242}, "ansi_light"),
    "warm": ({"accent": 215, "good": 149, "warn": 222, "bad": 167, "dim": 138}, "gruvbox-dark"),
    "midnight": ({"accent": 141, "good": 79, "warn": 180, "bad": 211, "dim": 103}, "dracula"),
}


class Theme:
    def __init__(self, name: str = "") -> None:
        """With no name, nothing is styled."""
        self.name = "" if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" else name
        self.colours, self.code_style = THEMES.get(self.name, ({}, "ansi_dark"))

    def __call__(self, role: str, text: str) -> str:
        if not self.name or not text:
            return text
        return f"\x1b[{1 if role == 'bold' else f'38;5;{self.colours[role]}'}m{text}\x1b[0m"

    def diff(self, text: str) -> list[str]:
        roles = {"+": "good", "-": "bad", "@": "accent"}
        return [
            self("bold", line) if line.startswith(("+++ ", "--- ")) else self(roles.get(line[:1], "dim"), line)
            for line in text.rstrip("\n").split("\n")
        ]
