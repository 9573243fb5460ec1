"""What a chat makes of the keys that are typed during a run."""

from fq.cli.chat import slash
from fq.cli.chat.completer import ChatCompleter
from fq.cli.commands.shared import ChatState
from fq.cli.terminal.controls import Typing
from fq.wording.inputs import own_command
from fq.wording.next_turn import POLICIES


class ChatTyping(Typing):
    def __init__(self, chat: ChatState) -> None:
        super().__init__("run")
        self._chat, self.completer = chat, ChatCompleter(chat.session)

    def take_command(self, line: str) -> bool:
        """A change of policy is for the run under way. Any other command waits until that is done."""
        name, _, policy = line.strip().partition(" ")
        if name == "/approval" and policy in POLICIES:
            self.new_policy = self._chat.flags["approval_policy"] = policy
        elif own_command(line) is not None or slash.is_command(line.strip()):
            self.queued.append(line)
        else:
            return False
        return True

    def next_policy(self) -> None:
        self.new_policy = self._chat.next_policy()
