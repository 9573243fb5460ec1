"""The requests about schedules."""
