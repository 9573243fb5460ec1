"""One module for each screen. Each has a `screen`, which the app finds by itself."""
