"""Search and listings, with ripgrep and with its stand-in."""

import os

import pytest

from fq.core.errors import FqError
from fq.workspace.files import search
from fq.workspace.files.near_misses import missing
from fq.workspace.files.ripgrep import Pattern
from tests.support.trees import write_tree


@pytest.fixture(params=["ripgrep", "stand-in"])
def finder(request, tmp_path):
    write_tree(
        tmp_path,
        {
            ".gitignore": "node_modules/\n",
            "index.js": "top\n",
            "src/lib/index.js": "one\ntwo\ncall(Needle)\nfour\nfive\n",
            "src/logo.bin": b"\0Needle\n",
            "src/latin.txt": b"caf\xe9 Needle\n",
            "src/private.txt": "nothing\n",
            "node_modules/dep/main.js": "Needle\n",
        },
    )
    (tmp_path / "src/linked.js").symlink_to("lib/index.js")
    os.mkfifo(tmp_path / "src/pipe")
    env = {"HOME": str(tmp_path), "PATH": os.environ["PATH"] if request.param == "ripgrep" else "/nowhere"}
    return lambda path=".", glob="": search.Finder(
        tmp_path / path, tmp_path, env, glob, readable=lambda name: "private" not in name
    )


def test_paths_start_at_the_working_directory_and_all_that_is_skipped_is_named(finder):
    found = finder("src").search(Pattern("Needle")).splitlines()
    assert found[:2] == ["src/latin.txt:1:caf<0xE9> Needle", "src/lib/index.js:3:call(Needle)"]
    skipped = {line.partition("(")[2].split()[0]: line.rpartition(": ")[2] for line in found[2:]}
    assert skipped == {
        "links;": "src/linked.js]",
        "secret": "src/private.txt]",  # although it has no match: else a search could probe its content
        "pipes,": "src/pipe]",
        "binary": "src/logo.bin]",
    }
    assert finder("src", "src/**/*.js").list_files() == "src/lib/index.js\nsrc/linked.js -> lib/index.js"
    assert finder("src", "LOGO").list_files().splitlines()[2] == "src/logo.bin"
    assert "node_modules/]" in finder().list_files()


def test_what_was_skipped_can_be_searched_by_naming_it(finder):
    assert finder("node_modules").search(Pattern("Needle")) == "node_modules/dep/main.js:1:Needle"
    assert finder("src/linked.js").search(Pattern("Needle")) == "src/linked.js:3:call(Needle)"


def test_context_case_and_files_only(finder):
    lib = finder("src/lib")
    assert lib.search(Pattern("needle", ignore_case=True, context=1)).splitlines() == [
        "src/lib/index.js-2-two",
        "src/lib/index.js:3:call(Needle)",
        "src/lib/index.js-4-four",
    ]
    assert lib.search(Pattern("o", files_only=True)) == "src/lib/index.js"


@pytest.mark.parametrize(
    ("pattern", "remark"), [("needle", "ignore_case"), ("call(", "plain text"), (r"nope\|Needle", "with | for")]
)
def test_a_near_miss_of_a_pattern_is_found_and_said_to_be_one(finder, pattern, remark):
    said, match = finder("src/lib").search(Pattern(pattern)).splitlines()
    assert said.startswith("[No matches") and remark in said and match.endswith(":3:call(Needle)")


def test_a_bad_pattern_is_an_error_and_a_survey_that_stops_says_so(finder, monkeypatch):
    with pytest.raises(FqError, match="not valid"):
        finder().search(Pattern("absent("))
    monkeypatch.setattr(search, "SURVEYED", 1)
    assert "Deeper folders" in finder().search(Pattern("Needle"))


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ("Shot 9.41 AM.png", "It has U+202F NARROW NO-BREAK SPACE where you wrote a space."),
        ("caf\u00e9.md", "another Unicode form"),
        ("readme.md", "Did you mean README.md? It has `README.md` where you wrote `readme.md`."),
        ("README", "Did you mean README.md?"),
        ("lib/index.js", "Did you mean src/lib/index.js or test/index.js?"),
        ("src/lib/indx.js", "Did you mean src/lib/index.js?"),
        ("lib", "Did you mean src/lib?"),
        ("unlike/anything", "Use list_files"),
    ],
)
def test_a_near_miss_of_a_path_names_the_difference(tmp_path, given, advice):
    names = ("Shot 9.41\u202fAM.png", "cafe\u0301.md", "README.md", "src/lib/index.js", "test/index.js")
    write_tree(tmp_path, dict.fromkeys(names, ""))
    assert advice in str(missing(tmp_path / given, tmp_path))


def test_a_long_line_is_shown_around_its_match(finder, tmp_path):
    (tmp_path / "min.js").write_text("é;" * 50_000 + "call(Far)" + "b;" * 50_000)
    found = finder("min.js").search(Pattern("Far"))
    assert found.startswith("min.js:1:[...] ") and "é;call(Far)b;" in found and len(found) < 400


def test_a_glob_that_selects_no_file_is_not_taken_for_an_absent_text(finder):
    assert finder("src/lib", "js").search(Pattern("Needle")).startswith("No file matches the glob js")
    assert finder("src/lib", "*.js").search(Pattern("absent")) == "No matches."
