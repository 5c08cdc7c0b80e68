"""`roost doctor`."""

import asyncio
from pathlib import Path

import click

from adapters.console.view import printable, progress_bar
from core.base.logs import Logs, Record
from core.base.secrets import Secrets
from core.cli.plugins_only import wait_for_no_thread
from core.cli.setup.checks import findings


@click.command()
@click.pass_obj
def command(home: Path) -> None:
    """Check the configuration and each provider, adapter and plugin."""
    wait_for_no_thread()
    if failures := asyncio.run(_report(home)):
        raise click.ClickException(f"{failures} of the checks failed.")
    click.echo("All is well.")


async def _report(home: Path) -> int:
    secrets, failures = Secrets(), 0
    Logs(secrets, _show_progress)
    async for finding in findings(home, secrets):
        mark = click.style("ok  ", fg="green") if finding.ok else click.style("FAIL", fg="red")
        text = printable(secrets.redact(f"{finding.subject}: {finding.text}"))
        click.echo(f"{mark}  " + text.replace("\n", "\n      "))
        failures += not finding.ok
    return failures


def _show_progress(record: Record) -> None:
    """The rest of the log would only repeat the findings."""
    if (percent := record.get("percent")) is not None and percent % 10 == 0:
        click.echo(f"      {progress_bar(record['event'], percent)}", err=True)
