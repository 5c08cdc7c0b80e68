"""`roost plugin`. Each module here is one of its subcommands."""

from core.cli import Commands

command = Commands("plugin", package=__name__, help="Write, install, list and check plugins.")
