"""Plumbing that every other package may use. It knows nothing of chats, models or plugins."""
