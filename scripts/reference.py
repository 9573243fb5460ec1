"""Writes the parts of the docs that come from the code. With --check, it fails if one is stale."""

import json
import re
import sys
from pathlib import Path

import click

from fq.cli.chat.slash import descriptions
from fq.cli.main import fq
from fq.core.settings import Settings
from fq.graphs.agent import compile_mode
from fq.graphs.analysis import compile_analysis
from fq.graphs.mode_files import built_in_modes
from fq.models.providers import PROVIDERS
from fq.tools.registry import built_in

DOCS = Path(__file__).parents[1] / "docs"
GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def table(*rows):
    lines = [f"| {' | '.join(cell.replace('|', chr(92) + '|') for cell in row)} |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


def described(command, context):
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            inner = command.get_command(context, name)
            yield from described(inner, click.Context(inner, context, name))
        return
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)[1:]])
    paragraphs = [" ".join(part.split()) for part in command.help.split("\n\n") if "\b" not in part]
    options = [
        parameter.get_help_record(context) for parameter in command.params if isinstance(parameter, click.Option)
    ]
    listed = [table(("Option", "Meaning"), *((f"`{name}`", about) for name, about in options))] if options else []
    yield "\n\n".join([f"### `{usage}`", " ".join(paragraphs), *listed])


def commands():
    return "\n\n".join(described(fq, click.Context(fq, info_name="fq")))


def slash():
    return table(("Command", "Does"), *((f"`/{name}`", about) for name, about in sorted(descriptions())))


def settings():
    rows = []
    for name, field in Settings.model_fields.items():
        choices = getattr(field.annotation, "__args__", ())
        listed = f" One of {', '.join(f'`{choice}`' for choice in choices if choice)}." if len(choices) > 1 else ""
        rows.append((f"`{name}`", f"`{json.dumps(field.default)}`", field.description + listed))
    return table(("Setting", "Default", "Meaning"), *rows)


def providers():
    rows = [
        (
            f"`{p.name}`",
            " or ".join(f"`{key}`" for key in p.key_variables) if not p.local else "none",
            f"`{p.base_url}`",
            p.default_model or "one that it lists",
        )
        for p in PROVIDERS.values()
    ]
    return table(("Provider", "Key", "Address", "Model if none is named"), *rows)


def modes():
    listed = sorted(built_in_modes().values(), key=lambda mode: mode.role)
    return table(("Mode", "Does"), *((f"`{mode.name}`" + " (role)" * mode.role, mode.description) for mode in listed))


def tools():
    rows = [
        (f"`{name}`" + " (deferred)" * tool.deferred, tool.effect, tool.spec.description)
        for name, tool in sorted(built_in().items())
    ]
    return table(("Tool", "Effect", "What the model is told"), *rows)


def drawn(graph):
    edges = sorted(graph.get_graph().edges, key=lambda edge: (edge.source, edge.target))
    lines = [f"  {edge.source} {'-.->' if edge.conditional else '-->'} {edge.target}" for edge in edges]
    return "\n".join(["```mermaid", "graph LR", *lines, "```"]).replace("__start__", "START").replace("__end__", "END")


def agent_graph():
    return drawn(compile_mode("code", verifies=True))


def analysis_graph():
    return drawn(compile_analysis(with_model=True))


def main():
    stale = []
    for page in sorted(DOCS.glob("*.md")):
        fresh = GENERATED.sub(lambda found: f"{found[1]}{globals()[found[2]]()}\n{found[3]}", page.read_text())
        if fresh != page.read_text():
            stale.append(page.name)
            if "--check" not in sys.argv:
                page.write_text(fresh)
    if stale and "--check" in sys.argv:
        sys.exit(f"Stale: {', '.join(stale)}. Run `.venv/bin/python -m scripts.reference`.")


if __name__ == "__main__":
    main()
