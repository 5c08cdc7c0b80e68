"""Setting up a home: what `roost init` and the first run share."""
