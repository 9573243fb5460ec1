"""`fq acp`: editors drive the same runs as the terminal does."""
