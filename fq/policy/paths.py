"""Where a path really leads, and what is at stake in reading or writing it."""

import os
from enum import Enum

from fq.core.trust import MCP_FILE, SHARED_PATHS
from fq.policy.action import Place
from fq.policy.secrets import is_secret_file

PROTECTED_NAMES = (".git", ".fq")
# Shared with other agents. A new one does nothing until `fq trust`, so the sandbox guards only those that exist.
SETUP_NAMES = (".claude", ".agents", MCP_FILE)
DEVICES = ("/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr")


class Hazard(Enum):
    PRIVATE = "one of fq's own files"
    SECRET = "which may hold secrets"
    PROTECTED = "which controls git or fq"
    OUTSIDE = "outside the workspace"
    DOTFILE = "a dotfile, and the workspace is not a project"


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


class Site:
    """A place with its links resolved. Paths are strings here, since pathlib would be most of the cost."""

    def __init__(self, place: Place) -> None:
        self.workspace = os.path.realpath(place.workspace)
        self.cwd = self.workspace if place.cwd == place.workspace else os.path.realpath(place.cwd)
        self.home = os.path.realpath(place.home)
        self.private = [os.path.realpath(folder) for folder in place.private]
        self.temp = os.path.realpath(place.temp)
        self.broad = within(self.home, self.workspace)

    def expand_home(self, path: str) -> str:
        return self.home + path[1:] if path == "~" or path.startswith("~/") else path

    def names(self, path: str, cwd: str) -> tuple[str, str]:
        """The absolute path as it is spelled, and where it leads."""
        joined = os.path.join(cwd, path)
        spelled = os.path.normpath(joined)
        if spelled.startswith(("/proc/", "/dev/fd/")):  # these lead elsewhere for each process
            return spelled, spelled
        real = os.path.realpath(joined)
        # After a loop of links, realpath leaves the rest of the path unresolved.
        return spelled, os.path.realpath(real) if ".." in path else real

    def is_private(self, path: str) -> bool:
        # A workspace that was made inside one of fq's folders is still the user's.
        folders = self.private
        if within(path, self.workspace):
            folders = [folder for folder in folders if within(folder, self.workspace)]
        return any(within(path.lower(), folder.lower()) for folder in folders)

    def hazard(self, spelled: str, real: str, *, writes: bool) -> Hazard | None:
        if self.is_private(real):
            return Hazard.PRIVATE
        shown = {self.relative(spelled), self.relative(real)}
        if any(map(is_secret_file, shown)):
            return Hazard.SECRET
        if not within(real, self.workspace):
            return Hazard.OUTSIDE
        if writes and self._is_protected(shown, real):
            return Hazard.PROTECTED
        if self.broad and "/." in "/" + self.relative(real) and real != self.workspace:
            return Hazard.DOTFILE
        return None

    def _is_protected(self, shown: set[str], real: str) -> bool:
        if any(part in PROTECTED_NAMES + SETUP_NAMES for path in shown for part in path.lower().split("/")):
            return True
        names = (*PROTECTED_NAMES, ".git/hooks", *SETUP_NAMES, *SHARED_PATHS)
        links = (os.path.join(self.workspace, name) for name in names)
        return any(os.path.islink(link) and within(real, os.path.realpath(link)) for link in links)

    def relative(self, path: str) -> str:
        """From the workspace if it is inside, else absolute."""
        if not within(path, self.workspace):
            return path
        return path[len(self.workspace) :].lstrip("/") or "."
