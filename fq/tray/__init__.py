"""`fq tray`: the launcher in the menu bar. It needs the extra `desktop`."""
