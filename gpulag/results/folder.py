"""Writing a folder so that it appears whole or not at all, and nobody's files are lost.

Runs that share a destination need no lock, which a crash could leave and network disks may lack.
Renaming decides between them: a folder cannot be renamed onto one that holds files, and only one
run can rename a folder away.
"""

import errno
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4

from gpulag.errors import OutputError
from gpulag.results.interrupts import tidied_by, uninterrupted

RECORD = "run.json"

Writer = Callable[[Path], None]

# An attempt fails only when another run has just moved the folder.
_ATTEMPTS = 100


def check_destination(folder: Path, command: str, *, force: bool) -> set[str]:
    """Raise `OutputError` if a result cannot go here. Return the files that it would replace."""
    return _Destination(folder, command, force).check()


def publish(folder: Path, files: dict[str, Writer], record: dict[str, Any], *, force: bool) -> None:
    """Write `files` and the record beside `folder`, then move them into place at once."""
    destination = _Destination(folder, record["command"], force, names=(*files, RECORD))
    destination.check()
    target = folder.resolve()
    draft = target.with_name(f".{_beside(target, 'partial').name}")
    try:
        with tidied_by(lambda: shutil.rmtree(draft, ignore_errors=True)):
            draft.mkdir(parents=True)
            for name, write in files.items():
                write(draft / name)
            text = json.dumps(record | {"files": list(files)}, indent=2, ensure_ascii=False)
            (draft / RECORD).write_text(text + "\n", encoding="utf-8")
            with uninterrupted():
                _swap(draft, target, destination)
    except OSError as error:
        raise destination.cannot_write(error) from error


def publish_file(path: Path, write: Writer, *, force: bool) -> None:
    """Write one file in a hidden folder beside `path`, then move it into place."""
    taken = OutputError(f"{path} already exists. Name a new file, or use `force`.")
    if path.exists() and not force:
        raise taken
    try:
        target = path.resolve()
        draft = target.with_name(f".{_beside(target, 'partial').name}")
        with tidied_by(lambda: shutil.rmtree(draft, ignore_errors=True)):
            draft.mkdir(parents=True)
            write(draft / target.name)
            with uninterrupted():
                target.touch(exist_ok=force)  # of two runs, only one can make it
                shutil.copymode(target, draft / target.name)
                (draft / target.name).replace(target)
    except FileExistsError as error:
        raise taken from error
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from error


@dataclass(frozen=True)
class _Destination:
    folder: Path
    """As the user named it."""
    command: str
    force: bool
    names: Iterable[str] = ()
    """The files of the new result, once they are known."""

    def check(self) -> set[str]:
        try:
            target = self.folder.resolve()
            # Neither can be swapped for the finished folder.
            if Path.cwd().is_relative_to(target) or os.path.ismount(target):
                raise OutputError(
                    f"{self.folder} is a mount point or holds the working directory. "
                    "Name a new folder inside it."
                )
            nearest = next(parent for parent in target.parents if parent.exists())
            tempfile.TemporaryFile(dir=nearest).close()
            return self.replaceable(target)
        except OSError as error:
            raise self.cannot_write(error) from error

    def replaceable(self, place: Path) -> set[str]:
        """The files of the earlier result, in the folder that is now at `place`."""
        present, files, record = _look_inside(place)
        if not present:
            return set()
        try:
            earlier = json.loads(record)
            written, is_data = {RECORD, *earlier["files"]}, earlier["command"] == "simulate"
        except (ValueError, KeyError, TypeError) as error:
            raise OutputError(
                f"{self.folder} holds files but no gpulag result. Name a new folder."
            ) from error
        if is_data and self.command != "simulate":
            raise OutputError(
                f"{self.folder} holds simulated data, which a result would destroy. "
                "Name a new folder."
            )
        if not self.force:
            raise OutputError(
                f"{self.folder} already holds a result. Name a new folder, or use `force`."
            )
        replaced = written & files
        if clashes := (present - replaced).intersection(self.names):
            raise self.in_the_way(min(clashes))
        return replaced

    def in_the_way(self, name: str) -> OutputError:
        return OutputError(f"{self.folder / name} was not written by gpulag. Move it away first.")

    def cannot_write(self, error: OSError) -> OutputError:
        return OutputError(f"cannot write {self.folder}: {error.strerror}")


def _look_inside(place: Path) -> tuple[set[str], set[str], bytes]:
    """All the names, those of files, and the record: of one folder, though runs may swap it."""
    with suppress(FileNotFoundError):
        for _ in range(_ATTEMPTS):
            before = place.stat()
            present = {path.name for path in place.iterdir()}
            files = {name for name in present if (place / name).is_file()}
            record = (place / RECORD).read_bytes() if RECORD in files else b""
            is_writable = os.access(place, os.W_OK)
            if os.path.samestat(before, place.stat()):
                break
        if not is_writable:
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        return present, files, record
    return set(), set(), b""


def _swap(draft: Path, target: Path, destination: _Destination) -> None:
    """Put `draft` at `target`, with the user's files from each result that it displaces."""
    displaced: dict[Path, set[str]] = {}
    with _Moves() as moves:
        for _ in range(_ATTEMPTS):
            if _take_if_free(draft, target):
                break
            if not destination.replaceable(target):
                continue
            # The user's files never enter a hidden folder, where a crash would hide them.
            draft = moves.rename(draft, _beside(target, "new"))
            try:
                previous = moves.rename(target, _beside(target, "previous"))
            except FileNotFoundError:
                continue
            # Look again, now that no other run can change it.
            displaced[previous] = destination.replaceable(previous)
            for path in list(previous.iterdir()):
                if path.name in displaced[previous]:
                    continue
                if os.path.lexists(draft / path.name):  # some disks ignore the case of names
                    raise destination.in_the_way(path.name)
                moves.rename(path, draft / path.name)
            shutil.copymode(previous, draft)
        else:
            raise OutputError(f"{destination.folder} is in use by another program.")
    for previous, replaced in displaced.items():
        with suppress(OSError):  # the result is saved, and what cannot be deleted stays in sight
            for name in replaced:
                (previous / name).unlink()
            previous.rmdir()


def _take_if_free(draft: Path, target: Path) -> bool:
    """Rename `draft` to `target`, unless that holds files."""
    with suppress(OSError):  # Windows renames onto no folder, not even an empty one
        mode = target.stat().st_mode
        target.rmdir()
        draft.chmod(mode)
    try:
        draft.rename(target)
    except OSError as error:
        if error.errno not in (errno.EEXIST, errno.ENOTEMPTY):
            raise
        return False
    return True


def _beside(target: Path, ending: str) -> Path:
    return target.with_name(f"{target.name}.{uuid4().hex[:8]}.{ending}")


@dataclass(frozen=True)
class _Moves:
    """Renames that are undone if the block fails."""

    _done: list[tuple[Path, Path]] = field(default_factory=list)

    def rename(self, source: Path, to: Path) -> Path:
        source.rename(to)
        self._done.append((source, to))
        return to

    def __enter__(self) -> "_Moves":
        return self

    def __exit__(self, kind: object, failure: BaseException | None, trace: object) -> None:
        if failure is None:
            return
        for source, to in reversed(self._done):
            try:
                to.rename(source)
            except OSError as error:
                # Going on could carry the user's files into the draft, which is deleted.
                raise OutputError(
                    f"the result was not saved ({failure}), and {to} could not be moved back to "
                    f"{source} ({error.strerror}). Nothing was deleted."
                ) from failure
