"""What runs in the worker of an isolated native plugin. That has the host's Python, and its plugin API."""
