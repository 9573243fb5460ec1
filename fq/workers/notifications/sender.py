"""Sending through apprise, in a child process: the service never loads it, and can end a delivery that hangs."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote

from fq.core.service_environment import service_environment
from fq.core.text import one_line

AT_ONCE = 16
SEND_SECONDS = 30
NOT_UNDERSTOOD = "apprise does not understand it."


def send(letters: Sequence[Mapping[str, str]], network: Mapping[str, str]) -> list[str]:
    """For each of up to AT_ONCE letters, why it was not delivered, or "". One with only an address is not sent."""
    env = {name: text for name, text in service_environment(os.environ).items() if not name.startswith("FQ_")}
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=json.dumps(letters).encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # a traceback could quote an address
            env={**env, **network},
            timeout=2 * SEND_SECONDS,
            check=True,
        )
    except (subprocess.SubprocessError, OSError) as error:
        return [f"The process that sends it failed ({type(error).__name__})."] * len(letters)
    errors = json.loads(child.stdout.splitlines()[-1])
    return [_without(letter["address"], error) for letter, error in zip(letters, errors, strict=True)]


def faults_in(addresses: Sequence[str]) -> list[str]:
    """For each address, what is wrong with its form, or ""."""
    return send([{"address": address} for address in addresses], {}) if addresses else []


def _without(address: str, text: str) -> str:
    """Any part of an address may be its secret: for ntfy and Slack, even the one that stands for a host."""
    rest = address.partition("://")[2]
    parts = {part for form in (rest, unquote(rest)) for part in re.split(r"[/:@?&=,#]", form) if len(part) > 3}
    for part in sorted(parts, key=len, reverse=True):
        text = re.sub(re.escape(part), "…", text, flags=re.IGNORECASE)
    return one_line(text, 300)


def _deliver(letter: Mapping[str, str]) -> str:
    import apprise

    # With no image addresses, a message makes its reader fetch nothing.
    asset = apprise.AppriseAsset(app_id="fq", app_desc="fq", app_url="", image_url_mask="", image_url_logo="")
    notifier, address = apprise.Apprise(asset=asset), letter["address"]
    # A web address that is no known service's is a plain webhook, which apprise calls json:// or jsons://.
    if not (notifier.add(address) or notifier.add(re.sub(r"^http(s?)://", r"json\1://", address))):
        return NOT_UNDERSTOOD
    if "body" not in letter:
        return ""
    result = notifier.notify(letter["body"], letter["title"], letter["level"], body_format="text", timeout=SEND_SECONDS)
    return "" if result else next((entry.message for entry in result.logs()), f"{result.status.name.capitalize()}.")


if __name__ == "__main__":
    with ThreadPoolExecutor(AT_ONCE) as pool:
        print("\n" + json.dumps(list(pool.map(_deliver, json.load(sys.stdin)))), flush=True)
    os._exit(0)  # a call that timed out still has a thread
