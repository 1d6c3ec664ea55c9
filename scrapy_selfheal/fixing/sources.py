"""This module holds a project's files as they were, copies them, and says what has changed in a copy."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ..patching.diffs import diff_of

Changes = Mapping[PurePosixPath, bytes | None]  # None deletes the file

_MOST_DATA = 100 * 2**20  # bytes, of files that are no source
_MOST_FILES = 20_000
_NEVER_COPIED = ("__pycache__", "node_modules")


class FixError(Exception):
    """The fix can't go on, and the project is as it was. The message is one line for the user."""


def files_in(root: Path, apart_from: Collection[Path] = ()) -> Iterator[PurePosixPath]:
    """Leaves out what is hidden, such as `.env`, `.git` and `.scrapy`, and virtual environments."""
    for folder, folders, files in os.walk(root):
        inner = (Path(folder, name) for name in sorted(folders) if name[0] != "." and name not in _NEVER_COPIED)
        folders[:] = [own.name for own in inner if own not in apart_from and not (own / "pyvenv.cfg").exists()]
        for name in sorted(files):
            if name[0] != "." and (path := Path(folder, name)).is_file():
                yield PurePosixPath(path.relative_to(root).as_posix())


@dataclass(frozen=True)
class Sources:
    """The sources are a project's files, held in memory, where an agent can't edit them."""

    root: Path
    package: PurePosixPath  # the folder, or the lone module, at the top of the spider's import path
    files: dict[PurePosixPath, bytes]
    modes: dict[PurePosixPath, int]

    @classmethod
    def read(cls, root: Path, package: PurePosixPath, apart_from: Collection[Path]) -> Sources:
        """Takes all source, and as much else as fits, since feeds and pictures may lie about."""
        files: dict[PurePosixPath, bytes] = {}
        modes, room = {}, _MOST_DATA
        for name in sorted(files_in(root, apart_from), key=lambda n: (not n.is_relative_to(package), len(n.parts))):
            stat = (root / name).stat()
            if name.suffix in (".py", ".cfg") or (stat.st_size <= room and len(files) < _MOST_FILES):
                files[name], modes[name] = (root / name).read_bytes(), stat.st_mode & 0o777
                room -= stat.st_size
        return cls(root, package, files, modes)

    def copy_to(self, folder: Path, changes: Changes) -> None:
        self.write(folder, {**self.files, **changes})
        for name, mode in self.modes.items():
            if (folder / name).exists():
                (folder / name).chmod(mode | 0o600)

    def write(self, folder: Path, files: Changes) -> None:
        for name, content in files.items():
            if content is None:
                (folder / name).unlink(missing_ok=True)
            else:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)

    def changes_in(self, folder: Path) -> dict[PurePosixPath, bytes | None]:
        """A link counts as no file, since it may lead to anything."""
        now = {name: (folder / name).read_bytes() for name in files_in(folder) if not (folder / name).is_symlink()}
        return {name: now.get(name) for name in sorted({*now, *self.files}) if now.get(name) != self.files.get(name)}

    def is_code(self, name: PurePosixPath, content: bytes | None) -> bool:
        """Returns whether a changed file belongs in a fix, as against an agent's notes, scripts and feeds."""
        is_text = b"\0" not in (content or b"") + self.files.get(name, b"") and str(name).isprintable()
        return is_text and (name.is_relative_to(self.package) or (name.suffix == ".py" and name in self.files))

    def apply(self, changes: Changes) -> None:
        """Changes the project itself: all of the files, or none."""
        before = {name: self.files.get(name) for name in changes}
        for name, content in before.items():
            if (path.read_bytes() if (path := self.root / name).exists() else None) != content:
                raise FixError(f"{name} has changed meanwhile")
        written = {}
        try:
            for name, content in changes.items():
                self.write(self.root, {name: content})
                written[name] = before[name]
        except OSError as error:
            self.write(self.root, written)
            raise FixError(str(error)) from None

    def diff(self, changes: Changes) -> bytes:
        return b"".join(diff_of(str(name), self.files.get(name), new) for name, new in changes.items())
