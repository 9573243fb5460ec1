"""`fq web` and `fq tray`."""

import gc
import sys

import click

from fq.cli.connect import connect
from fq.cli.output import remark, say, say_table
from fq.core.errors import FqError
from fq.wording.figures import ago

_PEM = click.Path(exists=True, dir_okay=False)
_EXPOSED = (
    "This is plain HTTP. Whoever can see this network's traffic can read your conversations and files, and can take "
    "a browser's token and run commands as you. Use it only on an encrypted network, such as a VPN, or give --cert."
)


@click.group(invoke_without_command=True)
@click.option("--host", metavar="ADDRESS", help="Listen here, on a private network. Default: 127.0.0.1.")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="Default: 7878, or else a free one.")
@click.option("--url", default="", metavar="URL", help="The address that browsers use, behind a tunnel or proxy.")
@click.option("--cert", "certificate", type=_PEM, metavar="FILE", help="Serve HTTPS with this certificate.")
@click.option("--key", type=_PEM, metavar="FILE", help="The certificate's key, if it is in a file of its own.")
@click.option("--no-open", is_flag=True, help="Do not open a browser.")
@click.pass_context
def web(
    context: click.Context,
    host: str | None,
    port: int | None,
    url: str,
    certificate: str | None,
    key: str | None,
    no_open: bool,
) -> None:
    """Serve every run, approval and chat to paired browsers.

    The first line of output is a link that pairs one browser, within five minutes. If the server is already running,
    this only prints a new link.
    """
    if context.invoked_subcommand:
        return
    from fq.web.listening import listen
    from fq.web.running import announce, running_address

    place = connect().context
    running = running_address(place.env)
    if running and not (host or url or certificate) and (port is None or running.endswith(f":{port}")):
        _invite(running, not no_open)
        return
    listening = listen(host or "127.0.0.1", port, url, certificate, key)
    announce(place.env, address := listening.site.origins[0])
    _invite(address, not no_open)
    if not certificate and (url.startswith("http:") or not listening.is_private):
        remark(_EXPOSED)
    remark("Ctrl-C stops the server. Runs go on without it.")
    from fq.web.serving import serve

    gc.enable()
    serve(listening, place.cwd, place.env, certificate, key)


def _invite(address: str, in_browser: bool) -> None:
    import segno

    from fq.web.access.devices import CODE_SECONDS, Devices
    from fq.web.browser import open_in_browser
    from fq.web.running import is_local

    env = connect().context.env
    say(link := Devices(env).new_link(address))
    sys.stdout.flush()
    if sys.stderr.isatty() and not is_local(address):
        segno.make(link).terminal(sys.stderr, compact=True)
    remark(f"That link pairs one browser, within {CODE_SECONDS // 60} minutes. Run `fq web` again for another.")
    if in_browser:
        open_in_browser(env, address)


@web.command()
def devices() -> None:
    """List the paired browsers."""
    from fq.web.access.devices import Devices

    if not (found := Devices(connect().context.env).listed()):
        remark("No browser is paired.")
        return
    rows = [(device.id, device.name, f"{ago(device.paired)} ago", f"{ago(device.seen)} ago") for device in found]
    say_table([("ID", "DEVICE", "PAIRED", "SEEN"), *rows])


@web.command()
@click.argument("device")
def revoke(device: str) -> None:
    """Unpair a browser, by its id, or `all`. Its open pages stop at once."""
    from fq.web.access.devices import Devices

    names = [found.name for found in Devices(connect().context.env).revoke(device)]
    remark(f"Revoked {', '.join(names)}." if names else "No browser was paired.")


@click.command()
@click.option("--new-chat", is_flag=True, help="Only open a new chat, as the hotkey does. For a desktop's shortcut.")
def tray(new_chat: bool) -> None:
    """Show waiting runs in the menu bar.

    It notifies when a run needs you, and Ctrl-Shift-Space opens a new chat. It needs the extra `desktop`.
    """
    from fq.tray.pages import Pages

    client = connect(window=False)
    if new_chat:
        Pages(client.context.env).open("/new")
        return
    if sys.platform != "darwin" and not any(map(client.context.env.get, ("DISPLAY", "WAYLAND_DISPLAY"))):
        raise FqError("There is no desktop here: neither DISPLAY nor WAYLAND_DISPLAY is set. `fq web` needs none.")
    try:
        from fq.tray.launcher import run_launcher
    except ImportError as error:
        raise FqError(f"The launcher cannot load: {error}. In fq's folder, run: pip install '.[desktop]'") from None
    gc.enable()
    run_launcher(client, remark)
