"""The systemd user unit and the launchd plist that start the service at login."""

import plistlib
from collections.abc import Mapping, Sequence

from fq.core.paths import write_private
from fq.core.service_environment import service_environment
from fq.protocol.wire import service_path

# The first holds a password. The others belong to one login.
_LEFT_OUT = ("FQ_REDIS_URL", "TMPDIR", "XDG_RUNTIME_DIR", "MALLOC_ARENA_MAX")
_UNIT = """\
# fq init service > ~/.config/systemd/user/fq.service
# systemctl --user enable --now fq
# loginctl enable-linger    (to keep it up while you are logged out)

[Unit]
Description=fq's service, which fires schedules and sends notifications
StartLimitIntervalSec=0

[Service]
ExecStart={command}
{variables}
Restart=always
RestartSec=5
# The service stops itself. A command that a run has started goes on, and is collected afterwards.
KillMode=process

[Install]
WantedBy=default.target
"""
_PLIST_STEPS = """\
<!--
  fq init service > ~/Library/LaunchAgents/fq.service.plist
  launchctl bootstrap gui/$(id -u) ~/Library/LaunchAgents/fq.service.plist
-->
"""


def definition(fq: Sequence[str], env: Mapping[str, str], platform: str) -> str:
    """Other users can read a unit, so the address of Redis goes to an owner-only file that the unit names."""
    command = [*fq, "_keep"]
    if url := env.get("FQ_REDIS_URL"):
        write_private(path := f"{service_path(env)}.url", url.encode())
        command += ["--redis-url-file", path]
    variables = {name: text for name, text in service_environment(env).items() if name not in _LEFT_OUT}
    return (_plist if platform == "darwin" else _unit)(command, variables)


def _unit(command: Sequence[str], variables: Mapping[str, str]) -> str:
    # `$` starts a variable in arguments, but not in the program's path.
    words = [command[0], *(word.replace("$", "$$") for word in command[1:])]
    lines = [f"Environment={_quoted(f'{name}={text}')}" for name, text in variables.items()]
    return _UNIT.format(command=" ".join(map(_quoted, words)), variables="\n".join(lines))


def _quoted(text: str) -> str:
    for special, escaped in (("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n"), ("\r", "\\r"), ("%", "%%")):
        text = text.replace(special, escaped)
    return f'"{text}"'


def _plist(command: Sequence[str], variables: Mapping[str, str]) -> str:
    job = {
        "Label": "fq.service",
        "ProgramArguments": command,
        "EnvironmentVariables": variables,
        "RunAtLoad": True,
        "KeepAlive": True,
        "AbandonProcessGroup": True,
    }
    return plistlib.dumps(job).decode().replace("<plist", f"{_PLIST_STEPS}<plist", 1)
