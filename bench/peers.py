"""Installing the peers into bench/.peers, and setting each up to talk to the instant model."""

import json
import shutil
import subprocess
from pathlib import Path

from bench.harness import command

FOLDER = Path(__file__).with_name(".peers")


def install():
    """Needs npm. aichat, from conda-forge, also needs micromamba, and is left out without it."""
    if not (FOLDER / "node_modules/opencode-ai").exists():
        subprocess.run(["npm", "install", "--silent", "--prefix", FOLDER, "@openai/codex", "opencode-ai"], check=True)
    if not (FOLDER / "conda").exists() and shutil.which("micromamba"):
        subprocess.run(
            ["micromamba", "create", "-qy", "-p", FOLDER / "conda", "-c", "conda-forge", "aichat"], check=True
        )


class Peer:
    def __init__(self, user, name, program, arguments, files, **env):
        self.name, self._argv, self._work = name, [program, *arguments], user.work
        home = user.home.with_name(name.split()[0].lower())
        self._env = {"HOME": str(home), "PATH": user.env["PATH"], "LANG": "C.UTF-8", "KEY": "none", **env}
        for path, text in files.items():
            user.write(path, text, folder=home)
        self.version = subprocess.check_output(
            [program, "--version"], env=self._env, text=True, stderr=subprocess.DEVNULL
        ).split()[-1]

    def asking(self, prompt, expect, how=command):
        return how([*self._argv, prompt], self._env, self._work, expect)


def codex_program(home, model, base_url, key_variable):
    """Set Codex CLI up in this home. Gives the native binary, without its Node launcher."""
    config = f"""
        model = "{model}"
        model_provider = "local"
        check_for_update_on_startup = false
        analytics.enabled = false
        [model_providers.local]
        name = "local"
        base_url = "{base_url}"
        wire_api = "responses"
        env_key = "{key_variable}"
    """
    (home / ".codex").mkdir(parents=True, exist_ok=True)
    (home / ".codex/config.toml").write_text(config)
    if not (program := next(FOLDER.glob("node_modules/@openai/codex-*/vendor/*/bin/codex"), None)):
        raise SystemExit(f"Codex CLI is not installed. Run: npm install --prefix {FOLDER} @openai/codex")
    return program


def codex(user, sandbox="danger-full-access"):
    program = codex_program(user.home.with_name("codex"), "instant", f"{user.model.url}/v1", "KEY")
    return Peer(user, "Codex CLI", program, ["exec", "-s", sandbox], {})


def opencode(user):
    options = {"baseURL": f"{user.model.url}/v1", "apiKey": "none"}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"instant": {}}}
    config = {
        "model": "local/instant",
        "autoupdate": False,
        "share": "disabled",
        "provider": {"local": provider},
    }
    files = {".config/opencode/opencode.json": json.dumps(config)}
    switches = {f"OPENCODE_DISABLE_{name}": "1" for name in ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS")}
    return Peer(user, "opencode", FOLDER / "node_modules/.bin/opencode", ["run"], files, **switches)


def aichat(user):
    client = {
        "type": "openai-compatible",
        "name": "local",
        "api_base": f"{user.model.url}/v1",
        "models": [{"name": "instant"}],
    }
    files = {".config/aichat/config.yaml": json.dumps({"model": "local:instant", "clients": [client]})}
    program = FOLDER / "conda/bin/aichat"
    return Peer(user, "aichat", program, [], files) if program.exists() else None
