"""Requests for a front end with pages and forms."""
