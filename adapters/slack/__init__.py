"""Slack, through Socket Mode and the Web API."""

from adapters.slack.adapter import SlackAdapter

__all__ = ["SlackAdapter"]
