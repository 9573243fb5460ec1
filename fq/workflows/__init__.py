"""The workflow format, its templates, and the rules by which steps follow one another."""
