"""The parser, and constraints on a sentence's tree."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeAlias

from . import _pleach
from ._cancel import Cancel, _unwrap_cancel
from ._grammar import Grammar, Path, _resolve_grammar
from ._heads import HeadRules
from ._result import Count, Parse
from ._tree import Token, Tree
from .errors import InvalidArgumentError, LimitError, _reject_negative, _warn

Sentence: TypeAlias = str | Sequence[str]
"""One sentence: its text, or its tokens."""

Tags: TypeAlias = str | Collection[str] | None
"""A token's tag, the tags that it may take, or None for any."""

SpanRule: TypeAlias = tuple[int, int] | tuple[int, int, str | None]
"""A half-open range of tokens, with or without a label."""


@dataclass(frozen=True, kw_only=True)
class Constraints:
    """What must hold of one sentence's tree."""

    tags: Sequence[Tags] | Mapping[int, Tags] = ()
    """The tags of the tokens, in order or by index."""
    root: str | None = None
    """The label of the only child of ROOT."""
    require: Sequence[SpanRule] = ()
    """Spans that must be nodes. They must not cross one another."""
    forbid: Sequence[SpanRule] = ()
    """Spans that must not have their label or, if they name none, must not be phrases."""

    def _flatten(self) -> _pleach._Constraints:
        if isinstance(self.tags, str):
            raise TypeError("tags must be a list or a dictionary, got a str")
        pairs = []
        entries = self.tags.items() if isinstance(self.tags, Mapping) else enumerate(self.tags)
        for token, tags in entries:
            if tags is None:
                continue
            if token < 0:
                raise InvalidArgumentError(f"a token index in tags must be at least 0, got {token}")
            if not tags:
                raise InvalidArgumentError(
                    f"tags[{token}] must be a tag, several tags or None, got {tags!r}"
                )
            pairs += [(token, tag) for tag in ([tags] if isinstance(tags, str) else sorted(tags))]
        return (
            self.root,
            pairs,
            [*map(_normalise_span, self.require)],
            [*map(_normalise_span, self.forbid)],
        )


def _normalise_span(span: SpanRule) -> tuple[int, int, str | None]:
    if not isinstance(span, Sequence) or len(span) not in (2, 3):
        raise TypeError(f"a span must be (start, end) or (start, end, label), got {span!r}")
    if span[0] < 0 or span[1] < 0:
        raise InvalidArgumentError(f"span indices must be at least 0, got {span!r}")
    return span[0], span[1], span[2] if len(span) == 3 else None


class Parser:
    """Parses sentences with one grammar, by default the bundled English one.

    `grammar` is a `Grammar`, the name of a bundled one, or a path. The options are those of
    `pleach parse`, and None selects the library's default.

    Each batch is parsed on up to `threads` threads; None means one for each core. Python threads
    may also share a parser. A sentence that exceeds `timeout` seconds gets fragments and the
    status "timed_out". A call that exceeds `time_limit` seconds raises `errors.TimedOutError`.
    """

    def __init__(
        self,
        grammar: Grammar | Path | None = None,
        *,
        exact: bool = False,
        speed: int | None = None,
        threshold: float | None = None,
        decoder: Literal["viterbi", "max-rule"] | None = None,
        max_length: int | None = None,
        memory_limit: int | None = None,
        posteriors: bool = False,
        dependencies: bool = False,
        function_tags: bool = False,
        k_best: int = 1,
        samples: int = 0,
        seed: int = 0,
        binarised: bool = False,
        count: bool = False,
        heads: HeadRules | None = None,
        backend: Literal["portable", "neon", "avx2", "avx512"] | None = None,
        threads: int | None = 1,
        timeout: float | None = None,
        time_limit: float | None = None,
        cancel: Cancel | None = None,
    ) -> None:
        self._grammar = _resolve_grammar("english" if grammar is None else grammar)
        self._settings: dict[str, Any] = {
            "exact": exact,
            "speed": speed,
            "threshold": threshold,
            "decoder": decoder,
            "max_length": max_length,
            "memory_limit": memory_limit,
            "posteriors": posteriors,
            "dependencies": dependencies,
            "function_tags": function_tags,
            "k_best": k_best,
            "samples": samples,
            "seed": seed,
            "binarised": binarised,
            "count": count,
            "heads": heads,
            "backend": backend,
            "threads": threads,
            "timeout": timeout,
            "time_limit": time_limit,
        }
        _reject_negative(self._settings)
        if not isinstance(heads, HeadRules | None):
            raise TypeError(f"heads must be a HeadRules or None, got {heads!r}")
        settings = {**self._settings, "heads": heads and heads._native}
        self._native = _pleach.Parser(self._grammar._native, settings, _unwrap_cancel(cancel))

    @property
    def grammar(self) -> Grammar:
        """The grammar."""
        return self._grammar

    @property
    def backend(self) -> str:
        """The name of the vector instructions in use."""
        return self._native.backend

    @property
    def threads(self) -> int:
        """The maximum number of threads that parse one batch."""
        return self._native.threads

    def parse(self, sentence: Sentence, constraints: Constraints | None = None) -> Parse:
        """Parses one sentence, given as text or as a list of tokens."""
        return self.parse_batch([sentence], [constraints])[0]

    def parse_batch(
        self,
        sentences: Iterable[Sentence],
        constraints: Iterable[Constraints | None] | None = None,
    ) -> list[Parse]:
        """Parses sentences together, which is faster, with the same results as `parse`."""
        if isinstance(sentences, str):
            raise TypeError("parse_batch takes many sentences; parse_document takes running text")
        sentences = list(sentences)
        flat = [None if item is None else item._flatten() for item in constraints or ()]
        if constraints is not None and len(flat) != len(sentences):
            raise InvalidArgumentError(
                f"constraints must have one entry per sentence ({len(sentences)}), got {len(flat)}"
            )
        return [*map(Parse, self._native.parse_batch(sentences, flat))]

    def parse_document(self, text: str) -> list[Parse]:
        """Splits running text into sentences and parses them. Offsets index `text`."""
        return [*map(Parse, self._native.parse_document(text))]

    def count(self, sentence: Sentence, constraints: Constraints | None = None) -> Count:
        """The number of a sentence's trees under a rule-based grammar, without decoding.

        It is 0 if the sentence is not in the language, with a warning if a word or tag is unknown.
        """
        result = self._native.count(
            sentence, None if constraints is None else constraints._flatten()
        )
        count = result.count()
        if result.status() == "invalid_constraint":
            raise InvalidArgumentError(result.message())
        if count is None:
            raise LimitError(result.message())
        if result.status() in ("unknown_word", "unknown_tag"):
            _warn([result.message()])
        return count

    def log_probability(self, tree: Tree | str) -> float:
        """The log probability of a tree, or of Penn brackets; minus infinity if it has none."""
        if isinstance(tree, str):
            tree = Tree.from_penn(tree)
        return self._native.log_probability(tree._native)

    def __reduce__(self) -> tuple[Any, ...]:
        """The `cancel` token belongs to this process, and is not pickled."""
        return partial(Parser, **self._settings), (self._grammar,)

    def __repr__(self) -> str:
        return f"<Parser with {self._grammar!r}>"


def split_sentences(text: str) -> list[Token]:
    """The sentences of running text, each with its offsets."""
    return [Token(text[start:end], start, end) for start, end in _pleach.split_sentences(text)]
