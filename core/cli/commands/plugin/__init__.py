"""`roost plugin`. Each module here is one of its subcommands."""

from core.cli import Commands

command = Commands("plugin", package=__name__, help="Install, list and check plugins.")
