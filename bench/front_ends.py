"""One conversation through each interface. `turn` sends a prompt, and returns when the next could be sent."""

import asyncio
import threading
from contextlib import ExitStack

from bench.harness import command
from fq.client import Client
from fq.protocol.events import ApprovalEvent, ToolOutputEvent
from fq.protocol.runs import AnswerApproval
from tests.acp.test_acp import editor_of
from tests.support.user import FQ

SIGNAL = "ready-42"  # a command prints it, and then waits for the file `seen`


def see(terminal, text):
    """Reads the bytes without drawing them, since the emulator would be most of the time."""
    terminal.process.expect_exact(text, timeout=30)


def type_in(terminal, keys):
    """In a thread, since a long paste would fill the terminal while its echo waits to be read."""
    threading.Thread(target=terminal.send, args=(keys,)).start()


def pasted(text):
    return f"\x1b[200~{text}\x1b[201~"


class FrontEnd(ExitStack):
    def __init__(self, fq):
        super().__init__()
        self.fq = fq

    def release_command(self):
        self.fq.write("seen", "")

    def watch_screen(self, terminal, approves, live):
        if approves:
            see(terminal, "[y/N]")
            terminal.enter("y")
        if live:
            see(terminal, SIGNAL)
            self.release_command()
        see(terminal, " tokens")


class CommandLine(FrontEnd):
    def turn(self, prompt, paste="", approves=False, live=False):
        """On a terminal, but a paste is piped in."""
        if paste:
            command([FQ, "ask", prompt], self.fq.env, self.fq.work, "Done", paste.encode())()
            return
        with self.fq.terminal("fq", "ask", prompt) as terminal:
            self.watch_screen(terminal, approves, live)


class Chat(FrontEnd):
    prefix = ""

    def __enter__(self):
        self.terminal = self.enter_context(self.open())
        self.await_prompt()
        return self

    def await_prompt(self):
        see(self.terminal, "\x1b[?2004h")  # a line editor that is ready asks for pastes to be marked

    def open(self):
        return self.fq.terminal("fq", "chat", PROMPT_TOOLKIT_NO_CPR="1")

    def turn(self, prompt, paste="", approves=False, live=False):
        type_in(self.terminal, f"{self.prefix}{paste and pasted(paste)}{prompt}\r")
        self.watch_screen(self.terminal, approves, live)
        self.await_prompt()

    def show(self, keys, text, then):
        """Type until the screen shows the text, and go back to the prompt."""
        self.terminal.send(keys)
        see(self.terminal, text)
        self.terminal.send(then)
        self.await_prompt()


class Zsh(Chat):
    prefix = "? "

    def open(self):
        self.fq.write(".zshrc", 'eval "$(fq init zsh)"', folder=self.fq.home)
        return self.fq.terminal("zsh", "-i")

    def pick_session(self):
        self.terminal.control("g")
        while self.terminal.process.expect_exact(["question", "\x1b[6n"], timeout=30):  # fzf asks for the cursor
            self.terminal.send("\x1b[1;1R")


class Acp(FrontEnd):
    def __enter__(self):
        self._runner, opened = self.enter_context(asyncio.Runner()), editor_of(self.fq)
        self.editor = self._runner.run(opened.__aenter__())
        self.callback(lambda: self._runner.run(opened.__aexit__(None, None, None)))
        return self

    async def _prompt(self, text, live):
        updates = self.editor.updates = []
        turn = asyncio.create_task(self.editor.prompt(text))
        while live and not (updates and SIGNAL in str(updates[-1])):
            await asyncio.sleep(0.002)
        if live:
            self.release_command()
        return await turn

    def turn(self, prompt, paste="", approves=False, live=False):
        assert self._runner.run(self._prompt(paste + prompt, live)) == "end_turn"


class Python(FrontEnd):
    def turn(self, prompt, paste="", approves=False, live=False):
        client = Client(self.fq.work, self.fq.env)
        run = client.ask(prompt, attachments={"paste.txt": paste.encode()} if paste else None)
        for event in run.events(until="end"):
            match event:
                case ApprovalEvent(approval=asked):
                    together = [edit.id for edit in asked.following]
                    client.send(AnswerApproval(approval=asked.id, approved=True, together=together))
                case ToolOutputEvent() if SIGNAL in event.text:
                    self.release_command()
        assert event.type == "done", event
