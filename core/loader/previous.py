"""The version of a plugin that its last update replaced, which a rollback brings back."""

import filecmp
import shutil
import tempfile
from pathlib import Path

from core.loader.discovery import DRAFT_PREFIX
from core.loader.staging import ORIGIN_FILE, files_in, origin_of, own_files

FOLDER = "data/rollback"


def previous_of(home: Path, target: Path) -> Path:
    return home / FOLDER / target.relative_to(home / "data")


def keep_previous(home: Path, target: Path, new: Path) -> None:
    """Copy all that `target` loses when `new` takes its place. An update that changes nothing keeps none."""
    if not target.exists():
        return
    own = own_files(target, new, origin_of(target).files)
    old, fresh = ({*files_in(folder)} - own - {ORIGIN_FILE} for folder in (target, new))
    if old == fresh and len(filecmp.cmpfiles(target, new, old, shallow=False)[0]) == len(old):
        return

    def left_out(parent: str, names: list[str]) -> list[str]:
        folder = Path(parent).relative_to(target)
        return ["__pycache__", ".git", *(name for name in names if (folder / name).as_posix() in own)]

    (kept := previous_of(home, target)).parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=kept.parent, prefix=DRAFT_PREFIX) as draft:
        copy = shutil.copytree(target, Path(draft, "new"), symlinks=True, ignore=left_out)
        if kept.exists():
            kept.rename(Path(draft, "old"))
        copy.rename(kept)


def forget_previous(home: Path, target: Path) -> None:
    shutil.rmtree(previous_of(home, target), ignore_errors=True)
