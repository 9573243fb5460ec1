"""Reading modes: Markdown files whose front matter names their description and tools."""

from dataclasses import fields
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from fq.core.errors import UsageError
from fq.core.front_matter import read_front_matter
from fq.core.modes import Mode

_KEYS = [field.name for field in fields(Mode) if field.name != "prompt"]
_MODE = TypeAdapter(Mode)


@cache
def built_in_modes() -> dict[str, Mode]:
    return {path.stem: read_mode(path) for path in sorted(Path(__file__).with_name("modes").glob("*.md"))}


def own_modes(config_folders: list[Path]) -> tuple[dict[str, Mode], dict[str, UsageError]]:
    """The modes in these folders, a later one replacing an earlier, and the faults of those that are broken."""
    modes, faults = {}, {}
    for folder in config_folders:
        for path in sorted((folder / "modes").glob("*.md")):
            try:
                modes[path.stem] = read_mode(path)
            except UsageError as fault:
                faults[path.stem] = fault
    return modes, faults


def choose_mode(name: str, modes: dict[str, Mode], faults: dict[str, UsageError]) -> Mode:
    if name in faults:
        raise faults[name]
    if name not in modes:
        listed = ", ".join(other for other in modes if not modes[other].role)
        raise UsageError(f"There is no mode {name!r}. Choose one of: {listed}.")
    return modes[name]


def read_mode(path: Path) -> Mode:
    header, prompt = read_front_matter(path)
    if unknown := header.keys() - set(_KEYS):
        raise UsageError(f"{path} has the unknown key {min(map(str, unknown))}. Use: {', '.join(_KEYS)}.")
    for key in ("tools", "deferred"):
        if isinstance(header.get(key), str):
            header[key] = header[key].replace(",", " ").split()
    if isinstance(header.get("thinking"), bool):  # YAML reads a bare `off` as false
        header["thinking"] = "medium" if header["thinking"] else "off"
    given = {key: value for key, value in header.items() if value is not None}
    try:
        return _MODE.validate_python({"description": "", **given, "name": path.stem, "prompt": prompt})
    except ValidationError as error:
        fault = error.errors()[0]
        raise UsageError(f"{fault['loc'][0]} in {path} is not valid. {fault['msg']}.") from None
