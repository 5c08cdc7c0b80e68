"""Each module defines `command`, which gets the home through `click.pass_obj`."""
