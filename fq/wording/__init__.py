"""Words and figures for people, which more than one front end shows."""
