import asyncio
import os
import socket
import subprocess
import sys
import tomllib

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from core.base.errors import RoostError
from core.formats.git import split_ref
from core.loader.installing import Installer
from tests.files import commit, git, write, zipped
from tests.loader.dice import DICE, MAIN

pytestmark = pytest.mark.slow

SPEC = "name: {0}\nenabled: false\ndescription: d\nparameters: []\nreturns: []\n"
PAIRS = {
    file: text
    for name in ("one", "two")
    for file, text in ((f"{name}.yaml", SPEC.format(name)), (f"{name}.py", "import taskweaver"))
}


@pytest.fixture
def installer(bot):
    return Installer(bot.home)


def installed(bot):
    return sorted(path.name for path in (bot.home / "data/plugins").iterdir())


async def roll(bot):
    await bot.sync()
    return await bot.private().ask("/roll")


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (zipped(DICE), "dice-1.2.0"),
        (
            zipped({**{f"dice-main/{n}": t for n, t in DICE.items()}, "__MACOSX/dice-main/._main.py": ""}),
            "dice",
        ),
        (zipped(DICE, "dice\\"), "dice"),
        (zipped(DICE | {"manifest.json": '{"plugin_id": "骰子"}'}, "whatever/"), "骰子"),
    ],
    ids=["flat", "wrapped", "backslashes", "manifest"],
)
async def test_a_zip(bot, installer, tmp_path, content, name):
    (tmp_path / "dice-1.2.0.zip").write_bytes(content)
    assert await installer.install(str(tmp_path / "dice-1.2.0.zip")) == installed(bot) == [name]
    assert await roll(bot) == "1"


async def test_an_astrbot_plugin_gets_the_folder_that_astrbot_would_give_it(bot, installer):
    metadata = "name: astrbot_plugin_dice\nauthor: marsh\nversion: 1\ndesc: Rolls."
    await installer.install(zipped(DICE | {"metadata.yaml": metadata}, "Dice-Bot-main/"))
    assert installed(bot) == ["astrbot_plugin_dice"]


async def test_a_zip_by_its_url(bot, installer):
    async def serve(request):
        return web.Response(body=zipped(DICE))

    async with RawTestServer(serve) as server:
        assert await installer.install(f"http://127.0.0.1:{server.port}/dice.zip") == ["dice"]
        await installer.remove("dice")
        await bot.configure(f'[media]\nproxy = "http://127.0.0.1:{server.port}"')
        with socket.socket() as deaf:  # Only the proxy answers for this address.
            deaf.bind(("127.0.0.1", 0))
            assert await installer.install(f"http://127.0.0.1:{deaf.getsockname()[1]}/dice.zip") == ["dice"]
    assert await roll(bot) == "1"


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (zipped({"README.md": "hello"}), "holds no plugin"),
        (zipped({}), "holds no plugin"),
        (zipped({"main.py": "print(1)"}), "defines no plugin"),
        (zipped({"main.py": "class BasePlugin("}), "main.py"),
        (zipped(DICE | {"../../../escaped.py": ""}), "leads out"),
        (zipped(DICE | {"..\\..\\escaped.py": ""}), "leads out"),
        (zipped(DICE | {"manifest.json": '{"plugin_id": "../escaped"}'}), "cannot be a plugin's id"),
        (zipped(DICE)[:-30], "cannot be unpacked"),
        (zipped(DICE | {"é.txt": ""}).replace("é".encode(), b"\xff\xff"), "cannot be unpacked"),
        (zipped(DICE | {"main.py": MAIN + "await roll()"}), "main.py, line 9: 'await' outside function"),
    ],
    ids=["readme", "empty", "script", "syntax", "dots", "windows-dots", "id", "cut-off", "name", "await"],
)
async def test_a_bad_zip_leaves_nothing(bot, installer, tmp_path, content, problem):
    with pytest.raises(RoostError, match=problem):
        await installer.install(content, "dice")
    assert installed(bot) == []
    assert not list(tmp_path.rglob("escaped*"))


async def test_no_name_leads_out_of_the_plugins_folder(bot, installer, tmp_path):
    write(outside := tmp_path / "outside", DICE)
    for name in ("../../../outside", str(outside), "..", ".", ""):
        with pytest.raises(RoostError, match="cannot be the name"):
            await installer.install(zipped(DICE), name)
        for action in (installer.remove, installer.update):
            with pytest.raises(RoostError, match="There is no plugin"):
                await action(name)
    with pytest.raises(RoostError, match="leads out"):
        await installer.install(zipped(DICE | {str(outside / "new.py"): ""}), "dice")
    assert sorted(path.name for path in outside.iterdir()) == ["main.py", "number.py"]


@pytest.mark.skipif(os.name == "nt", reason="links")
async def test_links_are_not_followed(bot, installer, tmp_path):
    source = str(write(tmp_path / "dice", DICE))
    (tmp_path / "dice" / "notes.txt").symlink_to("../home/config.toml")
    with pytest.raises(RoostError, match="links out of the plugin"):
        await installer.install(source)
    (bot.home / "data/plugins/dice").symlink_to(source)
    await installer.remove("dice")
    assert installed(bot) == []
    assert (tmp_path / "dice" / "main.py").exists()


async def test_an_update_from_git_keeps_what_the_plugin_wrote(bot, installer, tmp_path):
    await installer.install(commit(tmp_path / "dice", DICE | {"old.txt": ""}))
    write(folder := bot.home / "data/plugins/dice", {"scores.json": "[6]"})
    (tmp_path / "dice" / "old.txt").unlink()
    commit(tmp_path / "dice", {"number.py": "N = 2"})
    assert await installer.updatable() == await installer.update("dice") == ["dice"]
    assert await roll(bot) == "2"
    assert sorted(path.name for path in folder.glob("[!.]*")) == ["main.py", "number.py", "scores.json"]


async def test_a_rollback_undoes_an_update_and_keeps_what_the_plugin_wrote(bot, installer, tmp_path):
    await installer.install(commit(tmp_path / "dice", DICE | {"old.txt": ""}))
    with pytest.raises(RoostError, match="No earlier version of dice"):
        await installer.rollback("dice")
    write(folder := bot.home / "data/plugins/dice", {"scores.json": "[6]"})
    (tmp_path / "dice" / "old.txt").unlink()
    commit(tmp_path / "dice", {"number.py": "N = 2", "new.txt": ""})
    await installer.update("dice")
    await installer.update("dice")  # It changes nothing, so the first version is still the one that is kept.
    write(folder, {"scores.json": "[6, 1]"})
    assert await installer.rollback("dice") == ["dice"]
    assert await roll(bot) == "1"
    assert {path.name for path in folder.glob("[!.]*")} == {*DICE, "old.txt", "scores.json"}
    assert (folder / "scores.json").read_text() == "[6, 1]"
    await installer.rollback("dice")
    assert await roll(bot) == "2"
    await installer.remove("dice")
    await bot.install("dice", DICE)
    assert not await installer.can_roll_back("dice")


async def test_a_dropped_folder_is_rolled_back_to_just_what_it_was(bot, installer, tmp_path):
    write(folder := bot.home / "data/plugins/dice", files := DICE | {"face.svg": "mine"})
    await installer.update("dice", str(write(tmp_path / "new", DICE | {"face.svg": "theirs", "more.py": ""})))
    await installer.rollback("dice")
    assert {path.name: path.read_text() for path in folder.iterdir()} == files


async def test_a_tag_branch_or_commit_is_pinned(bot, installer, tmp_path):
    url = commit(tmp_path / "dice", DICE)
    git(tmp_path / "dice", "tag", "v1")
    commit(tmp_path / "dice", {"number.py": "N = 2"})
    git(tmp_path / "dice", "branch", "fix/two")
    commit(tmp_path / "dice", {"number.py": "N = 3"})
    short = git(tmp_path / "dice", "rev-parse", "--short", "HEAD")
    commit(tmp_path / "dice", {"number.py": "N = 4"})
    for ref in ("v9", "--help"):
        with pytest.raises(RoostError, match=f'no tag, branch or commit "{ref}"'):
            await installer.install(f"{url}@{ref}")
    assert await installer.install(f"{url}@v1") == await installer.update("dice") == ["dice"]
    assert await roll(bot) == "1"
    assert await installer.install(f"{url}@fix/two", "branch") == ["branch"]
    assert (bot.home / "data/plugins/branch/number.py").read_text() == "N = 2"
    await bot.configure(f'[plugins.mine]\nsource = "{url}@{short}"')
    assert [path.read_text() for path in bot.home.glob("data/sources/*/dice/number.py")] == ["N = 3"]


@pytest.mark.parametrize(
    ("url", "ref"),
    [
        ("https://me:key@example.org/a/b.git", None),
        ("https://me:key@example.org/a/b.git", "pkg@1.0"),
        ("https://example.org/@me/b", None),
        ("git@example.org:a/b", None),
        ("git@example.org:b", "v1"),
        ("ssh://git@example.org/a/b", "fix/two"),
    ],
)
def test_a_ref_is_told_from_a_user(url, ref):
    assert split_ref(f"{url}@{ref}" if ref else url) == (url, ref)


async def test_a_bad_update_changes_nothing(bot, installer):
    await installer.install(zipped(DICE), "dice")
    with pytest.raises(RoostError, match="Nothing was changed"):
        await installer.update("dice", zipped({"main.py": "def", "number.py": "N = 2"}))
    with pytest.raises(RoostError, match="not known where dice came from"):
        await installer.update("dice")
    await bot.restart()
    assert await roll(bot) == "1"


async def test_a_git_source_is_updated_and_removed(bot, installer, tmp_path):
    await bot.configure(f'[plugins.mine]\nsource = "{commit(tmp_path / "dice", DICE)}"')
    commit(tmp_path / "dice", {"number.py": "N = 2"})
    assert await installer.updatable() == await installer.update("mine") == ["mine"]
    assert await roll(bot) == "2"
    assert await installer.rollback("mine") == ["mine"]
    assert await roll(bot) == "1"
    await installer.remove("mine")
    await bot.sync()
    assert bot.info("mine") is None


async def test_a_checkout_of_ones_own_is_pulled(bot, installer, tmp_path):
    url = commit(tmp_path / "dice", DICE)
    subprocess.run(["git", "clone", "-q", url], cwd=bot.home / "data/plugins", check=True)  # noqa: ASYNC221
    commit(tmp_path / "dice", {"number.py": "N = 2"})
    await installer.update("dice")
    assert await roll(bot) == "2"


async def test_nothing_is_installed_twice(bot, installer):
    content = zipped(DICE | {"manifest.json": '{"plugin_id": "dice"}'})
    await installer.install(content)
    for name, problem in ((None, "roost plugin update dice"), ("other", 'There is a plugin "dice" already')):
        with pytest.raises(RoostError, match=problem):
            await installer.install(content, name)
    assert installed(bot) == ["dice"]


async def test_removing_a_plugin_takes_no_other_with_it(bot, installer):
    assert await installer.install(zipped(PAIRS), "pair") == ["one", "two"]
    with pytest.raises(RoostError, match="roost plugin remove pair"):
        await installer.remove("one")
    await installer.remove("pair")
    write(bot.home / "data/plugins", PAIRS)
    await installer.remove("one")
    assert installed(bot) == ["two.py", "two.yaml"]
    with pytest.raises(RoostError, match="roost plugin disable commands"):
        await installer.remove("commands")


async def test_an_mcp_server_is_switched_and_removed_in_its_own_table(tmp_path):
    (config := tmp_path / "config.toml").write_text('[mcp.time]\ncommand = "x"  # mine\n')
    await Installer(tmp_path).set_enabled("mcp-time", False)
    assert config.read_text() == '[mcp.time]\ncommand = "x"  # mine\nenabled = false\n'
    await Installer(tmp_path).remove("mcp-time")
    assert not tomllib.loads(config.read_text()).get("mcp")


async def test_an_adapter_is_not_switched_as_a_plugin_is(bot, installer):
    await installer.install(zipped({"adapter.py": ""}), "pager")
    with pytest.raises(RoostError, match=r"\[adapters.NAME\]"):
        await installer.set_enabled("pager", False)


KILLED_UPDATE = """
import asyncio, os, pathlib, sys
from core.loader.installing import Installer

def rename(path, target):
    if target.match("data/plugins/dice"):
        os._exit(9)
    os.rename(path, target)
    return target

pathlib.Path.rename = rename
asyncio.run(Installer(pathlib.Path(sys.argv[1])).update("dice", sys.argv[2]))
"""


async def test_an_update_that_is_killed_between_its_renames_is_finished(bot, installer, tmp_path):
    await installer.install(zipped(DICE), "dice")
    write(folder := bot.home / "data/plugins/dice", {"scores.json": "[6]"})
    source = str(write(tmp_path / "newer", DICE | {"number.py": "N = 2"}))
    update = await asyncio.create_subprocess_exec(sys.executable, "-c", KILLED_UPDATE, bot.home, source)
    assert await update.wait() == 9
    assert await roll(bot) == "2"
    assert (installed(bot), (folder / "scores.json").read_text()) == (["dice"], "[6]")
    await installer.rollback("dice")
    assert await roll(bot) == "1"


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
async def test_a_zip_that_does_not_say_how_its_names_are_encoded(bot, installer, encoding):
    name = "骰子".encode(encoding)
    blank = "#" * len(name)
    await installer.install(zipped(DICE, f"{blank}/").replace(f"{blank}/".encode(), name + b"/"))
    assert installed(bot) == ["骰子"]


async def test_what_a_killed_install_left_goes_with_a_later_one(bot, installer):
    os.utime(write(bot.home / "data/plugins/.draft-old", DICE), (0, 0))
    await installer.install(zipped(DICE), "dice")
    assert installed(bot) == ["dice"]


@pytest.mark.parametrize(
    ("kind", "fault"),
    [
        ("installed", "from core.plugin import OnlyInALaterRoost"),
        ("source", "import os; os._exit(3)"),
        ("checkout", "raise ValueError('no')"),
    ],
)
async def test_an_update_that_does_not_load_changes_nothing(bot, installer, tmp_path, kind, fault):
    url = commit(tmp_path / "dice", DICE)
    if kind == "installed":
        await installer.install(url)
    elif kind == "source":
        await bot.configure(f'[plugins.dice]\nsource = "{url}"')
    else:
        subprocess.run(["git", "clone", "-q", url], cwd=bot.home / "data/plugins", check=True)  # noqa: ASYNC221
    commit(tmp_path / "dice", {"number.py": f"N = 2\n{fault}"})
    with pytest.raises(RoostError, match="does not load, so nothing was changed"):
        await installer.update("dice")
    await bot.restart()
    assert await roll(bot) == "1"


async def test_a_fault_that_the_installed_version_shares_does_not_stop_an_update(bot, installer):
    """Its port, say, is held by the running bot."""
    main = f"""{MAIN}
    async def initialize(self):
        import os
        if os.getpid() != {os.getpid()}:
            raise OSError("address in use")
"""
    await installer.install(zipped(DICE | {"main.py": main}), "dice")
    await installer.update("dice", zipped({"main.py": f"\n{main}", "number.py": "N = 2"}))
    assert await roll(bot) == "2"
