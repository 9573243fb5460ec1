"""Providers' keys. They go in, and never come out."""

from fq.protocol.frames import Change, Request
from fq.protocol.records import Record


class AccountInfo(Record):
    provider: str
    address: str
    needs_key: bool
    key_source: str  # empty if there is no key
    logged_in: bool


class ListAccounts(Request[list[AccountInfo]]):
    pass


class LogIn(Change[list[str]]):
    """Gives what to tell the user."""

    provider: str
    api_key: str
    url: str = ""


class LogOut(Change[list[str]]):
    provider: str = ""  # empty: all
