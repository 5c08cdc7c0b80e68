"""What runs in the interpreter's own environment."""
