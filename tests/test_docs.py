"""The docs' examples work, and their links lead somewhere."""

import re
import shutil
from pathlib import Path

import pytest

from tests.support.model_server import calls, say

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^`([\w./]+)`[^\n`]*:\n\n```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def patched(text, diff):
    for hunk in diff.split("@@\n"):
        old, new = ("".join(line[1:] for line in hunk.splitlines(True) if line[0] != other) for other in "+-")
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return text


def test_a_tool_a_script_a_mode_a_provider_and_a_node_are_each_one_file(fq, model, tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "fq", source / "fq")
    examples = EXAMPLE.findall((ROOT / "docs/extending.md").read_text())
    assert len(examples) == 5
    for name, language, text in examples:
        folder = source if name.startswith("fq/") else fq.config
        fq.write(name, patched((folder / name).read_text(), text) if language == "diff" else text, 0o755, folder)
    fq.cold = True
    fq.env |= {"PYTHONPATH": str(source), "ACME_API_KEY": "acme-key", "ACME_BASE_URL": f"{model.url}/v1"}
    fq.write("poem", "one\ntwo\n")
    model.script(calls(("count_lines", {"path": "poem"}), ("count_words", {"text": "a b c"})), say("Counted."))

    done = fq.run("ask", "--mode", "counter", "--model", "acme", "count")

    assert done.stdout == "Counted.\n" and "has no AGENTS.md" in done.stderr
    assert [result.split()[1] for result in fq.results()] == ["2", "3"]
    assert (model.requests[0]["model"], model.headers[0]["authorization"]) == ("acme-large", "Bearer acme-key")


@pytest.mark.parametrize("page", ["settings", "safety", "mcp", "hooks"])
def test_the_toml_examples_are_valid_settings(fq, model, page):
    fq.write(".claude/settings.json", "{}", folder=fq.home)
    configs = re.findall(r"```toml\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL)
    assert configs
    for config in configs:
        fq.configure(config)
        model.script(say("Fine."))
        assert fq.run("ask", "hi").stderr == ""


def test_links_lead_to_a_file_and_a_heading():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^):]+)\)", page.read_text())]
    assert len(links) > 20
    for page, link in links:
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), (page.name, link)
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings], (page.name, link)
