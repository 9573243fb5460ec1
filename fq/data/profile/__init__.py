"""Measuring every row of a table, with no model. `build.profile` is the way in."""
