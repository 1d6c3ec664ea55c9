"""This module commits a fix to a new branch, and leaves the work tree, the index and the current branch alone."""

from __future__ import annotations

import os
import subprocess
import tempfile
from pathlib import Path

from .sources import Changes, FixError, Sources


class Branch:
    """A branch is one that is yet to be made. Whatever would stop that is found before an agent is paid."""

    def __init__(self, root: Path, name: str) -> None:
        self._root, self.name = root, name
        self._base = self._git("rev-parse", "--verify", "HEAD")
        self._git("check-ref-format", "--branch", name)
        self._git("var", "GIT_AUTHOR_IDENT")
        if self._git("for-each-ref", f"refs/heads/{name}"):
            raise FixError(f"the branch {name} exists; name another with --branch NAME")
        if edited := self._git("diff", "--name-only", "HEAD", "--", "*.py").partition("\n")[0]:
            raise FixError(f"{edited} has changes that the branch would lack; commit them first, or use --write")

    def commit(self, sources: Sources, changes: Changes, message: str) -> None:
        prefix = self._git("rev-parse", "--show-prefix")
        with tempfile.TemporaryDirectory() as folder:
            index, entries = str(Path(folder, "index")), []
            self._git("read-tree", self._base, index=index)
            for name, content in changes.items():
                blob = self._git("hash-object", "-w", "--stdin", f"--path={name}", given=content or b"")
                mode = "0" if content is None else "100755" if sources.modes.get(name, 0) & 0o100 else "100644"
                entries.append(f"{mode} {blob}\t{prefix}{name}\0")
            self._git("update-index", "-z", "--index-info", given=os.fsencode("".join(entries)), index=index)
            tree = self._git("write-tree", index=index)
        self._git("branch", self.name, self._git("commit-tree", tree, "-p", self._base, given=message.encode()))

    def _git(self, *arguments: str, given: bytes = b"", index: str = "") -> str:
        environment = os.environ | ({"GIT_INDEX_FILE": index} if index else {})
        done = subprocess.run(["git", *arguments], input=given, capture_output=True, cwd=self._root, env=environment)
        if done.returncode:
            reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise FixError(f"git can't make the branch: {reason}")
        return os.fsdecode(done.stdout).strip()
