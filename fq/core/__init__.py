"""Plain types and settings that every layer shares."""
