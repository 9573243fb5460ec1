"""Hooks: the user's commands, run at fixed points of the agent's loop."""
