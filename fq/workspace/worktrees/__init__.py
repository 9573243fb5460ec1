"""A branch and a checkout of a project, for one session to change by itself."""
