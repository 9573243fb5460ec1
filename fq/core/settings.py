"""Every setting, with its default. `FQ_` and the name in capitals is its environment variable."""

import json
import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from fq.core.messages import Usage
from fq.core.modes import Thinking

Policy = Literal["never", "ask", "focused", "auto"]  # strictest first


def _setting(default: Any, description: str, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


_SCHEME = re.compile(r"[A-Za-z][A-Za-z\d]{0,20}://")


def masked_address(address: str) -> str:
    """Any other part of an address of `notify` may be its secret."""
    return f"{scheme[0] if (scheme := _SCHEME.match(address)) else ''}…"


def _addresses(given: object) -> list[str]:
    listed = given
    if isinstance(given, str):
        listed = json.loads(given) if given.lstrip().startswith("[") else given.split()
    if not isinstance(listed, list) or not all(isinstance(one, str) and _SCHEME.match(one) for one in listed):
        raise ValueError("Each address starts with its kind, such as ntfy://, mailtos:// or https://")
    if any(one == masked_address(one) for one in listed):
        raise ValueError("An address is cut short, as fq shows them. Give the whole of it")
    return list(dict.fromkeys(listed))


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    default_model: str = _setting("", "PROVIDER:NAME. Empty: whichever key or local server is found.")
    small_model: str = _setting("", "The model for summaries, memory and light sub-agents.")
    fallback_model: str = _setting("", "Takes over when the model has no key or quota, or is down.")
    thinking: Thinking = _setting("", "Reasoning effort. Empty: the provider's default.")
    context_window: int = _setting(0, "The model's window in tokens. 0: look it up.", ge=0)
    max_output_tokens: int = _setting(0, "The longest reply. 0: the model's default.", ge=0)
    model_timeout: float = _setting(600, "Seconds that a model may make no progress.", gt=0, le=86_400)
    model_retries: int = _setting(3, "Retries of a model call that failed for a passing reason.", ge=0)
    input_price: float = _setting(0, "Dollars per million input tokens. 0: look it up.", ge=0)
    output_price: float = _setting(0, "Dollars per million output tokens. 0: look it up.", ge=0)
    max_cost: float = _setting(0, "Dollars that a run may spend before it asks. 0: no cap.", ge=0)
    max_run_tokens: int = _setting(0, "Tokens that a run may use before it asks. 0: no cap.", ge=0)

    default_mode: str = _setting("auto", "The mode of a run that names none.")
    max_steps: int = _setting(100, "Model calls after which a run sums up and ends.", ge=1)
    command_timeout: float = _setting(120, "Seconds for a command whose call names no timeout.", gt=0, le=86_400)
    verify: bool = _setting(True, "Send a run back once if it changed code and checked nothing.")

    approval_policy: Policy = _setting("ask", "Which changes ask first.")
    sandbox: Literal["on", "off"] = _setting("on", "Confine the commands that pass unasked.")
    allow: list[str] = _setting([], "Rules for calls that pass unasked, such as `run_shell(npm test)`.")
    ask: list[str] = _setting([], "Rules for calls that ask, unless the policy is `auto`.")
    deny: list[str] = _setting([], "Rules for calls that are always refused.")

    memory: bool = _setting(True, "Recall facts and past turns, and save new facts.")
    memory_top_k: int = _setting(5, "Facts and past turns that come with each turn.", ge=0, le=100)

    analysis_token_budget: int = _setting(400_000, "Tokens that an analysis may plan before it asks.", ge=0)
    send_raw_rows: bool = _setting(True, "Let the model see rows of data, and not only summaries.")
    provider_concurrency: int = _setting(
        0, "Background calls at once to one provider. 0: eight, or one for a local server.", ge=0
    )

    theme: Literal["dark", "light", "warm", "midnight"] = _setting("dark", "The terminal's colours.")
    chat_start: Literal["new", "last"] = _setting("new", "The session that `fq chat` opens.")

    # Excluded from dumps, which are stored with each run.
    notify: Annotated[list[str], BeforeValidator(_addresses)] = _setting(
        [],
        "Addresses to tell when a run waits, ends or fails with nobody attached.",
        exclude=True,
        repr=False,
        max_length=16,
    )

    queue: str = _setting("", "The queue for runs. Empty: this host's.", pattern=r"^[\w.@-]{0,80}$")
    keep_days: float = _setting(30, "Days to keep a finished run's events and command output.", gt=0, le=36_500)
    threads: int = _setting(
        32, "Runs that a worker executes at once, besides those in a tool. Read at its start.", ge=1, le=1024
    )
    idle_seconds: float = _setting(3600, "The service leaves when idle this long. Read at its start.", gt=0)
    lease_seconds: float = _setting(15, "A silent worker loses its runs after this. Read at its start.", ge=1, le=3600)

    def shown(self, name: str) -> Any:
        return list(map(masked_address, self.notify)) if name == "notify" else getattr(self, name)

    def price_of(self, usage: Usage) -> float:
        return (usage.input_tokens * self.input_price + usage.output_tokens * self.output_price) / 1e6
