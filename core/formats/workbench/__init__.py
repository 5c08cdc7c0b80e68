"""Summary Workbench's plugins: metrics and summarizers, in a folder or served over HTTP."""
