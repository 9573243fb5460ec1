"""An LLM agent for the terminal whose runs cannot be lost."""

__version__ = "0.2.0"
