"""What the programs of several formats share, inside a worker."""
