"""The state machines. Wiring only: the steps are in fq.nodes."""
