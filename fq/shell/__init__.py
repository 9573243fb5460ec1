"""The zsh plugin and its completions."""
