"""Notifications on their way: an owner-only file for each message and address, until it is delivered."""

import hashlib
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter

from fq.core.paths import write_private
from fq.core.settings import masked_address
from fq.workers.notifications.messages import Notification

RETRY_SECONDS = (5, 30, 120, 600, 1800, 3600, 7200, 14_400, 28_800, 28_800)
FAILURE_KEPT_SECONDS = 7 * 86_400
_NETWORK_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy", "requests_ca_bundle", "ssl_cert_file")


@dataclass
class Recipients:
    addresses: list[str]
    network: dict[str, str]  # the variables that choose a proxy and the certificates

    @classmethod
    def of(cls, addresses: Sequence[str], env: Mapping[str, str]) -> Self:
        return cls(list(addresses), {name: text for name, text in env.items() if name.lower() in _NETWORK_VARIABLES})


@dataclass
class Delivery:
    message: Notification
    address: str  # empty once it has been given up
    label: str  # names the address, and holds no secret
    network: dict[str, str]
    due: float = 0.0  # its next try, or once it has been given up, when it is forgotten
    tries: int = 0
    error: str = ""


_DELIVERY = TypeAdapter(Delivery)


def folder_in(state_dir: Path) -> Path:
    return state_dir / "notifications" / "outbox"


def label_of(position: int, address: str) -> str:
    return f"address {position + 1} ({masked_address(address)})"


def post(state_dir: Path, recipients: Recipients, message: Notification) -> None:
    for position, address in enumerate(recipients.addresses):
        path = folder_in(state_dir) / f"{_digest(address)}-{_digest(message.key)}"
        if not path.exists():
            _save(path, Delivery(message, address, label_of(position, address), recipients.network))


def read_all(state_dir: Path) -> dict[Path, Delivery]:
    found = {}
    for path in folder_in(state_dir).glob("*-" + "[0-9a-f]" * 16):
        with suppress(OSError, ValueError):  # delivered meanwhile, or emptied by a power cut
            found[path] = _DELIVERY.validate_json(path.read_bytes())
    return found


def note_success(path: Path) -> None:
    """An address that works again is no longer complained of."""
    path.unlink(missing_ok=True)
    for other in path.parent.glob(f"{path.name.partition('-')[0]}-*"):
        with suppress(OSError, ValueError):
            if not _DELIVERY.validate_json(other.read_bytes()).address:
                other.unlink()


def note_failure(path: Path, delivery: Delivery, error: str) -> None:
    if delivery.tries < len(RETRY_SECONDS):
        delivery.due = time.time() + RETRY_SECONDS[delivery.tries]
    else:
        delivery.address, delivery.network, delivery.due = "", {}, time.time() + FAILURE_KEPT_SECONDS
    delivery.tries, delivery.error = delivery.tries + 1, error
    _save(path, delivery)


def _save(path: Path, delivery: Delivery) -> None:
    write_private(path, _DELIVERY.dump_json(delivery))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
