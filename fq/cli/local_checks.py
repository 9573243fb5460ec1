"""The checks of `fq doctor` that only the client can make."""

import os

from fq.protocol.service import Diagnosis


def other_fq() -> Diagnosis:
    paths = (os.path.join(folder, "fq") for folder in os.get_exec_path())
    found = list(
        dict.fromkeys(os.path.realpath(path) for path in paths if os.path.isfile(path) and os.access(path, os.X_OK))
    )
    others = [path for path in found if not _is_ours(path)]
    if not found:
        return Diagnosis(
            topic="command",
            outcome="warn",
            text="fq is not on PATH. `uv tool install .` in the checkout puts it there.",
        )
    if not others:
        return Diagnosis(topic="command", outcome="ok", text=found[0])
    order = "comes first" if others[0] == found[0] else "comes later"
    return Diagnosis(
        topic="command",
        outcome="warn",
        text=f"Another program called fq {order} on PATH: {others[0]}. This one is also `fq-agent`.",
    )


def key_bindings() -> Diagnosis:
    """The plugin reports each key as `key, widget that it wants, widget that it has`."""
    if not os.environ.get("_FQ_WINDOW"):
        return Diagnosis(
            topic="zsh",
            outcome="warn",
            text='The plugin is not loaded here. In zsh, add eval "$(fq init zsh)" to ~/.zshrc.',
        )
    keys = [line.split("\t") for line in os.environ.get("_FQ_KEYS", "").splitlines() if line.count("\t") == 2]
    lost = [f"{key} runs {has}. Mend it with: bindkey '{key}' {wants}" for key, wants, has in keys if wants != has]
    if lost:
        return Diagnosis(topic="zsh", outcome="warn", text="\n".join(lost))
    return Diagnosis(
        topic="zsh", outcome="ok", text="\n".join(f"{key:<5} {has}" for key, _, has in keys) or "the plugin is loaded"
    )


def _is_ours(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            start = file.read(4096)
    except OSError:
        return False
    return b"fq.__main__" in start or b"bin/fq" in start
