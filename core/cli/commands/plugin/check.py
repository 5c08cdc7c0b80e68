import asyncio
import os
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import click

from core.app import Bot
from core.base.errors import RoostError
from core.cli.commands.plugin._shared import plugin_folder
from core.cli.plugins_only import plugins_only
from core.config import CONFIG_FILE, Config, PluginEntry
from core.formats import BuildRequest, Finding
from core.loader.discovery import PLUGINS_FOLDER, Discovery
from core.loader.fetching import LEFT_OUT
from core.plugin import PluginInfo


@click.command("check")
@click.argument("folders", metavar="DIR...", nargs=-1, required=True)
@click.option(
    "--load/--no-load",
    default=None,
    help="Load a plugin even if Roost lacks a part of AstrBot that it uses, or only read it.",
)
@click.pass_context
def command(ctx: click.Context, folders: tuple[str, ...], load: bool | None) -> None:
    """Say what plugins use that Roost lacks, then load them in a throw-away bot and report on each.

    The exit status is 1 if one fails.
    """
    paths = [plugin_folder(ctx.obj, folder) for folder in folders]
    passed = True
    with tempfile.TemporaryDirectory(prefix="roost-check-", ignore_cleanup_errors=True) as name:
        home = Path(name).resolve()
        (home / CONFIG_FILE).touch()
        for path in paths:
            # A copy, because plugins write into their folders.
            copy = home / PLUGINS_FOLDER / path.name.lstrip("._")
            shutil.copytree(
                path, copy, ignore=shutil.ignore_patterns(*LEFT_OUT), ignore_dangling_symlinks=True
            )
            with chdir(home):
                passed &= _check_copy(home, copy, path, load)
            shutil.rmtree(copy)
    ctx.exit(0 if passed else 1)


def _check_copy(home: Path, copy: Path, original: Path, load: bool | None) -> bool:
    def say(report: str) -> None:
        click.echo(report.replace(f"{home}{os.sep}", "").replace(str(copy.relative_to(home)), str(original)))

    candidates, is_whole = Discovery(home).read(copy), True
    for each in candidates:
        for finding in each.format.lacks(each.source) if each.format else ():
            say(f"{each.manifest.plugin_id}: {finding.text}")
            is_whole &= finding.ok
    if candidates and not (is_whole if load is None else load):
        advice = "" if is_whole else "It may do without those parts. To try it, check it with --load."
        for each in candidates:
            verdict = f"not loaded, and none of its code has run. {each.error or advice}"
            say(f"{each.manifest.plugin_id}: {verdict.strip()}")
        return is_whole and not any(each.error for each in candidates)
    reports = asyncio.run(_load(home, [each.manifest.plugin_id for each in candidates]))
    for info, findings in reports:
        say(_report(info, findings))
    if not reports:
        click.echo(f"{original} holds no plugin.")
    return bool(reports) and all(
        info.state == "running" and all(each.ok for each in findings) for info, findings in reports
    )


async def _load(home: Path, ids: list[str]) -> list[tuple[PluginInfo, list[Finding]]]:
    """One that is shipped switched off is checked too."""
    config = Config(plugins=dict.fromkeys(ids, PluginEntry(enabled=True)))
    async with plugins_only(home, config, level="critical") as bot:
        infos = [info for info in bot.host.plugins.infos() if not info.bundled]
        return [(info, await _findings(bot, info)) for info in infos]


async def _findings(bot: Bot, info: PluginInfo) -> list[Finding]:
    candidate = bot.loader.supervisors[info.plugin_id].wanted
    if not candidate or not candidate.format or candidate.error:
        return []
    request = BuildRequest(bot.host.home, candidate.source, candidate.manifest, candidate.entry, _tell)
    try:
        return await candidate.format.check(request)
    except RoostError as error:
        return [] if info.error else [Finding(str(error), ok=False)]


def _tell(progress: str) -> None:
    click.echo(progress, err=True)


def _report(info: PluginInfo, findings: list[Finding]) -> str:
    parts = {
        "hooks": ", ".join(info.hooks),
        "tools": ", ".join(info.tools),
        "commands": ", ".join(f"/{name}" for name in info.commands),
        "error": info.error,
    }
    lines = [f"{info.plugin_id}: {info.state}{info.format and f' ({info.format})'}"]
    lines += [f"{title}: {text}" for title, text in parts.items() if text]
    lines += [f"{'' if each.ok else 'FAILED '}{each.text}" for each in findings]
    return "\n  ".join(line.replace("\n", "\n    ") for line in lines)
