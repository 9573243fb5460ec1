"""Build the wheel, install it outside the checkout on each Python given, and run real commands through `fq ask`.

python -m bench.installs PYTHON...
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.harness import InstantModel, header, row

ROOT = Path(__file__).parent.parent
UV = shutil.which("uv", path=Path(sys.executable).parent) or shutil.which("uv")


def run(*argv, **options):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, stdin=subprocess.DEVNULL, **options)
    if done.returncode:
        raise RuntimeError(f"{argv[0]} ended with {done.returncode}: {(done.stderr or done.stdout)[-500:]}")
    return done.stdout.strip()


def install(python, wheel, folder):
    """With uv where there is one, which is quicker and needs no ensurepip."""
    if UV:
        run(UV, "venv", "--python", python, folder)
        run(UV, "pip", "install", "--python", folder / "bin/python", wheel)
    else:
        run(python, "-m", "venv", folder)
        run(folder / "bin/pip", "install", wheel)


def runs_a_command(fq, env, work, approval):
    """The instant model answers STEPS=1 with a command that writes steps.txt."""
    work.mkdir()
    try:
        run(fq, "ask", "--approval", approval, "STEPS=1", env=env, cwd=work, timeout=300)
        return "ok" if (work / "steps.txt").read_text() == "step 0\n" else "wrong output"
    except (RuntimeError, OSError, subprocess.TimeoutExpired) as error:
        return " ".join(f"failed: {error}".split())


def check(python, wheel, model, folder):
    install(python, wheel, folder / "venv")
    (folder / "home").mkdir()
    env = {
        "PATH": "/usr/bin:/bin",
        "HOME": str(folder / "home"),
        "FQ_HOME": str(folder / "home/fq"),
        "FQ_DEFAULT_MODEL": "openai:instant",
        "OPENAI_API_KEY": "unused",
        **{f"{name}_BASE_URL": f"{model.url}/v1" for name in ("OPENAI", "OLLAMA", "LMSTUDIO", "LLAMACPP")},
    }
    fq = folder / "venv/bin/fq"
    try:
        return [runs_a_command(fq, env, folder / approval, approval) for approval in ("auto", "focused")]
    finally:
        subprocess.run([fq, "stop"], env=env, capture_output=True, check=False)


def main(pythons):
    outcomes = []
    with tempfile.TemporaryDirectory(prefix="fq-installs-") as name, InstantModel() as model:
        run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", name, cwd=ROOT)
        [wheel] = Path(name).glob("*.whl")
        header("Python", "A command", "In the sandbox")
        for number, python in enumerate(pythons):
            version = run(
                python, "-c", "import sys; print(sys.version.partition(' (')[0].strip(' |').replace('| ', ''))"
            )
            results = check(python, wheel, model, Path(name, str(number)))
            row(version, *results)
            outcomes += results
    return int(set(outcomes) != {"ok"})


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or [sys.executable]))
