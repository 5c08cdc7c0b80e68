"""What runs in the worker of a TaskWeaver plugin."""
