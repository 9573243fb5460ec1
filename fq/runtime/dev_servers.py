"""Telling the user and the model where the servers in the sandbox can be opened."""

from pathlib import Path

from fq.runtime.context import RunContext, session_folder
from fq.workspace.processes.network import SessionNetwork


def network_of(state_dir: Path, session: str) -> SessionNetwork:
    return SessionNetwork(session_folder(state_dir, session) / "network")


def announce(context: RunContext) -> str:
    """Send a notice of each port that has opened since the last call. Returns the same news for the model."""
    opened = network_of(context.state_dir, context.run.session).new_addresses()
    for port, address in opened.items():
        context.notice(f"The server on the sandbox's port {port} is open to you at {address}")
    return " ".join(
        f"Port {port} is open: commands reach it at localhost:{port}, and the user's browser at {address}"
        for port, address in opened.items()
    )
