"""The choices that an editor shows beside its prompt: the mode, the model and the approval policy."""

from fq.acp.updates import Update
from fq.client import Client
from fq.protocol.sessions import GetNextTurn
from fq.protocol.settings import ListModes
from fq.wording.next_turn import POLICIES

SETTINGS = {"mode": "default_mode", "model": "default_model", "approval": "approval_policy"}  # by the option's id


def config_options(client: Client, models: list[str]) -> list[Update]:
    next_turn = client.send(GetNextTurn())
    modes = {mode.name: mode.description for mode in client.send(ListModes()).modes if not mode.role}
    return [
        _select("mode", "mode", next_turn.mode, modes),
        *([_select("model", "model", next_turn.model, dict.fromkeys(models, ""))] if next_turn.model else []),
        _select("approval", "_approval", next_turn.policy, POLICIES),
    ]


def _select(id: str, category: str, current: str, choices: dict[str, str]) -> Update:
    values = choices if current in choices else {current: "", **choices}
    options = [{"value": value, "name": value, "description": about or None} for value, about in values.items()]
    return {
        "type": "select",
        "id": id,
        "name": id.title(),
        "category": category,
        "currentValue": current,
        "options": options,
    }
