"""Telling the user of runs that wait or end while nobody is attached. Addresses stay in owner-only files."""
