"""AWorld's tools: Python files that register functions or environments when they are imported."""
