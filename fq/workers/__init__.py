"""The service: its socket, Huey queues, leases and recovery."""
