"""The program that runs a metric or a summarizer. It works with pydantic 1 too, which lock files pin."""
