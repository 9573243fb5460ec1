"""Where a client stands, and the settings and environment that follow from that."""

import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from fq.core.config import RULE_LISTS, Config, load_config, parse_setting
from fq.core.errors import UsageError
from fq.core.paths import home_dir, state_dir, workspace_of
from fq.core.project_rules import with_copies
from fq.core.runs import Environment
from fq.protocol.wire import ClientContext
from fq.store.approvals import project_key
from fq.workers.environments import environment_of
from fq.workers.hosts import name_in
from fq.workspace.worktrees.record import made_at

if TYPE_CHECKING:
    from fq.tools.extensions import SetupFolders

_GONE = "The current directory no longer exists. Change to one that does."


class Caller:
    def __init__(self, context: ClientContext) -> None:
        self.context = context
        self.cwd, self.env, self.flags = context.cwd, context.env, context.settings

    @cached_property
    def workspace(self) -> str:
        if not self.cwd or not os.path.isdir(self.cwd):
            raise UsageError(
                f"The directory {self.cwd} does not exist. Change to one that does." if self.cwd else _GONE
            )
        if self.cwd != self.cwd.encode(errors="replace").decode():
            raise UsageError("The current directory's name is not UTF-8. Rename it, or work from its parent.")
        return workspace_of(self.cwd)

    @cached_property
    def project_folder(self) -> str:
        """The workspace, or if that is a worktree that fq made, the checkout that it was made from."""
        worktree = made_at(Path(state_dir(self.env)), self.workspace)
        return worktree.project if worktree else self.workspace

    @property
    def project(self) -> str:
        return project_key(name_in(state_dir(self.env)), self.project_folder)

    @cached_property
    def config(self) -> Config:
        flags = {name: parse_setting(name, text) for name, text in self.flags.items()}
        config = load_config(self.env, Path(self.project_folder), flags)
        for name in RULE_LISTS if self.project_folder != self.workspace else ():
            rules = with_copies(getattr(config.settings, name), self.project_folder, self.workspace, home_dir(self.env))
            config.settings = config.settings.model_copy(update={name: rules})
        return config

    @cached_property
    def environment(self) -> Environment:
        environment = environment_of(self.env, self.config, self.context.umask)
        return replace(environment, mcp_servers=[*environment.mcp_servers, *map(dict, self.context.mcp_servers)])

    @property
    def setup(self) -> "SetupFolders":
        from fq.tools.extensions import SetupFolders

        return SetupFolders(Path(self.project_folder), self.env, self.config.trusted)

    @property
    def window(self) -> str:
        """The shell window, if the zsh plugin is there to announce what happens."""
        return self.env.get("_FQ_WINDOW", "")
