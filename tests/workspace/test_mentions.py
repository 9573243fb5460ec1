"""Every way of naming a file with @ attaches it, or says why not."""

import pytest

from fq.workspace.files import mentions
from tests.support.trees import write_tree

SHOT = "Screenshot 2027-01-04 at 9.41.00\u202fAM.png"


@pytest.fixture
def find(tmp_path):
    names = ("a.py", "app/b.py", "app/[id].tsx", "my notes.md", "Makefile", "icon@2x.txt", "说明.md", SHOT)
    write_tree(tmp_path, dict.fromkeys(names, "".join(f"line {number}\n" for number in range(1, 101))))
    return lambda prompt: mentions.find(prompt, tmp_path, {"HOME": str(tmp_path)})


ATTACHED = {
    "a.py": [
        *("@a.py", "see @a.py.", "@a.py?!", "(@a.py)", "[@a.py]", "`@a.py`", '"@a.py"', "**@a.py**", "@a.py's bug"),
        *(
            "@./a.py",
            "@~/a.py",
            "@`a.py`",
            "@a.py...",
            "看看@a.py里面",
            "@a.py—why",
            "see:@a.py",
            "@a.py::test_x",
            "@*.py",
        ),
    ],
    "my notes.md": ["@my\\ notes.md", '@"my notes.md".', "@'my notes.md'", "@“my notes.md”", "@my notes.md is it"],
    "a.py app/b.py": ["@a.py,@app/b.py", "@a.py and @app/b.py"],
    "app": ["@app", "@app/", "in @app."],
    "app/[id].tsx": ["@app/[id].tsx,"],
    "Makefile": ["@Makefile:"],
    "icon@2x.txt": ["@icon@2x.txt"],
    "说明.md": ["读@说明.md。"],
}


def test_forms_that_attach(find, tmp_path):
    for names, prompts in ATTACHED.items():
        for prompt in prompts:
            found = find(prompt)
            attached = " ".join(str(mention.path.relative_to(tmp_path)) for mention in found.files.values())
            assert (attached, found.notices) == (names, []), prompt


def test_ranges_and_folders(find, tmp_path):
    def text(prompt):
        [attached] = find(prompt).read(tmp_path, {}).values()
        return attached

    for prompt in ("@a.py:10-11", "(@a.py:10-11).", "@a.py#L10-L11", "@a.py#L10-11", '@"my notes.md":10-11'):
        assert text(prompt).startswith("10\tline 10\n11\tline 11\n[Lines 10-11 shown"), prompt
    assert "50\tline 50" in text("@a.py:50:7") and "1\tline 1\n" not in text("@a.py:50")
    assert text("@app/") == "app/[id].tsx\napp/b.py"


def test_a_dropped_screenshot_is_attached_however_its_spaces_come(find, tmp_path):
    real, typed = f"{tmp_path}/{SHOT}", f"{tmp_path}/{SHOT}".replace("\u202f", " ")
    url = "file://" + real.replace(" ", "%20").replace("\u202f", "%E2%80%AF")
    for form in (real.replace(" ", "\\ "), typed.replace(" ", "\\ "), f"'{real}'", f"@{typed}", real, url):
        found = find(f"what is {form} about?")
        assert (found.images, found.notices) == ([tmp_path / SHOT], []), form


def test_what_names_no_file_gets_a_notice_and_an_address_gets_none(find):
    for prompt, said in {
        "@missing-file": "plain text: @missing-file",
        "@b.py:3": "Did you mean app/b.py?",
        "@makefile": "Did you mean Makefile?",
        "add @app.route('/') for @someone": "@app.route",
        "see /nowhere/gone.png": "/nowhere/gone.png",
        "@" + "x" * 400: "plain text",
        "@a\0b": "plain text",
    }.items():
        found = find(prompt)
        assert not found.files and said in " ".join(found.notices), prompt
    for prompt in (
        "mail me@a.py",
        "react@18.2",
        "a @ b",
        "@@ -1 +1 @@",
        "```\n@dataclass\n```",
        "ls /tmp",
        "x.io/@app",
    ):
        assert find(prompt) == mentions.Mentions(), prompt
