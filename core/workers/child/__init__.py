"""The inside of a worker.

Code in a package called `child` runs in a plugin's environment. So it works on Python 3.8, needs only
the standard library to start, and reaches other `child` packages by relative imports.
"""
