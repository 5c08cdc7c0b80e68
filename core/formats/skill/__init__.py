"""Agent skills: a folder with a SKILL.md. Each is one tool, which gives its instructions and its files."""
