"""An action taken apart into the commands it runs and the paths it touches, each with its own risk."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from fq.core.text import harmless, one_line
from fq.policy.action import Risk
from fq.policy.bash.words import Word
from fq.policy.hosts import parse_url, scope_of
from fq.policy.paths import Hazard, Site, within
from fq.policy.scratch import folder_of, is_scratch, is_scratch_folder

Kind = Literal["tool", "command", "read", "write", "fetch", "unclear", "opaque", "unread"]
PathTest = Callable[[str], bool]

# Installed libraries and facts about the system, which hold nothing of the user's.
_INSTALLED = re.compile(
    r"(?:/usr/(?:local/)?(?:include|lib|lib64|share|bin|go)|/etc/os-release|/dev/(?:zero|u?random)"
    r"|/proc/(?:cpuinfo|meminfo|version)"
    r"|~/(?:\.cargo/registry|\.rustup/toolchains|go/pkg/mod|\.m2/repository|\.gradle/caches/modules-2))(?:/|\Z)"
)


@dataclass(frozen=True)
class Part:
    """One thing that an action does.

    `focused` says whether that policy lets it pass, and `always` is an allow rule that would cover it.
    A command has `words`, and `inner` holds the commands that it runs in turn.
    A path has two `names`: as it is spelled, and where it leads. A `fetch` has one, its host.
    What is `unclear` is not understood. What is `opaque` may also hide a command.
    What is `unread` reads files that could not be listed.
    """

    kind: Kind
    risk: Risk
    reason: str
    focused: bool = False
    always: str = ""
    words: Sequence[Word] = ()
    inner: Sequence[Sequence[Word]] = ()
    names: Sequence[str] = ()
    hazard: Hazard | None = None
    scratch: str = ""  # the file, or folder with a final slash, that the sandbox must open for it
    needs_sandbox: bool = False  # it is harmless there, and only there


def shown(text: str) -> str:
    return harmless(one_line(text, 80))


def path_part(site: Site, path: str, cwd: str, *, writes: bool, contents: bool = True) -> Part:
    """Reading or writing one path. Without `contents`, only its name and size are learnt."""
    names = spelled, real = site.names(path, cwd)
    hazard = site.hazard(spelled, real, writes=writes)
    if hazard is Hazard.SECRET and not contents and not site.broad and within(real, site.workspace):
        hazard = None
    if hazard is Hazard.OUTSIDE and not writes and is_scratch(real, site.temp):
        hazard = None
    reason = f"{'writes' if writes else 'reads'} {shown(site.relative(real))}"
    kind: Kind = "write" if writes else "read"
    if hazard is Hazard.OUTSIDE and is_scratch_folder(folder := folder_of(real, site.temp)):
        return Part(kind, "low" if writes else "read-only", reason, focused=True, names=names, scratch=f"{folder}/")
    if hazard is None and not writes:
        return Part(kind, "read-only", reason, focused=True, names=names)
    if hazard is None:
        return Part(kind, "low", reason, not site.broad, _always(site, real, "write_file"), names=names)
    reason += f", {hazard.value}"
    if hazard is Hazard.OUTSIDE and not writes:
        from_home = "~" + real.removeprefix(site.home) if within(real, site.home) else real
        is_public = bool(_INSTALLED.match(from_home)) or (real == site.temp and not contents)
        return Part(kind, "low", reason, is_public, _always(site, real, "read_file"), names=names, hazard=hazard)
    return Part(kind, "high", reason, names=names, hazard=hazard)


def output_part(site: Site, path: str, cwd: str) -> Part:
    """Sending a command's output to a file, which may be a scratch file."""
    part = path_part(site, path, cwd, writes=True)
    if part.hazard is Hazard.OUTSIDE and is_scratch(part.names[1], site.temp):
        return Part("write", "low", f"writes {shown(path)}", focused=True, names=part.names, scratch=part.names[1])
    return part


def url_part(url: str) -> Part:
    """Even a request that only reads carries its URL out."""
    _, name, host = parse_url(url)
    scope, reason = scope_of(name), f"sends a request to {host}"
    if scope == "link":
        return Part("fetch", "high", f"{reason}, where a cloud hands out credentials", names=[host])
    if scope == "public":
        return Part("fetch", "low", reason, always=f"fetch_url({host})", names=[host])
    return Part("fetch", "high", f"{reason}, on this {scope}", always=f"fetch_url({host})", names=[host])


def _always(site: Site, real: str, tool: str) -> str:
    """A rule for the path's folder, or for the file alone where the folder would be too much."""
    folder = real if os.path.isdir(real) else os.path.dirname(real)
    if within(site.home, folder) or (os.path.dirname(folder) == "/" and folder != site.workspace):
        target = "" if folder == real else site.relative(real)
    elif folder == site.workspace:
        target = "" if folder == real else "*"
    else:
        target = site.relative(folder) + "/**"
    reads_as_pattern = re.search(r"[*?{]|^[~!\s]|\s$", site.relative(real))
    return f"{tool}({target})" if target and not reads_as_pattern else ""
