import errno
import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import pytest

from core.base.errors import RoostError
from core.chat import Image
from core.store import Store
from core.store.sqlite.backup import MANIFEST, back_up
from core.store.sqlite.restore import restore
from core.testing import TestBot
from tests.database import query, saved
from tests.files import PNG, write
from tests.processes import run_roost


def files_in(backup):
    with ZipFile(backup) as archive:
        return {name for name in archive.namelist() if not name.endswith("/")} - {MANIFEST}


def forge(path, members, **manifest):
    with ZipFile(path, "w") as archive:
        archive.writestr(MANIFEST, json.dumps({"format": 1, "made": 0, "home": "/old"} | manifest))
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_a_folder_that_the_bot_removes_meanwhile_does_not_fail_the_backup(tmp_path, monkeypatch):
    home = write(tmp_path / "home", {"data/temp/gone": "", "data/toys/kept": ""})

    def iterdir(folder, real=Path.iterdir):
        if folder.name == "temp":
            shutil.rmtree(folder)
        return real(folder)

    monkeypatch.setattr(Path, "iterdir", iterdir)
    back_up(home, tmp_path / "backup.zip")
    assert files_in(tmp_path / "backup.zip") == {"data/toys/kept"}


@pytest.mark.slow
async def test_a_running_bot_moves_to_another_home_with_history_pictures_and_plugin_data(bot, tmp_path):
    await bot.private().ask("look", Image(PNG + b"a cat"))
    (folder := bot.home / "data" / "plugin_data" / "notes").mkdir(parents=True)
    with closing(sqlite3.connect(folder / "notes", isolation_level=None)) as notes:
        notes.executescript(
            "PRAGMA journal_mode = WAL; CREATE TABLE t (x); INSERT INTO t VALUES ('committed');"
            "BEGIN; INSERT INTO t VALUES ('half done')"
        )
        made = await run_roost(bot.home, "backup", "moved.zip", cwd=tmp_path)
    assert (made.status, made.out.strip(), made.err) == (0, str(tmp_path / "moved.zip"), "")
    assert os.name == "nt" or (tmp_path / "moved.zip").stat().st_mode & 0o777 == 0o600
    assert not [name for name in files_in(tmp_path / "moved.zip") if name.endswith(("-wal", "-shm", ".lock"))]
    assert await bot.private().ask("after the backup") == "re: after the backup"
    await bot.stop()
    shutil.rmtree(bot.home)

    assert (await run_roost(tmp_path / "new", "restore", "moved.zip", cwd=tmp_path)).status == 0

    assert query(tmp_path / "new/data/plugin_data/notes/notes", "SELECT x FROM t") == ["committed"]
    (picture,) = (tmp_path / "new/data/media").iterdir()
    assert picture.read_bytes() == PNG + b"a cat"
    moved = TestBot(tmp_path / "new")
    await moved.start()
    try:
        await moved.private().ask("and now?", message_id="next")
    finally:
        await moved.stop()
    assert f"file_path: {picture}" in moved.model.last.text
    assert str(bot.home) not in moved.model.last.text
    assert "after the backup" not in moved.model.last.text


def test_environments_caches_and_earlier_backups_are_left_out(tmp_path):
    kept = {"config.toml", ".env", "docs/mine.md", "data/plugins/p/main.py", "data/plugins/p/cache/own.json"}
    remade = ["data/envs/1/x", "data/cache/p/x", "v/pyvenv.cfg", "data/plugins/p/__pycache__/main.pyc"]
    home = write(tmp_path / "home", dict.fromkeys([*kept, *remade, "data/backups/old"], "text"))
    back_up(home, home / "first.zip")
    back_up(home, home / "second.zip")
    assert files_in(home / "second.zip") == kept


def test_the_program_is_neither_taken_nor_replaced(tmp_path):
    program = dict.fromkeys(["main.py", "core/app.py", "docs/a.md", "README.md", ".git/HEAD"], "Roost")
    checkout = write(tmp_path / "checkout", program | {"config.toml": "mine"})
    back_up(checkout, tmp_path / "b.zip")
    assert files_in(tmp_path / "b.zip") == {"config.toml"}

    restored = restore(forge(tmp_path / "c.zip", {"core/app.py": "other", "config.toml": "new"}), checkout)

    assert restored.skipped == ["core"]
    assert [(checkout / name).read_text() for name in ("core/app.py", "config.toml")] == ["Roost", "new"]


@pytest.mark.skipif(os.name == "nt", reason="links and modes")
def test_links_are_followed_and_modes_and_times_come_back(tmp_path):
    home = write(tmp_path / "home", {"run.sh": "x"})
    (home / "run.sh").chmod(0o750)
    os.utime(home / "run.sh", (10**9, 10**9))
    (home / "linked").symlink_to(write(tmp_path / "elsewhere", {"main.py": "linked"}))
    (home / "loop").symlink_to(home)
    (home / "broken").symlink_to("nowhere")
    os.mkfifo(home / "pipe")

    (note,) = back_up(home, tmp_path / "b.zip")
    restore(tmp_path / "b.zip", new := tmp_path / "new")

    assert "broken" in note
    assert (new / "linked/main.py").read_text() == "linked"
    assert ((new / "run.sh").stat().st_mode & 0o777, (new / "run.sh").stat().st_mtime) == (0o750, 10**9)


@pytest.mark.slow
async def test_restore_waits_for_the_bot_to_stop_and_keeps_what_it_replaces(bot):
    await bot.private().ask("before")
    backup = Path((await run_roost(bot.home, "backup")).out.strip())
    await bot.private().ask("after")
    write(bot.home, {"data/plugins/later/notes.txt": "later", "unrelated.txt": "stays"})
    with pytest.raises(RoostError, match="already running"):
        restore(backup, bot.home)
    await bot.stop()

    kept = restore(backup, bot.home).replaced

    assert (query(bot.home, "SELECT count(*) FROM turns"), query(kept, "SELECT count(*) FROM turns")) == (
        [1],
        [2],
    )
    assert (kept / "data/plugins/later/notes.txt").read_text() == "later"
    assert list((bot.home / "data/plugins").iterdir()) == []
    assert (bot.home / "unrelated.txt").exists()
    assert backup.exists()


async def test_a_damaged_database_is_not_backed_up_but_can_be_restored_over(bot, tmp_path):
    await bot.private().ask("hello")
    await bot.stop()
    back_up(bot.home, tmp_path / "good.zip")
    database = bot.home / "data/roost.db"
    damaged = database.read_bytes()[:4096].ljust(database.stat().st_size, b"\xff")
    database.write_bytes(damaged)

    with pytest.raises(RoostError, match=r"roost\.db.*damaged"):
        back_up(bot.home, tmp_path / "bad.zip")
    kept = restore(tmp_path / "good.zip", bot.home).replaced

    assert {path.name for path in tmp_path.iterdir()} == {"home", "good.zip"}
    assert query(bot.home, "SELECT count(*) FROM turns") == [1]
    assert (kept / "data/roost.db").read_bytes() == damaged


def test_files_and_folders_that_are_mounted_get_their_content_replaced(tmp_path, monkeypatch):
    home = write(tmp_path / "home", {"config.toml": "old", "data/plugins/old.txt": "old"})
    mounts = {home / "config.toml", home / "data/plugins"}

    def unless_mounted(original):
        def operation(*paths):
            if mounts & set(paths):
                raise OSError(errno.EBUSY, "Device or resource busy")
            return original(*paths)

        return operation

    for name in ("replace", "unlink", "rmdir"):
        monkeypatch.setattr(Path, name, unless_mounted(getattr(Path, name)))
    backup = forge(tmp_path / "b.zip", {"config.toml": "new", "data/plugins/new.txt": "new"})

    kept = restore(backup, home).replaced

    assert ((home / "config.toml").read_text(), (kept / "config.toml").read_text()) == ("new", "old")
    assert [path.name for path in (home / "data/plugins").iterdir()] == ["new.txt"]
    assert [path.name for path in (kept / "data/plugins").iterdir()] == ["old.txt"]


@pytest.mark.parametrize(
    "name", ["../escaped", "data/../../escaped", "{tmp}/escaped", "..\\escaped", "C:escaped"]
)
def test_a_name_that_leads_out_of_the_home_is_refused(tmp_path, name):
    backup = forge(tmp_path / "b.zip", {"config.toml": "new", name.format(tmp=tmp_path): "x"})
    with pytest.raises(RoostError, match="out of the home"):
        restore(backup, tmp_path / "home")
    assert list(tmp_path.iterdir()) == [backup]


@pytest.mark.parametrize("fault", ["cut", "flipped", "foreign", "newer", "newer database"])
def test_a_backup_that_cannot_be_used_changes_nothing(tmp_path, fault):
    home = write(tmp_path / "home", {"config.toml": "old"})
    query(
        database := tmp_path / "db", "PRAGMA user_version = " + ("999" if fault == "newer database" else "1")
    )
    members = {"config.toml": "new", "data/roost.db": database.read_bytes(), "last": "content"}
    backup = forge(tmp_path / "b.zip", members, format=2 if fault == "newer" else 1)
    changes = {
        "cut": (b"PK\5\6", b""),
        "flipped": (b"content", b"cOntent"),
        "foreign": (b"roost-b", b"other-b"),
    }
    backup.write_bytes(backup.read_bytes().replace(*changes.get(fault, (b"", b""))))

    with pytest.raises(
        RoostError, match="newer Roost" if "newer" in fault else "damaged, or is not a backup"
    ):
        restore(backup, home)

    assert {path.name for path in home.rglob("*") if path.is_file()} <= {"config.toml", "roost.lock"}
    assert (home / "config.toml").read_text() == "old"


async def test_the_transcripts_attachments_follow_a_backup_to_another_home(bot, tmp_path):
    await bot.private().ask(Image(PNG))
    await saved(bot)
    await run_roost(bot.home, "backup", tmp_path / "all.zip")
    (store := Store(tmp_path / "new")).restore(tmp_path / "all.zip")
    async with store.open(read_only=True):
        path = tmp_path / "new" / (await store.transcript.messages("test:dm:alice"))[0].chain[0].path
    assert (path.parent, path.read_bytes()) == (tmp_path / "new/data/media", PNG)
