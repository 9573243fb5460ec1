"""Everyday errands, checked by their outcome, for fq and Codex CLI on one real model."""
