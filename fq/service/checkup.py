"""The checks of `fq doctor` that try things for real. Each gives what it found, or raises how to mend it."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from fq.core.config import Config
from fq.core.entries.hook_files import hooks_in
from fq.core.errors import FqError, UsageError
from fq.core.trust import HOOK_FILES
from fq.models.accounts import try_tool_call
from fq.models.choice import choose_endpoint, list_models
from fq.models.errors import ModelError
from fq.protocol.service import Diagnosis
from fq.workspace.processes.sandbox import why_unavailable
from fq.workspace.processes.self_test import try_command


class Advice(FqError):
    """fq works, but not at its best."""


def run_checks(checks: Mapping[str, Callable[[], str]]) -> list[Diagnosis]:
    """A fault that several checks meet is told once."""
    results = []
    for topic, look in checks.items():
        try:
            results.append(Diagnosis(topic=topic, outcome="ok", text=look()))
        except FqError as fault:
            if all(str(fault) != earlier.text for earlier in results):
                results.append(
                    Diagnosis(
                        topic=topic,
                        outcome="warn" if isinstance(fault, Advice) else "fail",
                        text=str(fault),
                        code=fault.code,
                        subject=fault.subject,
                    )
                )
    return results


def check_settings(config: Config) -> str:
    if config.notices:
        code = next((notice.code for notice in config.notices if isinstance(notice, FqError)), None)
        raise Advice(" ".join(map(str, config.notices)), code)
    return f"{config.folders[0] / 'config.toml'}; approval_policy is {config.settings.approval_policy}"


def check_hooks(config: Config, home: Path, project: Path) -> str:
    """One of Claude Code's hooks may be a guard that the user takes to hold here too."""
    commands = {hook["command"] for hook in config.hooks}
    files = {f"~/{HOOK_FILES[0]}": home / HOOK_FILES[0], **{name: project / name for name in HOOK_FILES}}
    for name, path in files.items():
        with suppress(UsageError):  # another program's file
            if path.is_file() and any(
                kind == "command" and hook.get("command") not in commands for kind, hook in hooks_in(path)
            ):
                where = config.folders[0] / "config.toml" if name.startswith("~") else ".fq/config.toml"
                raise Advice(
                    f'The hooks in {name} do not run. To use them, add to {where}:\n[[hooks]]\nfile = "{name}"'
                )
    return f"{len(config.hooks) or 'none'}"


def check_model(name: str, env: Mapping[str, str]) -> str:
    """`name` is as for `--model`, and `env` holds the variables for models. It costs one short call."""
    endpoint = choose_endpoint(name, env)
    about = endpoint.name
    if endpoint.base_url:
        about += f" at {endpoint.address}, with {endpoint.key_source or 'no key'}"
    try:
        shortfall = try_tool_call(endpoint, env)
    except ModelError as error:
        hint = ""
        with suppress(FqError):
            if error.kind == "request" and endpoint.model not in list_models(endpoint.provider, env):
                hint = "\nThe provider does not list that model. `fq model show` lists those that it has."
        raise FqError(f"{about}\n{error}{hint}") from None
    if shortfall:
        raise Advice(f"{about}\n{shortfall}")
    return f"{about}; it made a tool call"


def check_shell(env: Mapping[str, str]) -> str:
    try_command(env, confined=False)
    return "a command ran"


def check_sandbox(config: Config, env: Mapping[str, str]) -> str:
    if config.settings.sandbox == "off":
        return "off, by your setting"
    if reason := why_unavailable():
        raise Advice(f"{reason} Until then, `focused` asks before each command.")
    try_command(env, confined=True)
    return "a confined command ran"
