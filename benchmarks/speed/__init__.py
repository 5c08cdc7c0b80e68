"""What a turn, a start and an idle bot cost. Run it with `python -m benchmarks.speed`."""
