"""Where the web app was last served, for the links in notifications. A link pairs no browser."""

from pathlib import Path

from fq.core.paths import write_private

DEFAULT_PORT = 7878


def remember(state_dir: str | Path, address: str) -> None:
    write_private(Path(state_dir, "web-address"), address.encode())


def remembered(state_dir: str | Path) -> str:
    path = Path(state_dir, "web-address")
    return path.read_text() if path.exists() else ""


def link_to(state_dir: Path, screen: str) -> str:
    return f"{remembered(state_dir).rstrip('/') or f'http://127.0.0.1:{DEFAULT_PORT}'}/{screen}"
