"""What becomes of the files that runs changed: diff, undo, rewind, and worktrees."""
