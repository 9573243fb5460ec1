"""Fetching one URL. A process of its own does it, so that a cancel or a limit ends it at once, whatever it does."""

import json
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass

from fq.core.errors import FqError
from fq.core.stop import Stop

MAX_SECONDS = 45
_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy", "ssl_cert_file", "ssl_cert_dir")


@dataclass(frozen=True)
class Page:
    content: bytes = b""  # a PDF, an image, or text in UTF-8
    status: int = 200
    moved_to: str = ""  # a redirect that was not followed
    anchor: int = 0  # the character at which the URL's fragment points


def fetch(url: str, variables: Mapping[str, str], stop: Stop, seconds: float = MAX_SECONDS) -> Page:
    env = {name: value for name, value in variables.items() if name.lower() in _VARIABLES}
    if bundle := variables.get("REQUESTS_CA_BUNDLE"):
        env.setdefault("SSL_CERT_FILE", bundle)
    command = [sys.executable, "-I", "-X", "utf8", "-m", "fq.workspace.web.download", str(seconds)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=env, cwd="/") as child:
        try:
            with stop.on_stop(child.kill):
                output, errors = child.communicate(url.encode(errors="replace"), seconds)
        except subprocess.TimeoutExpired:
            raise FqError(f"The page was not read within {seconds:g} s.") from None
        finally:
            child.kill()
    stop.check()
    if child.returncode:
        raise FqError(errors.decode(errors="replace").strip()[-400:] or "The page takes too much memory to read.")
    head, _, content = output.partition(b"\n")
    return Page(content=content, **json.loads(head))
