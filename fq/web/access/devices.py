"""Pairing codes and paired browsers. Each is a file named by a hash, so any fq process can add or revoke one."""

import hashlib
import json
import os
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fq.core.errors import UsageError
from fq.core.paths import write_private
from fq.web.running import web_folder

CODE_SECONDS = 300
UNUSED_DAYS = 30
ID_CHARS = 8


@dataclass(frozen=True)
class Device:
    path: Path
    name: str
    paired: float
    seen: float
    # Who owned the connection that paired it, if that came from this machine. Its token works for nobody else.
    uid: int | None

    @property
    def id(self) -> str:
        return self.path.name[:ID_CHARS]

    @property
    def revoked(self) -> bool:
        return not self.path.exists()


class Devices:
    def __init__(self, env: Mapping[str, str]) -> None:
        self._codes, self._devices = web_folder(env) / "codes", web_folder(env) / "devices"

    def new_link(self, address: str, path: str = "/", *, own_user_only: bool = False) -> str:
        """A link that goes into a command line, which other users can read, is for `own_user_only`.

        The code is in the fragment, so that no proxy logs it and no link preview uses it up.
        """
        for old in self._codes.glob("*"):
            with suppress(FileNotFoundError):
                if old.stat().st_mtime < time.time() - CODE_SECONDS:
                    old.unlink()
        code = secrets.token_urlsafe(16)
        write_private(self._codes / _hashed(code), json.dumps(os.getuid() if own_user_only else None).encode())
        return f"{address}{path}#pair={code}"

    def spend(self, code: str, uid: int | None) -> bool:
        """Whether it was good."""
        path = self._codes / _hashed(code)
        try:
            made, owner = path.stat().st_mtime, json.loads(path.read_bytes())
            if owner is not None and uid not in (None, owner, 0):  # root may be a tunnel, and needs no link anyway
                return False
            path.unlink()  # of two who race, only one gets past this
        except FileNotFoundError:
            return False
        return time.time() - made <= CODE_SECONDS

    def add(self, name: str, uid: int | None) -> str:
        """Gives the browser's token."""
        token = secrets.token_urlsafe(32)
        record = {"name": name, "paired": time.time(), "uid": uid}
        write_private(self._devices / _hashed(token), json.dumps(record).encode())
        return token

    def find(self, token: str, uid: int | None) -> Device | None:
        device = _read(self._devices / _hashed(token))
        if not device or uid not in (None, device.uid):
            return None
        if time.time() - device.seen > 60:
            with suppress(OSError):
                os.utime(device.path)
        return device

    def listed(self) -> list[Device]:
        return sorted(filter(None, map(_read, self._devices.glob("?" * 64))), key=lambda device: device.paired)

    def revoke(self, device_id: str) -> list[Device]:
        """`all` names every device, and the links that have not been used."""
        chosen = [device for device in self.listed() if device_id in ("all", device.id)]
        if not chosen and device_id != "all":
            raise UsageError(f"No paired device has the id {device_id!r}.")
        for path in (*(device.path for device in chosen), *(self._codes.glob("*") if device_id == "all" else ())):
            path.unlink(missing_ok=True)
        return chosen


def device_name(user_agent: str) -> str:
    browsers = {"Edg": "Edge", "Firefox": "Firefox", "FxiOS": "Firefox", "Chrom": "Chrome", "CriOS": "Chrome"}
    systems = {"iPhone": "iPhone", "iPad": "iPad", "Android": "Android", "Mac": "macOS", "Windows": "Windows"}
    browser = next((name for mark, name in (browsers | {"Safari": "Safari"}).items() if mark in user_agent), "Browser")
    system = next((name for mark, name in (systems | {"Linux": "Linux"}).items() if mark in user_agent), "")
    return f"{browser} on {system}" if system else browser


def _hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _read(path: Path) -> Device | None:
    try:
        device = Device(path, seen=path.stat().st_mtime, **json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return None
    return device if time.time() - device.seen < UNUSED_DAYS * 86_400 else None
