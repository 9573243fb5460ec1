"""Running commands: once, confined if need be, and beyond the life of their worker."""
