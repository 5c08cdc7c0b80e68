"""Roost's own plugins, which are also KiraAI's: a folder with a `BasePlugin` subclass in main.py."""
