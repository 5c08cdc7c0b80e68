"""TaskWeaver's plugins: each is a YAML file that describes a function, and a Python file that holds it."""

from core.formats.taskweaver.format import TaskWeaverFormat
from core.formats.taskweaver.running import run_tests

__all__ = ["TaskWeaverFormat", "run_tests"]
