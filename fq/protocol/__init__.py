"""What clients and the service say to each other. It needs only the standard library, so that a client starts fast."""
