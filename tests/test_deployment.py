"""The Dockerfile's install step and the compose services' own commands, run as plain processes."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from tests.support.model_server import call, say
from tests.support.redis_server import free_port
from tests.support.waiting import wait_until

ROOT = Path(__file__).parents[1]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def words(command):
    return [word.replace("$$", "$") for word in command]


def install_as_the_dockerfile_does(folder):
    """Its dependencies are taken from this environment, so that the test needs no download."""
    steps = re.sub(r"(?<= )/(src|opt)", rf"{folder}/\1", (ROOT / "Dockerfile").read_text())
    (folder / "src").mkdir()
    for line in re.findall(r"^COPY (.*)", steps, re.MULTILINE):
        subprocess.run(["cp", "-r", *line.split()], cwd=ROOT, check=True)
    [install] = re.findall(r"^RUN (.*pip install.*)", steps, re.MULTILINE)
    site = next(path for path in sys.path if path.endswith("site-packages"))
    borrowed = {
        "PYTHONPATH": site,
        "PIP_NO_INDEX": "1",
        "PIP_NO_BUILD_ISOLATION": "0",
        "PIP_IGNORE_INSTALLED": "1",
        "PIP_NO_DEPS": "1",
    }
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    subprocess.run(install, shell=True, check=True, cwd=folder, env={"PATH": path, "HOME": str(folder), **borrowed})
    next(folder.glob("opt/fq/lib/*/site-packages")).joinpath("borrowed.pth").write_text(site)
    shutil.rmtree(folder / "src")
    return folder / "opt/fq/bin"


@pytest.mark.timeout(180)
def test_the_image_and_the_services_run_a_command(fq, model, tmp_path):
    programs, port = install_as_the_dockerfile_does(tmp_path), free_port()
    fq.env |= {"FQ_REDIS_URL": f"redis://:s3cret-word@127.0.0.1:{port}/0", "FQ_QUEUE": "compose"}
    inside = {**fq.env, "PATH": f"{programs}:{os.environ['PATH']}", "FQ_HOME": str(tmp_path / "container")}
    inside |= {"REDIS_PORT": str(port), "REDIS_ADDRESS": f"127.0.0.1:{port}"}
    with ExitStack() as stack:

        def start(argv, stdout=subprocess.DEVNULL):
            process = stack.enter_context(subprocess.Popen(argv, env=inside, cwd=tmp_path, stdout=stdout))
            stack.callback(process.kill)
            return process

        start([*words(SERVICES["redis"]["command"]), "--bind", "127.0.0.1", "--port", str(port)])
        health = words(SERVICES["redis"]["healthcheck"]["test"])[1]
        wait_until(lambda: subprocess.run(health, shell=True, env=inside, capture_output=True).returncode == 0)
        assert "password" in fq.run("runs", code=1, FQ_REDIS_URL=f"redis://127.0.0.1:{port}/0").stderr
        worker = start(words(SERVICES["worker"]["command"]))
        model.script(call("run_shell", command="touch made"), say("Done."))
        assert fq.code().stdout == "Done.\n" and (fq.work / "made").exists()
        worker.terminate()
        assert worker.wait() == 0
        web = start([*words(SERVICES["web"]["command"]), "--host=127.0.0.1", f"--port={free_port()}"], subprocess.PIPE)
        assert web.stdout.readline().startswith(b"http://localhost:7878/")
    installed = subprocess.check_output([programs / "fq-agent", "init", "zsh"], env=inside, text=True)
    assert "_fq_classify" in installed


def test_nothing_is_published_beyond_loopback_or_run_as_root():
    assert all(port.startswith("127.0.0.1:") for service in SERVICES.values() for port in service.get("ports", []))
    assert "\nUSER fq\n" in (ROOT / "Dockerfile").read_text() and SERVICES["redis"]["user"] == "redis"
