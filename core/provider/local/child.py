"""Run `main(*ARGUMENTS)` of a script, in a process that ends with the host: `child.py SCRIPT ARGUMENTS…`.

The host holds this process's stdin open, and the system closes it however the host ends. The scripts are
run by path and import nothing of Roost's, which would cost half a second and 40 MB.
"""

import os
import runpy
import sys
import threading


def end_with_host() -> None:
    while os.read(0, 1):
        pass
    os._exit(0)


if __name__ == "__main__":
    # The script's imports come first: on Windows, loading a library waits for a pending read of stdin.
    script = runpy.run_path(sys.argv[1])
    threading.Thread(target=end_with_host, daemon=True).start()
    script["main"](*sys.argv[2:])
