import pytest

from fq.workspace.files.ignoring import user_ignore_file, walk
from tests.workspace.project import Project

NAMES = [
    "a.log",
    "keep.log",
    "b.txt",
    "#x",
    "!y",
    "z ",
    "d/a.log",
    "d/keep.log",
    "d/e/b.txt",
    "e/d/b.txt",
    "e/c1",
    "f/d",
]


@pytest.mark.parametrize(
    "rules",
    [
        {".gitignore": "*.log\n!keep.log\n"},
        {".gitignore": "!keep.log\n*.log\n"},
        {".gitignore": "*.log\n", "d/.gitignore": "!a.log\n/b.txt\n"},
        {".gitignore": "d/\n!d/keep.log\n"},
        {".gitignore": "d/*\n!d/keep.log\n"},
        {".gitignore": "d/**\n!d/keep.log\n"},
        {".gitignore": "*\n!*/\n!*.txt\n"},
        {".gitignore": "*.txt\n*.log\n!d/\n"},
        {".gitignore": "/d\n**/d/*.txt\n"},
        {".gitignore": "d/**/b.txt\ne/?[0-9]\n[!a-j]*.log\n"},
        {".gitignore": "#x\n\\!y\nz\\ \nb.txt  \n"},
        {".gitignore": "c[[:digit:]]\n[z-a]\n"},
        {".gitignore": "\ufeff*.log\r\n!keep.log\r\n"},
        {".gitignore": "!a.log\n", ".git/info/exclude": "*.log\n", "../.config/git/ignore": "b.txt\n"},
    ],
)
def test_the_same_files_are_ignored_as_by_git(tmp_path, rules):
    project = Project(tmp_path, dict.fromkeys(NAMES, "") | rules)
    listed = project.shell("git init -q --template=; git ls-files -z --others --exclude-standard").split("\0")[:-1]
    assert sorted(walk(project.root, user_ignore_file(project.env))) == sorted(listed)
    steps = project.run(
        "env true", meanwhile="for f in " + " ".join(f"'{name}'" for name in NAMES) + '; do echo x > "$f"; done'
    )
    assert {file.path for file in project.diff(steps)} == set(listed) & set(NAMES)
