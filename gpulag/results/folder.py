"""Writing a folder so that it appears whole or not at all, and nobody's files are lost."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any
from uuid import uuid4

from gpulag.errors import OutputError

RECORD = "run.json"

Writer = Callable[[Path], None]


def check_destination(folder: Path, command: str, *, force: bool) -> set[str]:
    """Raise `OutputError` if a result cannot go here. Return the files that it would replace."""
    try:
        target = folder.resolve()
        # Neither can be swapped for the finished folder.
        if Path.cwd().is_relative_to(target) or os.path.ismount(target):
            raise OutputError(
                f"{folder} is a mount point or holds the working directory. "
                "Name a new folder inside it."
            )
        nearest = next(parent for parent in target.parents if parent.exists())
        tempfile.TemporaryFile(dir=nearest).close()
        if not target.exists() or not any(target.iterdir()):
            return set()
    except OSError as error:
        raise OutputError(f"cannot write {folder}: {error.strerror}") from error
    try:
        earlier = json.loads((target / RECORD).read_bytes())
        written, is_data = {RECORD, *earlier["files"]}, earlier["command"] == "simulate"
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise OutputError(
            f"{folder} holds files but no gpulag result. Name a new folder."
        ) from error
    if is_data and command != "simulate":
        raise OutputError(
            f"{folder} holds simulated data, which a result would destroy. Name a new folder."
        )
    if not force:
        raise OutputError(f"{folder} already holds a result. Name a new folder, or use `force`.")
    return written


def publish(folder: Path, files: dict[str, Writer], record: dict[str, Any], *, force: bool) -> None:
    """Write `files` and the record beside `folder`, then move them into place at once."""
    replaced = check_destination(folder, record["command"], force=force)
    target = folder.resolve()
    if clashes := [name for name in files if name not in replaced and (target / name).exists()]:
        raise OutputError(f"{folder / clashes[0]} was not written by gpulag. Move it away first.")
    draft = target.with_name(f".{target.name}.{uuid4().hex[:8]}.partial")
    try:
        draft.mkdir(parents=True)
        for name, write in files.items():
            write(draft / name)
        text = json.dumps(record | {"files": list(files)}, indent=2, ensure_ascii=False)
        (draft / RECORD).write_text(text + "\n", encoding="utf-8")
        _swap(draft, target, replaced)
    except OSError as error:
        raise OutputError(f"cannot write {folder}: {error.strerror}") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _swap(draft: Path, target: Path, replaced: set[str]) -> None:
    if not target.exists():
        draft.rename(target)
        return
    previous = target.with_name(f"{target.name}.{uuid4().hex[:8]}.previous")
    shutil.copymode(target, draft)
    target.rename(previous)
    try:
        draft.rename(target)
    except BaseException:
        previous.rename(target)
        raise
    for path in list(previous.iterdir()):
        if path.name in replaced:
            path.unlink()
        else:
            path.rename(target / path.name)
    previous.rmdir()
