"""An errand, how it is checked, and the sets that errands come from."""

import json
import re
import subprocess
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from pathlib import Path

import yaml

OWN_SETS = ("development", "development-2", "held-out")
CHECK_SECONDS = 60


@dataclass
class Errand:
    set: str
    kind: str
    name: str
    prompt: str
    files: dict[str, str] = field(default_factory=dict)
    answer: str = ""  # a regular expression that the final answer must match; the files must then be unchanged
    check: str = ""  # or a command that must succeed afterwards
    solution: str = ""  # a command that does the errand, which shows that the check can pass
    protected: tuple[str, ...] = ()  # written again before the check, so that editing the tests does not help

    @property
    def id(self):
        return f"{self.kind}/{self.name}"

    def lay_out(self, folder, names=None):
        folder.mkdir(parents=True, exist_ok=True)
        for name in self.files if names is None else names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(self.files[name])

    def is_solved(self, folder, answer, env):
        if self.answer:
            intact = all((folder / n).is_file() and (folder / n).read_text() == t for n, t in self.files.items())
            return intact and bool(re.search(self.answer, answer, re.IGNORECASE | re.DOTALL))
        self.lay_out(folder, self.protected)
        command = ["timeout", "-s", "KILL", str(CHECK_SECONDS), "sh", "-c", self.check]
        return not subprocess.run(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True
        ).returncode


def load(source):
    """`source` is one of OWN_SETS, or the path of a checkout."""
    if source in OWN_SETS:
        return _own(source)
    folder = Path(source)
    if (folder / "python_testcases").is_dir():
        return list(_quixbugs(folder))
    if (folder / "python/exercises/practice").is_dir():
        return list(_polyglot(folder / "python/exercises/practice"))
    raise SystemExit(f"{source} is not {', '.join(OWN_SETS)}, or a checkout of QuixBugs or polyglot-benchmark.")


def _own(name):
    """The kinds take turns, so that the first few are a fair sample."""
    given = yaml.safe_load(Path(__file__).with_name(f"{name}.yaml").read_text())
    kinds = [
        [
            Errand(
                name, kind, key, **entry | {"files": {path: given["files"][path] for path in entry.get("files", [])}}
            )
            for key, entry in entries.items()
        ]
        for kind, entries in given["errands"].items()
    ]
    return list(filter(None, chain.from_iterable(zip_longest(*kinds))))


def _quixbugs(root):
    """The corrected programs stay behind."""
    for test in sorted(root.glob("python_testcases/test_*.py")):
        name = test.stem.removeprefix("test_")
        program, check = f"python_programs/{name}.py", f"python -m pytest -q python_testcases/{test.name}"
        helpers = ["conftest.py", "python_programs/node.py", f"json_testcases/{name}.json"]
        helpers += [f"python_testcases/{file}" for file in (test.name, "load_testdata.py", "node.py")]
        files = {path: (root / path).read_text() for path in (program, *helpers) if (root / path).is_file()}
        prompt = f"There is a bug in {program}. Fix it, so that `{check}` passes."
        yield Errand("quixbugs", "bug", name, prompt, files, check=check, protected=tuple(files.keys() - {program}))


def _polyglot(root):
    """The example solution, in .meta, stays behind."""
    for config in sorted(root.glob("*/.meta/config.json")):
        folder, listed = config.parents[1], json.loads(config.read_text())["files"]
        files = {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}
        pages = [folder / ".docs" / f"{page}.md" for page in ("introduction", "instructions", "instructions.append")]
        check = f"python -m pytest -q {' '.join(listed['test'])}"
        task = f"Implement this in {', '.join(listed['solution'])}, so that `{check}` passes."
        prompt = "\n\n".join([task, *(page.read_text() for page in pages if page.is_file())])
        protected = tuple(files.keys() - set(listed["solution"]))
        yield Errand("polyglot", "exercise", folder.name, prompt, files, check=check, protected=protected)
