"""The nodes of the agent's graph, each in the file of its name, and what they use."""
