"""`fq model`, `fq mode`, `fq setting`, `fq trust` and `fq mcp`."""

import json

import click

from fq.cli.commands.shared import as_json, chat_state, here, pick, verbs
from fq.cli.connect import connect
from fq.cli.output import remark, say, say_json, say_table
from fq.core.errors import FqError
from fq.protocol import settings
from fq.wording.advice import with_advice


def _store(name: str, text: str | None) -> None:
    path = connect().send(settings.StoreSetting(name=name, text=text))
    if chat := chat_state():
        chat.flags[name] = text if name in ("default_model", "default_mode") else None
    now = "set" if name == "notify" else f"now {text}"  # its addresses hold secrets
    say(f"{name} is {'back to its default' if text is None else now}, in {path}.")


@verbs
def model() -> None:
    """Show or set the model."""


@model.command("show")
@click.argument("provider", default="")
@as_json
def show_models(provider: str, as_json: bool) -> None:
    """Show the model in use, and those that the providers list."""
    found = here().send(settings.ListModels(provider=provider))
    try:
        current = here().send(settings.GetModel())
    except FqError as error:
        current = None
        found.faults = [*found.faults, with_advice(str(error), error.code, error.subject)]
    if as_json:
        say_json({"current": current, **vars(found)})
        return
    for name in dict.fromkeys(filter(None, [None if provider else current, *found.models])):
        say(f"{'*' if name == current else ' '} {name}")
    for fault in dict.fromkeys(found.faults):
        remark(fault)


@model.command("set")
@click.argument("default_model", metavar="[PROVIDER:NAME]", required=False)
def set_model(default_model: str | None) -> None:
    """Make it the default. With no name, pick one."""
    _store("default_model", pick("model") if default_model is None else default_model)


@verbs
def mode() -> None:
    """Show or set the mode."""


@mode.command("show")
@as_json
def show_modes(as_json: bool) -> None:
    """List the modes, and the roles of sub-agents."""
    found = here().send(settings.ListModes())
    if as_json:
        say_json(found)
        return
    rows = [
        ("*" * (m.name == found.current), m.name, "Sub-agent: " * m.role + m.description)
        for m in sorted(found.modes, key=lambda listed: listed.role)
    ]
    say_table([("", "MODE", "WHAT IT DOES"), *rows])
    for fault in found.faults:
        remark(fault)


@mode.command("set")
@click.argument("default_mode", metavar="[MODE]", required=False)
def set_mode(default_mode: str | None) -> None:
    """Make it the default. With no name, pick one."""
    _store("default_mode", default_mode or pick("mode"))


@verbs
def setting() -> None:
    """Show or change settings."""


@setting.command("show")
@click.argument("setting_name", metavar="[NAME]", default="")
@as_json
def show_settings(setting_name: str, as_json: bool) -> None:
    """Show each value, and where it came from."""
    found = here().send(settings.ListSettings(name=setting_name))
    if as_json:
        say_json(found)
        return
    chosen = chat.flags if (chat := chat_state()) else {}
    rows = [
        (s.name, json.dumps(s.value, ensure_ascii=False), "this chat" if chosen.get(s.name) else s.source)
        for s in found
    ]
    say_table([("SETTING", "VALUE", "FROM"), *rows])
    if setting_name:
        say(found[0].about)


@setting.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("setting_name", metavar="NAME")
@click.argument("value")
def set_setting(setting_name: str, value: str) -> None:
    """Write a value to your config.toml. A list is written as JSON."""
    _store(setting_name, value)


@setting.command("unset")
@click.argument("setting_name", metavar="NAME")
def unset_setting(setting_name: str) -> None:
    """Remove a value from your config.toml."""
    _store(setting_name, None)


@click.command()
@click.option("--revoke", is_flag=True, help="Ignore them again.")
def trust(revoke: bool) -> None:
    """Let this project's .env, .fq/, .mcp.json, skills and saved prompts take effect.

    They can run programs and choose the model's address, so read them first. Any change to them ends the trust.
    """
    found = connect().send(settings.SetTrust(trusted=not revoke))
    if revoke:
        say(f"{found.workspace} is no longer trusted.")
    else:
        say("\n  ".join([f"Trusted {found.workspace}, until one of these changes:", *(found.files or ["(none)"])]))


@verbs
def mcp() -> None:
    """Show MCP servers, script tools and skills."""


@mcp.command("login")
@click.option("--no-open", is_flag=True, help="Only print the address, as for a browser on another machine.")
@click.argument("server")
def log_in_to_server(server: str, no_open: bool) -> None:
    """Sign in to a server in your browser."""
    from fq.cli.server_login import log_in

    log_in(connect(), server, opens=not no_open)
    say(f"Signed in to {server}.")


@mcp.command("logout")
@click.argument("server")
def log_out_of_server(server: str) -> None:
    """Delete a server's tokens, and have them revoked if it can."""
    connect().send(settings.ServerLogout(server=server))
    say(f"Signed out of {server}.")


@mcp.command("show")
@as_json
def show_tools(as_json: bool) -> None:
    """Connect to each server, and list its tools or its fault."""
    found = connect().send(settings.ListAddedTools())
    if as_json:
        say_json(found)
        return
    for title, tools in found.groups.items():
        rows = [(tool.name, "asks" if tool.asks else "reads", tool.about[:200]) for tool in tools]
        say_table([(title, "", f"{len(tools)} tools"), *rows])
        say("")
    for fault in found.faults:
        say(f"✗ {fault}")
    if not found.groups and not found.faults:
        say("There are none. Add [[mcp_servers]] to config.toml, or a script to tools/ beside it.")
