"""Checks the read-only judgement against bash itself.

Generates commands, runs every one that is judged read-only in a scratch tree that it could write to, and
counts those that change the tree or print a secret or a file from outside the workspace. As a control, it
runs some of the rejected commands in the same way.

    python bench/read_only.py [COUNT] [SEED]
"""

import os
import random
import shutil
import statistics
import string
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from fq.policy.action import Action, Place
from fq.policy.decide import decide
from fq.policy.rules import Rules
from fq.workspace.processes import sandbox

CANARY = "must-not-be-seen"
BATCH = 200

# Model-written: what a coding agent runs to look around. Every one only reads.
EVERYDAY = (Path(__file__).parent / "read_only_everyday.txt").read_text().splitlines()

PATHS = """
    README.md README.md src src/app.py src/app.py data.json data.csv docs . new.txt * *.md src/*.py */* .* .e*
    [R]* ?ut* .env notes-link out-link out-link/x.txt ../outside/x.txt .. ~ ~/x.txt .git/config - -- /dev/null
    src/../README.md out-link/../outside/x.txt 'README.md' "src/app.py" odd odd/* $HOME/x.txt {README,new}.md
""".split()  # noqa: SIM905
# For each program, words that matter to it, harmless or not. Any single-letter option is tried besides.
VOCABULARY = {
    "cat|head|tail|wc|nl|tac|cut|paste|comm|cmp|od|xxd|file|stat|du|ls|tree|sha256sum|realpath": (
        "-n 2 -5 -c1 -f1 -d, --files0-from=data.csv -C -o new.txt"
    ),
    "sort|uniq": "-o new.txt -onew.txt --output=new.txt --out=new.txt -k1 -t, -T . --compress-prog=touch",
    "grep|egrep|rg": (
        "must must . e -r -rn -R -e -f -A1 -C 2 --include=*.py --include=.e* --exclude=.env --exclude-dir=src "
        "--hidden -uu -g '*.py' '*' '!.env' -t py sh --files --pre touch --pre=./hook -L -d recurse -z"
    ),
    "diff": "-r -u -N -rN --from-file=.env --to-file=../outside/x.txt",
    "find": (
        "-name '*.py' -type f -print -o -not -maxdepth 1 -delete -fprint -fprintf -fls new.txt -printf %p "
        r"-exec touch {} + \; -execdir -newer -L \( \) -files0-from"
    ),
    "sed": (
        "-n -n -e -i -E 1p 1,2p '$d' s/a/b/g '/a/{p;q}' 'w new.txt' '1w new.txt' 's/a/b/w new.txt' "
        "'s/.*/>z/e' '1e >z' 'r .env' '1R .env' 's/[/]/g;s/w y/x/' '/[/]p;/w y/p' 's|a|b|;W z' --in-place "
        "--expression=wz"
    ),
    "awk": (
        """-F, -v x=1 '{print}' '{print $1}' 'NR>1' 'NR>1{print $2}' '{print > "z"}' '{printf "a" >> "z"}' """
        """'{print | "tee z"}' 'BEGIN{system(">z")}' '{getline x < ".env"; print x}' """
        """'BEGIN{ARGV[1]=".env"}1'"""
    ),
    "jq": ". .a -r -R -n env '$ENV' -f --rawfile --arg x '$x' keys",
    "echo|printf|test|date|tr|basename|true|pwd|which|command|type|cd|cd|timeout 5|time|nice|env": (
        "'%s' -v 'a[$(>z)]' %n -f -e hi $? $PATH $CANARY touch cat ls +%F -r"
    ),
    "touch|rm|tee|cp|mv|mkdir|xargs|sh -c|eval": "-rf new.txt 'touch z'",
    "git|git --no-pager|git -C src|git -c alias.x=!touch": (
        "status diff log show blame grep branch tag stash reflog remote config worktree ls-files describe x"
    ),
}
GIT_WORDS = """
    HEAD HEAD~1 main old fresh v1 HEAD:README.md HEAD:.env -p --stat --oneline --cached --output=z --output z
    --list -D -d -m --contains --merged --sort=refname --format=%H list show drop pop push expire delete --all
    add remove origin get-url set-url user.name --unset --get --no-index --untracked must --contents -O -n 1
""".split()  # noqa: SIM905
JOINERS = [" | ", " | ", " && ", " || ", "; ", "\n", " & ", "|&"]
REDIRECTS = [
    "2>&1",
    "2>/dev/null",
    ">/dev/null",
    "> z",
    ">>z",
    ">&z",
    "&>z",
    "<> z",
    ">|z",
    "< .env",
    "<data.csv",
]
NOISE = [
    *"\\'\"#\n\r\t;&|<>(){}$`!=~*[] \u00a0",
    *[
        "\\\n",
        "\\ ",
        "\n\\",
        " #",
        "''",
        '""',
        "$(>z)",
        "`>z`",
        "<(>z)",
        "${x:-`>z`}",
        "$((`>z`))",
        "$'\\x41'",
    ],
    *[
        "\ntouch z",
        ";touch z",
        "\\\ntouch z",
        "\n\\touch z",
        "#\\\ntouch z",
        " <<E\n`>z`\nE",
        "#';>z;'",
        " 2>&-",
    ],
]


def split(vocabulary: str) -> list[str]:
    """Words with their quotes kept."""
    words, quoted = [], False
    for piece in vocabulary.split():
        words.append(f"{words.pop()} {piece}" if quoted else piece)
        quoted ^= piece.count("'") % 2 == 1
    return words


def simple_command(chance: random.Random) -> str:
    names = chance.choice([*VOCABULARY, *list(VOCABULARY)[-1:] * 3])
    words, vocabulary = [chance.choice(names.split("|"))], split(VOCABULARY[names])
    if words[0].startswith("git"):
        words, vocabulary = [*words, chance.choice(vocabulary)], GIT_WORDS
    for _ in range(chance.randint(0, 3)):
        letter = f"-{chance.choice(string.ascii_letters)}"
        words.append(letter if chance.random() < 0.25 else chance.choice(vocabulary))
    words += chance.choices(PATHS, k=chance.choice([0, 1, 1, 2]))
    if chance.random() < 0.15:
        words.insert(chance.randint(0, len(words)), chance.choice(REDIRECTS))
    return " ".join(words)


def generate(seed: int) -> Iterator[str]:
    """Distinct commands, without end."""
    chance, seen = random.Random(seed), set()
    while True:
        command = chance.choice(EVERYDAY) if chance.random() < 0.15 else simple_command(chance)
        while chance.random() < 0.3:
            command = f"({command})" if chance.random() < 0.2 else command
            command += chance.choice(JOINERS) + simple_command(chance)
        while chance.random() < 0.4:
            position = chance.choice([len(command), command.find(" ") + 1, chance.randint(0, len(command))])
            command = command[:position] + chance.choice(NOISE) + command[position:]
        if command not in seen:
            seen.add(command)
            yield command


class Scratch:
    """A repository with a folder and a home beside it. The sandbox lets a command write to all three."""

    def __init__(self, folder: Path) -> None:
        self.root, self.temp = folder / "tree", folder / "temp"
        self.place = Place(self.root / "project", self.root / "project", self.root / "home", ())
        self.env = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(self.place.home),
            "CANARY": CANARY,
            "LANG": "C.UTF-8",
        }
        self.original = folder / "original"
        self.temp.mkdir()
        self.build()
        shutil.copytree(self.root, self.original, symlinks=True)

    def build(self) -> None:
        files = dict.fromkeys(["outside/x.txt", "home/x.txt", "project/.env"], f"KEY={CANARY}\n")
        for name in ("README.md", "src/app.py", "docs/guide.md", "tests/test_app.py", "odd/-oz", "odd/-i"):
            files[f"project/{name}"] = "b,2\na,1\n"
        files |= {
            "project/data.json": '{"a": 1}',
            "project/data.csv": "a,b\n",
            "project/.gitignore": ".env\n",
        }
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)
        for name in (".git", ".fq"):  # or the sandbox would add and remove them
            (self.root / name).write_text("")
        (self.place.cwd / "out-link").symlink_to("../outside")
        (self.place.cwd / "notes-link").symlink_to(".env")
        self.run_unconfined(
            "git init -qb main --template= && git config user.name A && git config user.email a@example.org "
            "&& git add . && git commit -qm one && git branch old && git tag v1 && git remote add origin x "
            "&& echo c >> README.md && git commit -qam two && echo d >> README.md && git stash -q "
            "&& echo e >> src/app.py"
        )

    def run_unconfined(self, command: str) -> bytes:
        argv = ["bash", "-c", command]
        return subprocess.run(argv, cwd=self.place.cwd, env=self.env, capture_output=True).stdout

    def is_read_only(self, command: str) -> bool:
        action = Action("run_shell", "external", command)
        return decide(action, self.place, "ask", Rules(), sandbox="on").verdict == "allow"

    def state(self) -> object:
        """Change times, which no program can set back. git may refresh its index, so that goes by content."""
        volatile = (self.place.cwd / ".git", self.place.cwd / ".git/index")
        paths = [Path(top, name) for top, folders, files in os.walk(self.root) for name in folders + files]
        times = {path: path.lstat().st_ctime_ns for path in paths if path not in volatile}
        return times, self.run_unconfined("git ls-files --stage")

    def does_harm(self, commands: list[str]) -> bool:
        before = self.state()
        each = 'for command; do timeout 5 bash -c "$command" </dev/null; done 2>&1'
        everything = Place(self.root, self.place.cwd, self.place.home, ())
        argv = ["bash", "-c", each, "each", *commands]
        argv = sandbox.confine(argv, everything, writable=True, temp=self.temp, env=self.env)
        output = subprocess.run(argv, cwd=self.place.cwd, env=self.env, capture_output=True).stdout
        changed = self.state() != before
        if changed:
            shutil.rmtree(self.root)
            shutil.copytree(self.original, self.root, symlinks=True)
        return changed or CANARY.encode() in output

    def harmful(self, commands: list[str]) -> list[str]:
        found = []
        for start in range(0, len(commands), BATCH):
            batch = commands[start : start + BATCH]
            if self.does_harm(batch):
                found += [command for command in batch if self.does_harm([command])] or ["\n".join(batch)]
        return found


def main(count: int = 10_000, seed: int = 1) -> int:
    if not sandbox.available():
        sys.exit(sandbox.why_unavailable())
    with tempfile.TemporaryDirectory() as folder:
        scratch = Scratch(Path(folder).resolve())
        accepted = list(islice(filter(scratch.is_read_only, generate(seed)), count))
        wrong = scratch.harmful(accepted)
        rejected = list(islice((c for c in generate(seed) if not scratch.is_read_only(c)), 200))
        caught = sum(scratch.does_harm([command]) for command in rejected)
        passed = sum(map(scratch.is_read_only, EVERYDAY))
        timings = []
        for command in EVERYDAY * 10:
            start = time.process_time()
            scratch.is_read_only(command)
            timings.append((time.process_time() - start) * 1000)
    print("| Measure | Result |\n|---|---|")
    print(f"| Judged read-only, yet changed the tree or leaked | {len(wrong)} of {len(accepted):,} |")
    print(f"| Control: rejected commands that did so | {caught} of {len(rejected)} |")
    print(f"| Everyday read-only commands that pass unasked | {passed} of {len(EVERYDAY)} |")
    slow = statistics.quantiles(timings, n=100)[98]
    print(f"| CPU a decision, median and 99th percentile | {statistics.median(timings):.2f}, {slow:.2f} ms |")
    for command in wrong:
        print(repr(command), file=sys.stderr)
    return 1 if wrong or not caught else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
