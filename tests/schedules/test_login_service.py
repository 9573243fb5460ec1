import plistlib
import shlex
import subprocess
import sys

import pytest

from fq.cli.login_service import definition
from fq.core.errors import FqError
from tests.support.user import KEY
from tests.support.waiting import wait_until

AWKWARD = 'a b%h$HOME"\\é'


def verify(folder, unit):
    """Gives systemd's complaints. Nothing is installed."""
    (folder / "fq.service").write_text(unit)
    env = {"HOME": str(folder), "XDG_RUNTIME_DIR": str(folder), "PATH": "/usr/bin:/bin"}
    done = subprocess.run(
        ["systemd-analyze", "--user", "verify", folder / "fq.service"], env=env, capture_output=True, text=True
    )
    return done.stderr + done.stdout + "failed" * bool(done.returncode)


def test_systemd_accepts_the_unit_with_awkward_paths_and_it_holds_no_password(tmp_path):
    (program := tmp_path / "a b%h$HOME é").symlink_to(sys.executable)
    env = {"FQ_HOME": str(tmp_path / AWKWARD), "FQ_REDIS_URL": "redis://:hunter2@127.0.0.1:1/0", "OPENAI_API_KEY": KEY}
    unit = definition([str(program)], env, "linux")
    assert verify(tmp_path, unit) == ""
    assert verify(tmp_path, unit.replace("%%", "%")) and verify(tmp_path, unit.replace("=always", "=ever"))
    plist = definition([str(program)], env, "darwin")
    job = plistlib.loads(plist.encode())
    assert job["EnvironmentVariables"] == {"FQ_HOME": env["FQ_HOME"]} and job["ProgramArguments"][:2] == [
        str(program),
        "_keep",
    ]
    assert "hunter2" not in unit + plist and KEY not in unit + plist


@pytest.mark.redis
def test_the_units_command_brings_the_service_back_and_stops_it_when_told(fq, client):
    unit = fq.run("init", "service").stdout
    assert verify(fq.home, unit) == ""
    settings = [line.split("=", 1) for line in unit.splitlines() if line.startswith(("ExecStart=", "Environment="))]
    env = dict(shlex.split(text)[0].split("=", 1) for name, text in settings if name == "Environment")
    assert "`fq init service`" in client.add_schedule("@yearly", "go").warning
    with subprocess.Popen(shlex.split(dict(settings)["ExecStart"]), env=env, cwd=fq.home) as keeper:
        try:
            wait_until(lambda: not client.schedules()[0].warning)
            first = client.status().pid
            fq.kill_service()
            wait_until(lambda: running(client) not in (None, first))
        finally:
            keeper.terminate()
    assert keeper.returncode == 0 and not client.status().pid


def running(client):
    try:
        return client.status().pid
    except FqError:  # a probe soon gives up on one that is still loading
        return None
