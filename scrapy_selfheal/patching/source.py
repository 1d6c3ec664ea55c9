"""This module edits one source file, and keeps every byte that it doesn't edit."""

from __future__ import annotations

import ast
import io
import os
import re
import tokenize
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, count
from pathlib import Path
from typing import Any, TypeAlias

from ..queries import syntax
from .diffs import diff_of

# Text, and pieces of the source. The edited node itself stands for its text as it was.
Parts: TypeAlias = Sequence[str | ast.expr]
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_WIDTH = 88


class NoCleanEdit(Exception):
    """This error says why a repair can't be written into the source."""


class Source:
    """A source is one of the user's files, with the edits that are planned for it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.original = path.read_bytes()
            self._encoding = tokenize.detect_encoding(io.BytesIO(self.original).readline)[0]
            self._text = self.original.decode(self._encoding)
            self.syntax = syntax.Source(ast.parse(self._text))
        except (OSError, SyntaxError, ValueError) as error:
            raise NoCleanEdit(f"its source can't be read: {error}") from None
        self._lines = _LINE.findall(self._text)
        self._starts = [0, *accumulate(map(len, self._lines))]
        self._newline = next(iter(re.findall(r"\r\n|\r|\n", self._text)), "\n")
        self.edits: dict[ast.expr, Parts] = {}
        self.imports: set[str] = set()
        self.finds: dict[str, Mapping[str, Any]] = {}  # the keywords of each, by the name of its constant

    def quoted(self, text: str, like: ast.expr | None = None) -> str:
        """Returns a literal in the file's own style. The text comes from a page, so `repr` does the escaping."""
        literal = repr(text).encode(self._encoding.removesuffix("-sig"), "backslashreplace")
        written = literal.decode(self._encoding.removesuffix("-sig"))
        is_double = self._text[self._span(like)[1] - 1] == '"' if like else self._prefers_double_quotes
        return f'"{written[1:-1]}"' if is_double and '"' not in text else written

    def has_a_comment(self, node: ast.expr) -> bool:
        start, end = self._span(node)
        tokens = tokenize.generate_tokens(io.StringIO(f"({self._text[start:end]})").readline)
        return any(token.type == tokenize.COMMENT for token in tokens)

    @cached_property
    def _prefers_double_quotes(self) -> bool:
        ends = [self._text[self._span(node)[1] - 1] for node in self.syntax.nodes if syntax.text_in(node)]  # type: ignore[arg-type]
        return ends.count('"') >= ends.count("'")

    def name_for(self, field: str, arguments: Mapping[str, Any]) -> str:
        """Returns the name of the constant that is, or may become, this Find."""
        word = "_".join(re.findall(r"[A-Za-z\d]+", field.partition(",")[0])[-3:]).upper()
        names = (f"FIND_{word or 'VALUE'}{f'_{number}' * (number > 1)}" for number in count(1))
        free = (name for name in names if not re.search(rf"\b{name}\b", self._text))
        return next(name for name in free if self.finds.get(name, arguments) == arguments)

    @property
    def patched(self) -> bytes:
        text, at = self._rendered(0, len(self._text)), self._after_the_imports
        imports = self.imports | ({"from scrapy_selfheal import Find"} if self.finds else set())
        imports -= {ast.unparse(statement) for statement in self.syntax.tree.body}
        lines = sorted(imports, key=lambda line: (line.startswith("from"), line))
        for name, arguments in self.finds.items():
            lines += ["", *self._find(name, arguments)]
        added = "".join(line + self._newline for line in [*lines, *[""] * bool(lines and not at)])
        return (text[:at] + added + text[at:]).encode(self._encoding)

    @property
    def diff(self) -> bytes:
        return diff_of(Path(os.path.relpath(self.path)).as_posix(), self.original, self.patched)

    @property
    def shown_diff(self) -> str:
        return self.diff.decode(self._encoding.removesuffix("-sig"), "replace")

    @property
    def _after_the_imports(self) -> int:
        """This is the end of the docstring and imports that open the file, or else of its opening comments."""
        line = next((at for at, text in enumerate(self._lines) if not text.startswith("#")), 0)
        for at, statement in enumerate(self.syntax.tree.body):
            is_a_docstring = not at and isinstance(statement, ast.Expr) and syntax.text_in(statement.value) is not None
            if not (is_a_docstring or isinstance(statement, ast.Import | ast.ImportFrom)):
                break
            line = statement.end_lineno or line
        return self._starts[line]

    def _span(self, node: ast.expr) -> tuple[int, int]:
        def offset(line: int, column: int) -> int:  # a column counts the bytes of UTF-8
            return self._starts[line - 1] + len(self._lines[line - 1].encode()[:column].decode(errors="ignore"))

        return offset(node.lineno, node.col_offset), offset(node.end_lineno or 0, node.end_col_offset or 0)

    def _rendered(self, start: int, end: int, but: ast.expr | None = None) -> str:
        pieces = []
        for node in sorted(self.edits, key=lambda node: (self._span(node)[0], -self._span(node)[1])):
            opening, closing = self._span(node)
            if node is not but and start <= opening and closing <= end:
                pieces.append(self._text[start:opening])
                for part in self.edits[node]:
                    pieces.append(part if isinstance(part, str) else self._rendered(*self._span(part), but=node))
                start = closing
        return "".join(pieces) + self._text[start:end]

    def _find(self, name: str, arguments: Mapping[str, Any]) -> Iterator[str]:
        if len(line := f"{name} = {self._written(arguments)}") <= _WIDTH:
            yield line
            return
        yield f"{name} = Find("
        for keyword, value in arguments.items():
            if len(line := f"    {keyword}={self._written(value)},") <= _WIDTH or not isinstance(value, list):
                yield line
            else:
                yield from (f"    {keyword}=[", *(f"        {self._written(entry)}," for entry in value), "    ],")
        yield ")"

    def _written(self, value: Any) -> str:
        if isinstance(value, Mapping):
            return f"Find({', '.join(f'{name}={self._written(own)}' for name, own in value.items())})"
        if isinstance(value, list):
            return f"[{', '.join(map(self._written, value))}]"
        if isinstance(value, tuple):
            return f"({', '.join(map(self._written, value))}{',' * (len(value) == 1)})"
        return self.quoted(value) if isinstance(value, str) else repr(value)
