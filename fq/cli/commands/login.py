"""`fq login` and `fq logout`."""

import sys

import click

from fq.cli.connect import connect
from fq.cli.output import say
from fq.core.errors import UsageError
from fq.protocol.accounts import ListAccounts, LogIn, LogOut

MAX_KEY_BYTES = 16_384


@click.command()
@click.argument("provider", default="")
@click.option("--url", "--base-url", "url", default="", help="The address, if it is not the provider's own.")
def login(provider: str, url: str) -> None:
    """Keep a provider's key, typed or piped in, so that it needs no variable."""
    accounts = {account.provider: account for account in connect().send(ListAccounts())}
    typing = sys.stdin.isatty()
    if not provider and typing:
        for name, account in accounts.items():
            say(f"{name:<11} {account.key_source or ('no key' if account.needs_key else 'needs no key')}")
        provider = click.prompt("Provider", type=click.Choice(list(accounts)), show_choices=False, err=True)
    if provider.lower() not in accounts:
        raise UsageError(f"Name a provider, as in `fq login anthropic`. There are: {', '.join(accounts)}.")
    if typing:
        optional = ", or Enter for none" if url or not accounts[provider.lower()].needs_key else ""
        key = click.prompt(f"API key (not shown){optional}", default="", show_default=False, hide_input=True, err=True)
    elif len(piped := sys.stdin.buffer.read(MAX_KEY_BYTES + 1)) > MAX_KEY_BYTES:
        raise UsageError("That is too long for a key. Pipe in the key alone.")
    else:
        key = piped.decode("utf-8-sig", errors="replace")
    for line in connect().send(LogIn(provider=provider, api_key=key, url=url)):
        say(line)


@click.command()
@click.argument("provider", default="")
def logout(provider: str) -> None:
    """Forget a provider's saved key, or all of them."""
    for line in connect().send(LogOut(provider=provider)):
        say(line)
