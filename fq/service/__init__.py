"""The local service: a worker with a Unix socket, which answers the clients of one user."""
