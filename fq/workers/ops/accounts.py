"""`fq login` and `fq logout`."""

from dataclasses import asdict

from fq.models import accounts
from fq.store.tables import Json
from fq.workers.call import Call, Caller


def show(call: Call, caller: Json) -> list[Json]:
    return [asdict(account) for account in accounts.list_accounts(Caller(**caller).environment.for_models)]


def login(call: Call, caller: Json, provider: str, key: str, url: str = "") -> list[str]:
    return accounts.log_in(Caller(**caller).environment.for_models, provider, key, url)


def logout(call: Call, caller: Json, provider: str = "") -> list[str]:
    return accounts.log_out(Caller(**caller).environment.for_models, provider)
