"""Huey queues, leases, the runner and recovery."""
