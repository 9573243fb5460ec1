"""Firing schedules."""
