"""The nodes of a workflow's graph: one for each kind of step, and those that join them."""
