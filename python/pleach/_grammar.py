"""Loading, compiling and writing grammars."""

from __future__ import annotations

import os
from functools import cache, cached_property
from typing import Any, ClassVar, TypeAlias

from . import _pleach
from .errors import FileError, _warn

Path: TypeAlias = str | os.PathLike[str]


class Grammar:
    """An immutable grammar, which any number of parsers and threads may share.

    A bundled grammar is pickled by name, and any other by its bytes.
    """

    BUNDLED_NAMES: ClassVar[tuple[str, ...]] = tuple(_pleach.Grammar.get_bundled_names())
    """The names that `bundled` accepts."""

    _bundled_name: str | None = None

    def __init__(self, path: Path, *, mapped: bool = False) -> None:
        """Reads a private copy of a grammar file, so later changes to the file have no effect.

        `mapped=True` is the same as `Grammar.map(path)`.
        """
        self._native = _pleach.Grammar.load(path, mapped)

    @staticmethod
    def map(path: Path) -> Grammar:
        """Maps a grammar file without copying it, so that processes share its pages.

        While the grammar is in use the file may be deleted or replaced by renaming, as `save` does.
        Overwriting or truncating it in place can crash the process.
        """
        return Grammar(path, mapped=True)

    @staticmethod
    def _from_native(native: _pleach.Grammar) -> Grammar:
        grammar = Grammar.__new__(Grammar)
        grammar._native = native
        return grammar

    @staticmethod
    def english() -> Grammar:
        """The bundled English grammar."""
        return Grammar.bundled("english")

    @staticmethod
    def spoken_english() -> Grammar:
        """The bundled grammar for English transcripts without case or punctuation."""
        return Grammar.bundled("spoken-english")

    @staticmethod
    def bundled(name: str) -> Grammar:
        """The bundled grammar called `name`, one of `BUNDLED_NAMES`."""
        return _load_bundled(name)

    @staticmethod
    def from_bytes(data: bytes) -> Grammar:
        """Copies the bytes of a grammar file."""
        return Grammar._from_native(_pleach.Grammar.from_bytes(bytes(memoryview(data))))

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The nonterminal labels and part-of-speech tags of its trees."""
        return tuple(self._native.labels())

    @property
    def has_dependencies(self) -> bool:
        """Whether it supports `Parser(dependencies=True)`."""
        return self._dependency_labels is not None

    @property
    def has_function_tags(self) -> bool:
        """Whether it supports `Parser(function_tags=True)`."""
        return self._native.has_function_tags()

    @cached_property
    def _dependency_labels(self) -> list[str] | None:
        return self._native.dependency_labels()

    @property
    def summary(self) -> str:
        """A few lines on how the grammar was created and how large it is."""
        return self._native.summary()

    def save(self, path: Path) -> None:
        """Writes the grammar to a temporary file, and renames that to `path`."""
        self._native.save(path)

    def export(self) -> str:
        """The grammar as rules in NLTK's syntax."""
        return self._native.export().decode()

    def __bytes__(self) -> bytes:
        return self._native.to_bytes()

    def __reduce__(self) -> tuple[Any, ...]:
        if self._bundled_name is not None:
            return Grammar.bundled, (self._bundled_name,)
        return Grammar.from_bytes, (bytes(self),)

    def __repr__(self) -> str:
        return f"<Grammar of {len(self.labels)} labels>"


@cache
def _load_bundled(name: str) -> Grammar:
    grammar = Grammar._from_native(_pleach.Grammar.bundled(name))
    grammar._bundled_name = name
    return grammar


def _resolve_grammar(source: Grammar | Path) -> Grammar:
    """Opens `source` as `pleach parse -g` does: a bundled name, or else a path."""
    if isinstance(source, Grammar):
        return source
    if isinstance(source, str) and source in Grammar.BUNDLED_NAMES:
        return Grammar.bundled(source)
    return Grammar(source)


def _read_file(path: Path) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise FileError(error.errno, error.strerror, error.filename) from None


def compile(rules: str | bytes) -> Grammar:
    """Compiles the text of rules in NLTK's CFG or PCFG syntax."""
    data = rules.encode(errors="surrogatepass") if isinstance(rules, str) else rules
    native, messages = _pleach.Grammar.compile(data, "rules")
    _warn(messages)
    return Grammar._from_native(native)


def compile_file(path: Path) -> Grammar:
    """Compiles a file of rules in NLTK's CFG or PCFG syntax."""
    native, messages = _pleach.Grammar.compile(_read_file(path), os.fspath(path))
    _warn(messages)
    return Grammar._from_native(native)


def import_berkeley(prefix: Path) -> Grammar:
    """Imports the Berkeley Parser's files PREFIX.grammar, .lexicon and .splits."""
    name = os.fspath(prefix)
    extensions = ("grammar", "lexicon", "splits")
    grammar, lexicon, splits = (_read_file(f"{name}.{extension}") for extension in extensions)
    return Grammar._from_native(_pleach.Grammar.import_berkeley(grammar, lexicon, splits, name))
