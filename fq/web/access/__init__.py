"""Who may reach the server: pairing, devices, and the checks on every request."""
