"""What a command is read to change."""

import os

import pytest

from fq.workspace.snapshots.targets import targets_of

PATHS = ("replaced", "edited", "created", "removed", "moded", "read")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("targets").resolve()
    (root / "d").mkdir()
    for name, text in {"a": "", "gen.py": "open('made', 'w')", "x.sh": "touch made", "loop.sh": "sh loop.sh"}.items():
        (root / name).write_text(text)
    (root / "long.sh").write_text("touch made\n" + "#" * 50_000)
    (root / "link").symlink_to("a")
    return str(root)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("echo x > link; cat < b; grep x c", "replaced=a read=b,c,x complete"),
        ("echo x >> a; tee -a b; tee c", "replaced=c edited=a,b complete"),
        ("rm -f link; chmod +x a; mkdir e", "created=e removed=link moded=+x,a complete"),
        ("rm *.py", "removed=gen.py"),
        ("cd d; touch f", "created=d/f,f complete"),
        ("cd; touch f", "created=f"),
        ("cp a d", "copies=d/a<a complete"),
        ("cp b link", "copies=a<b,a/b<b complete"),
        ("mv link e", "removed=link copies=e<link,e/link<link complete"),
        ("mv b link", "removed=b copies=link<b,link/b<b complete"),
        ("ln -s a e", "replaced=e,e/a complete"),
        ("cp a", "read=a"),
        ("cp --parents a d", "read=a,d"),
        ("git rm a", "removed=a read=a,rm runs_git"),
        ("git mv a d", "removed=a read=a,d,mv copies=d/a<a runs_git"),
        ("git restore .", "read=.,restore runs_git git_rewrites"),
        ("git apply <<E\n--- a/f\n+++ b/g\nE", "edited=f,g read=apply runs_git"),
        ("cat <<E\n--- a/f\nE", "complete"),
        ("sort <<E\n--- a/f\nE", ""),
        ("patch <<E\n--- a/f\nE", "edited=f"),
        ("git status <<E\n--- a/f\nE", "read=status runs_git"),
        ("sh long.sh", "read=long.sh"),
        ("cd a b; touch f", "created=f read=a,b"),
        ("zstd a", "replaced=a.zst removed=a read=a"),
        ("gunzip a.gz", "replaced=a removed=a.gz read=a.gz"),
        ("npm install", "edited=package-lock.json,package.json read=install"),
        ("npm test", "read=test"),
        ("make install", "read=install"),
        ("cc -o e --output=f", "replaced=e,f read=e"),
        ("prettier a", "read=a"),
        ("prettier --write a", "edited=a read=a formats"),
        ("python gen.py a", "edited=made,w read=a,gen.py"),
        ("python a gen.py", "read=a,gen.py"),
        ("./x.sh a", "created=made read=a"),
        ("sh a x.sh", "read=a,x.sh"),
        ("sh loop.sh", "read=loop.sh"),
        ("touch $unknown", ""),
        ("n=1; touch f${n}{a,b}", "created=f1a,f1b"),
        ("echo 'unclosed", ""),
    ],
)
def test_targets(folder, command, expected):
    found = targets_of(command, folder, "/nonexistent")

    def short(path):
        return os.path.relpath(path, folder)

    parts = [f"{kind}={','.join(sorted(map(short, paths)))}" for kind in PATHS if (paths := getattr(found, kind))]
    copies = ",".join(f"{short(to)}<{short(source)}" for to, source in sorted(found.copies.items()))
    parts += [f"copies={copies}"] * bool(copies)
    parts += [flag for flag in ("formats", "runs_git", "git_rewrites", "complete") if getattr(found, flag)]
    assert " ".join(parts) == expected


def test_words_that_multiply_are_read_only_so_far(folder):
    braces = "{" + ",".join(map(str, range(600))) + "}"
    assert len(targets_of(f"touch {braces * 3}", folder, "/").created) == 500
