"""`fq web`: runs, approvals and chat in a browser. It reaches the engine only through `fq.client`."""
