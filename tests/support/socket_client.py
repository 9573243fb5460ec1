"""Speaking to the service without `fq.client`, to send what that never would."""

import json
import socket

from fq import __version__
from fq.protocol import wire


def envelope(fq, op="ListRuns", request=None, **changes):
    context = {"cwd": str(fq.work), "env": fq.env, "umask": 0o022}
    sender = {"protocol": wire.PROTOCOL_VERSION, "version": __version__, "build": wire.build()}
    return {**sender, "op": op, "request": request or {}, "context": context, **changes}


def exchange(fq, sent):
    """Gives the answer's last frame, or None if the service hung up without one."""
    with socket.socket(socket.AF_UNIX) as link:
        wire.at_socket(f"{wire.service_path(fq.env)}.sock", link.connect)
        try:
            link.sendall((sent if isinstance(sent, bytes) else json.dumps(sent).encode()) + b"\n")
            lines = [line for line in link.makefile("rb") if line.strip()]
        except ConnectionError:
            return None
    return json.loads(lines[-1]) if lines else None
