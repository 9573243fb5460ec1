"""Install the last commit outside the checkout, as a wheel and from a git URL, and use each part that has files.

python -m bench.installs [PYTHON...]

The wheel is installed on each Python given, and the git URL, by `uv tool install`, on the first.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx2

from bench.harness import InstantModel, header, row

ROOT = Path(__file__).parent.parent
UV = Path(sys.executable).with_name("uv")


def run(*argv, **options):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, stdin=subprocess.DEVNULL, **options)
    if done.returncode:
        raise RuntimeError(f"{argv[0]} ended with {done.returncode}: {(done.stderr or done.stdout)[-500:]}")
    return done.stdout.strip()


def from_wheel(python, wheel, folder):
    run(UV, "venv", "--python", python, folder / "venv")
    run(UV, "pip", "install", "--python", folder / "venv/bin/python", wheel)
    return folder / "venv/bin/fq"


def from_git(python, url, folder):
    places = {"UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
    run(UV, "tool", "install", "--python", python, url, env={**os.environ, **places}, cwd=folder.parent)
    return folder / "bin/fq"


class NewUser:
    """With an empty home, and a project whose branch has one commit."""

    def __init__(self, program, model, folder):
        self.program, self.work = program, folder / "work"
        for name in ("home", "work"):
            (folder / name).mkdir()
        self.env = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(folder / "home"),
            "FQ_HOME": str(folder / "home/fq"),
            "FQ_DEFAULT_MODEL": "openai:instant",
            "FQ_MEMORY": "false",  # a recalled turn would give the model its order
            "OPENAI_API_KEY": "unused",
            **{f"{name}_BASE_URL": f"{model.url}/v1" for name in ("OPENAI", "OLLAMA", "LMSTUDIO", "LLAMACPP")},
        }
        shutil.copy(ROOT / "examples/shop.log", self.work)
        (self.work / "app.py").write_text("x = 1\n")
        steps = "init -b main", "commit --allow-empty -m first", "switch -c topic", "add app.py", "commit -m second"
        for step in steps:
            run("git", "-c", "user.name=A", "-c", "user.email=a@example.com", *step.split(), **self._place)

    @property
    def _place(self):
        return {"env": self.env, "cwd": self.work}

    def fq(self, *args):
        return run(self.program, *args, timeout=300, **self._place)

    def ask(self):
        """The instant model answers STEPS=1 with a command that adds a line. Under `focused` it is sandboxed."""
        for policy in ("auto", "focused"):
            self.fq("ask", "--approval", policy, "STEPS=1")
        assert (self.work / "steps.txt").read_text() == "step 0\n" * 2, "the commands did not run"

    def analyze(self):
        report = self.fq("analyze", "shop.log", "--no-model", "--wait")
        rows = len((self.work / "shop.log").read_text().splitlines())
        assert f"{rows:,}" in report, report[:500]

    def workflow(self):
        assert self.fq("run", "review-branch") == "word", "the reviewers did not answer"

    def web(self):
        """Pair, and fetch the page, its files and the inbox, which lists the runs above."""
        argv = [self.program, "web", "--no-open", "--port", "0"]
        with subprocess.Popen(
            argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, **self._place
        ) as web:
            try:
                origin, _, code = web.stdout.readline().strip().partition("/#pair=")
                assert code, "it printed no link"
                with httpx2.Client(base_url=origin, headers={"Origin": origin}, trust_env=False, timeout=60) as http:
                    page = http.get("/", headers={"Accept": "text/html"}).text
                    files = re.findall(r'(?:src|href)="(/[^"#]+\.(?:js|css)[^"]*)"', page)
                    assert files and all(http.get(path).status_code == 200 for path in files), files
                    http.headers["Authorization"] = f"Bearer {http.post('/pair', content=code).json()['token']}"
                    assert "STEPS=1" in http.get("/").text, "the inbox lists no run"
            finally:
                web.kill()


def outcome(check):
    try:
        check()
    except (AssertionError, RuntimeError, OSError, subprocess.TimeoutExpired, httpx2.HTTPError) as error:
        return " ".join(f"failed: {error}".split())
    return "ok"


def use(program, model, folder):
    user = NewUser(program, model, folder)
    try:
        return [outcome(check) for check in (user.ask, user.analyze, user.workflow, user.web)]
    finally:
        user.fq("stop")


def main(pythons):
    outcomes = []
    with tempfile.TemporaryDirectory(prefix="fq-installs-") as name, InstantModel() as model:
        run("git", "clone", ROOT.as_uri(), clone := Path(name, "clone"))
        run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", name, cwd=clone)
        [wheel] = Path(name).glob("*.whl")
        installs = [("a wheel", from_wheel, python, wheel) for python in pythons]
        installs.append(("a git URL", from_git, pythons[0], f"git+{clone.as_uri()}"))
        header("From", "Python", "`ask`", "`analyze`", "`run`", "`web`")
        for number, (kind, install, python, source) in enumerate(installs):
            folder = Path(name, str(number))
            results = use(install(python, source, folder), model, folder)
            row(kind, run(python, "-c", "import platform; print(platform.python_version())"), *results)
            outcomes += results
    return int(set(outcomes) != {"ok"})


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or [sys.executable]))
