"""Logging in and out."""

from fq.models import accounts
from fq.protocol.accounts import AccountInfo, ListAccounts, LogIn, LogOut
from fq.service.connection import Connection


def list_accounts(connection: Connection, request: ListAccounts) -> list[AccountInfo]:
    return [AccountInfo(**vars(found)) for found in accounts.list_accounts(connection.caller.environment.for_models)]


def log_in(connection: Connection, request: LogIn) -> list[str]:
    return accounts.log_in(connection.caller.environment.for_models, request.provider, request.api_key, request.url)


def log_out(connection: Connection, request: LogOut) -> list[str]:
    return accounts.log_out(connection.caller.environment.for_models, request.provider)
