"""Bundled plugins: each a folder with manifest.json and main.py, written on the public API alone."""
