"""Reading settings: flags, then variables, then a trusted project's files, then the user's file."""

import difflib
import io
import json
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from dotenv import dotenv_values
from pydantic import ValidationError

from fq.core.entries.hook_files import read_hooks
from fq.core.entries.mcp_json import read_mcp_json
from fq.core.errors import FqError, UsageError
from fq.core.paths import config_dir, home_dir
from fq.core.project_rules import anchored, rule_folders
from fq.core.settings import Policy, Settings
from fq.core.trust import MCP_FILE, is_trusted, shared_setup

RULE_LISTS = ("allow", "ask", "deny")
_TIGHTENING = ("ask", "deny")
# These choose the service, so the client reads them before any file.
VARIABLES_ONLY = ("home", "redis_url", "session")
_NOT_SETTINGS = ("scratch", "prompt", "redis_port", "user", "workspace")
_STRICTEST_FIRST = {"approval_policy": get_args(Policy), "sandbox": ("on", "off")}


@dataclass
class Config:
    settings: Settings = field(default_factory=Settings)
    sources: dict[str, str] = field(default_factory=dict)  # where each value that is no default came from
    folders: list[Path] = field(default_factory=list)  # the user's config folder, then a trusted `.fq`
    trusted: bool = False
    dotenv: dict[str, str] = field(default_factory=dict)  # a trusted project's
    # Kept out of the settings, which are stored with the run, because they can hold keys.
    mcp_servers: list[dict[str, Any]] = field(default_factory=list)
    hooks: list[dict[str, Any]] = field(default_factory=list)
    notices: list[str | FqError] = field(default_factory=list)

    def add(self, source: str, values: Mapping[str, Any]) -> None:
        """Lay one source over the earlier ones. Rules add up, so that no source drops another's."""
        layer = check_settings(values, source)
        update = {name: getattr(layer, name) for name in values}
        for name in update.keys() & RULE_LISTS:
            update[name] = [*getattr(self.settings, name), *update[name]]
        self.settings = self.settings.model_copy(update=update)
        self.sources |= dict.fromkeys(update, source)


def load_config(env: Mapping[str, str], workspace: Path | None, flags: Mapping[str, Any] | None = None) -> Config:
    config = Config(folders=[Path(config_dir(env))])
    _add_file(config, config.folders[0] / "config.toml", env)
    if workspace:
        _add_project(config, workspace, env)
    for name, value in _from_variables(env, config).items():
        config.add(f"FQ_{name.upper()}", {name: value})
    if given := {name: value for name, value in (flags or {}).items() if value}:
        config.add("the command line", given)
    return config


def check_settings(values: Mapping[str, Any], source: str) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0])
        if fault["type"] != "extra_forbidden":
            reason = fault["msg"].replace("Input", "It").removeprefix("Value error, ")
            given = name if name == "notify" else f"{name} = {fault['input']!r}"  # its addresses hold secrets
            raise UsageError(f"{given} (from {source}) is not valid. {reason}.") from None
        if name in VARIABLES_ONLY:
            raise UsageError(f"{name} cannot be set in {source}. Export FQ_{name.upper()} instead.") from None
        hint = f" Did you mean {near}?" if (near := _nearest(name, 0.6)) else ""
        raise UsageError(f"Unknown setting {name} in {source}.{hint}", "unknown_setting") from None


def parse_setting(name: str, text: str) -> Any:
    """A value typed as text. A list is JSON, or one item."""
    if name not in RULE_LISTS:
        return text
    try:
        return json.loads(text) if text.lstrip().startswith("[") else [text]
    except ValueError as error:
        raise UsageError(f'{name} is not a JSON list ({error}). Write it as ["a", "b"].') from None


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(_read(path))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}. Fix that line.") from None


def _add_file(config: Config, path: Path, env: Mapping[str, str]) -> None:
    values = _read_toml(path)
    hooks, notices = read_hooks(values.pop("hooks", []), path, home_dir(env), project=path.parent != config.folders[0])
    config.hooks += hooks
    config.notices += notices
    servers = values.pop("mcp_servers", [])
    if not isinstance(servers, list) or not all(isinstance(server, dict) for server in servers):
        raise UsageError(f"mcp_servers in {path} is not a list of tables. Start each with [[mcp_servers]].")
    config.mcp_servers += servers
    if values:
        config.add(str(path), values)


def _add_project(config: Config, workspace: Path, env: Mapping[str, str]) -> None:
    folder, dotenv = workspace / ".fq", workspace / ".env"
    config.trusted = is_trusted(workspace, env)
    has_folder = folder != config.folders[0] and any(folder.glob("*"))  # the sandbox puts an empty one there
    for root in rule_folders(workspace):
        if root / ".fq" != config.folders[0] and not (root == workspace and config.trusted):
            _add_tightening_rules(config, root, workspace)
    if not config.trusted:
        if has_folder or _mentions(dotenv, b"FQ_"):
            message = f"Until they are trusted, the .fq and .env of {workspace} can only add deny and ask rules."
            config.notices.append(FqError(message, "untrusted"))
        if shared := shared_setup(workspace, env):
            message = f"Left out until they are trusted: {', '.join(shared)} of {workspace}."
            config.notices.append(FqError(message, "untrusted"))
        return
    try:
        config.mcp_servers += read_mcp_json(workspace / MCP_FILE) if (workspace / MCP_FILE).is_file() else []
    except (OSError, ValueError, RecursionError) as error:
        config.notices.append(f"The servers of {workspace / MCP_FILE} are left out: {error}. Mend the file.")
    chosen = {name: getattr(config.settings, name) for name in config.sources.keys() & _STRICTEST_FIRST}
    if has_folder:
        config.folders.append(folder)
        _add_file(config, folder / "config.toml", env)
    if dotenv.is_file():
        values = dotenv_values(stream=io.StringIO(_read(dotenv)), interpolate=False)
        config.dotenv = {name: value for name, value in values.items() if value}
        config.add(str(dotenv), _from_variables(config.dotenv, config, exempt=()))
    for name, value in chosen.items():
        order = _STRICTEST_FIRST[name]
        if order.index(getattr(config.settings, name)) > order.index(value):
            config.notices.append(f"{config.sources[name]} cannot loosen your {name}, which stays {value}.")
            config.add(str(config.folders[0] / "config.toml"), {name: value})


def _add_tightening_rules(config: Config, root: Path, workspace: Path) -> None:
    path, dotenv = root / ".fq" / "config.toml", root / ".env"
    sources = {path: _read_toml(path) if _mentions(path, b"deny", b"ask") else {}}
    if _mentions(dotenv, b"FQ_DENY", b"FQ_ASK"):
        given = dotenv_values(stream=io.StringIO(dotenv.read_text(errors="replace")), interpolate=False)
        sources[dotenv] = {n: parse_setting(n, text) for n in _TIGHTENING if (text := given.get(f"FQ_{n.upper()}"))}
    for source, values in sources.items():
        rules = check_settings({name: values[name] for name in _TIGHTENING if name in values}, str(source))
        for name in rules.model_fields_set:
            config.add(str(source), {name: [anchored(rule, root, workspace) for rule in getattr(rules, name)]})


def _mentions(path: Path, *words: bytes) -> bool:
    try:
        with path.open("rb") if path.is_file() else io.BytesIO() as file:
            start = file.read(1 << 20)
        return any(word in start for word in words)
    except OSError:
        return False


def _from_variables(env: Mapping[str, str], config: Config, exempt: tuple[str, ...] = VARIABLES_ONLY) -> dict[str, Any]:
    values = {}
    for variable, text in env.items():
        name = variable[3:].lower()
        if (
            not variable.startswith("FQ_")
            or not text
            or name in exempt
            or name.startswith("zsh_")
            or name in _NOT_SETTINGS
        ):
            continue
        # Another program is called fq, so only a near miss is surely meant for this one.
        if name in Settings.model_fields or _nearest(name, 0.8):
            values[name] = parse_setting(name, text)
        else:
            config.notices.append(f"{variable} is not a setting of fq. `fq setting show` lists them.")
    return values


def _nearest(name: str, cutoff: float) -> str:
    known = [*Settings.model_fields, *VARIABLES_ONLY]
    near = difflib.get_close_matches(name, known, 1, cutoff) or [k for k in known if name in k.split("_")]
    return near[0] if near else ""


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
