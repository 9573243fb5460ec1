"""The run's context, which nodes and tools share."""
