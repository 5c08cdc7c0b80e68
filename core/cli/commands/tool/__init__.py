"""`roost tool`. Each module here is one of its subcommands."""

from core.cli import Commands

command = Commands("tool", package=__name__, help="List and call tools, with no model and no platform.")
