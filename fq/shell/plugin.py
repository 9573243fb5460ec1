"""The plugin as one text, for `eval`."""

import os
import shlex


def plugin_text(command: list[str]) -> str:
    folder, parts = os.path.join(os.path.dirname(__file__), "parts"), []
    for name in sorted(os.listdir(folder)):
        with open(os.path.join(folder, name), encoding="utf-8") as file:
            parts.append(file.read())
    # The inner eval reads the parts only after the user's aliases and options have been set aside.
    quoted = "".join(parts).replace("'", "'\\''")
    return (
        f"() {{\n  builtin emulate -L zsh -o no_aliases\n  builtin eval '{quoted}'\n}}\n"
        f"_fq_setup {shlex.join(command)}\n"
    )
