"""`fq chat`."""
