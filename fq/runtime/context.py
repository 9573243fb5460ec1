"""What the nodes and tools of a run are given. It is LangGraph's runtime context, so none of it is saved."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, TypeVar

from fq.core.capacity import Capacity
from fq.core.modes import Mode
from fq.core.paths import config_dir, home_dir
from fq.core.paths import state_dir as state_dir_of
from fq.core.runs import Environment, Run, RunInput
from fq.core.settings import Settings
from fq.core.stop import Stop
from fq.memory.database import MemoryDatabase, memory_in
from fq.memory.history import HISTORY, History
from fq.models.providers import KEY_VARIABLES
from fq.policy.action import Place
from fq.policy.decide import may_read
from fq.policy.rules import Rules
from fq.policy.secrets import Redactor, redactor_for
from fq.protocol.events import NoticeEvent
from fq.runtime import session_variables
from fq.runtime.redaction import RedactingTranscript
from fq.store.approvals import project_key
from fq.store.leased import LeasedRun
from fq.store.notes import Topic
from fq.store.records import Transaction
from fq.store.transcript import Transcript
from fq.workspace.processes.commands import boot_id, find_bash
from fq.workspace.worktrees.python_path import python_path

T = TypeVar("T")
# Nothing is there to press a key, so nothing may wait for one.
_NO_TERMINAL = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "MANPAGER": "cat",
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_EDITOR": "false",
    "GIT_TERMINAL_PROMPT": "0",
    "TERM": "dumb",
}
_FQ_ONLY = {
    *KEY_VARIABLES,
    "FQ_REDIS_URL",
    "FQ_NOTIFY",
    "FQ_SESSION",
    "_FQ_SHELL_CONTEXT",
    "_FQ_WINDOW",
    "_FQ_WINDOW_OF",
    "_FQ_TYPED_AHEAD",
}


@dataclass
class RunContext:
    leased: LeasedRun
    request: RunInput
    settings: Settings
    environment: Environment
    modes: dict[str, Mode]
    host: str  # the worker's
    state_dir: Path  # where this host keeps the run's files
    leaving: Stop  # set when the worker wants to hand its runs over
    # Submits a run that goes on by itself, with this run's environment. Repeating it changes nothing.
    launch: Callable[[Run, RunInput], None]
    capacity: Capacity = field(default_factory=lambda: Capacity(1))  # of the worker
    memo: dict[str, Any] = field(default_factory=dict)  # for what other modules work out once for a run

    @property
    def run(self) -> Run:
        return self.leased.run

    @property
    def stop(self) -> Stop:
        return self.leased.stop

    @property
    def mode(self) -> Mode:
        return self.modes[self.run.mode]

    @property
    def folder(self) -> Path:
        """For the run's own files. It is removed when the run expires."""
        return run_folder(self.state_dir, self.run.id)

    @cached_property
    def site(self) -> str:
        """This host's state folder, in this boot. It is journalled with a command, which may start only there.

        Elsewhere a missing claim proves nothing: a worker that lost the run can have left a folder of the same name,
        and a power cut can lose a claim.
        """
        return hashlib.sha256(repr((self.host, str(self.state_dir), boot_id())).encode()).hexdigest()[:12]

    @cached_property
    def transcript(self) -> Transcript:
        return RedactingTranscript(self.leased, self.history.first, self.redact)

    @cached_property
    def history(self) -> History:
        return self.notes(HISTORY)

    def save_history(self, tx: Transaction, run: Run) -> None:
        HISTORY.put(tx, run.transcript, self.history)

    @property
    def project(self) -> str:
        return project_key(self.run.origin.host, self.request.project_folder)

    @property
    def memory(self) -> MemoryDatabase:
        return memory_in(self.state_dir)

    @cached_property
    def place(self) -> Place:
        env = self.environment.variables
        private = {self.state_dir, Path(state_dir_of(env)), Path(config_dir(env))}
        if self.request.project:  # it can hold the model's key, like the workspace's own
            private.add(Path(self.request.project, ".env"))
        home = Path(home_dir(env)).resolve()
        return Place(Path(self.request.workspace), Path(self.request.cwd), home, tuple(sorted(private)))

    @cached_property
    def root_session(self) -> str:
        """Its own session, or that of the run that it is a part of."""
        return self.run.session or self.leased.records.run(self.run.root).transcript

    @cached_property
    def session_variables(self) -> dict[str, str]:
        has_hooks = self.environment.hooks
        return session_variables.load(session_folder(self.state_dir, self.root_session)) if has_hooks else {}

    def forget_environment(self) -> None:
        """After the run's directory or its session's variables have changed."""
        for derived in ("place", "may_read", "session_variables", "command_env", "redactor"):
            vars(self).pop(derived, None)

    @cached_property
    def command_env(self) -> dict[str, str]:
        """The client's environment, less the model's keys."""
        kept = {name: value for name, value in self.environment.variables.items() if name not in _FQ_ONLY}
        if self.request.project:
            kept |= python_path(self.request.project, self.request.workspace, kept)
        return {**kept, **self.session_variables, **_NO_TERMINAL, "PWD": self.request.cwd}

    @cached_property
    def bash(self) -> str:
        return find_bash(self.command_env)

    @cached_property
    def may_read(self) -> Callable[[str], bool]:
        """For tools that read whole folders: false for an absolute path that a rule or secrecy guards."""
        return may_read(self.place, Rules((), self.settings.ask, self.settings.deny))

    @cached_property
    def redactor(self) -> Redactor:
        environments = (self.environment.variables, self.environment.for_models, self.session_variables)
        return redactor_for(
            environments, (self.request.project_folder, self.request.workspace, self.request.cwd), self.state_dir
        )

    def redact(self, text: str) -> str:
        return self.redactor(text)

    @cached_property
    def redact_cached(self) -> Callable[[str], str]:
        """For text that every request repeats."""
        return lru_cache(maxsize=256)(self.redact)

    def path(self, given: str) -> Path:
        """A path as a model wrote it, made absolute."""
        if given == "~" or given.startswith("~/"):
            return self.place.home / given[2:]
        return self.place.cwd / given

    def notes(self, topic: Topic[T]) -> T:
        return topic.get(self.leased.store, self.run.transcript)

    def notice(self, text: str) -> None:
        self.leased.emit(NoticeEvent(text=self.redact(text)))


def run_folder(state_dir: Path, run_id: str) -> Path:
    return state_dir / "runs" / run_id


def session_folder(state_dir: Path, session: str) -> Path:
    return state_dir / "sessions" / session
