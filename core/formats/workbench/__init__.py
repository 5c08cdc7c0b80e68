"""Summary Workbench's plugins: metrics and summarizers, in a folder or served over HTTP."""

from core.formats.workbench.format import WorkbenchFormat

__all__ = ["WorkbenchFormat"]
