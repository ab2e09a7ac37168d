"""A parser's results."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from . import _pleach
from ._dependencies import DependencyTree
from ._svg import Svg
from ._tree import Tree
from .errors import InvalidArgumentError

if TYPE_CHECKING:
    import nltk
    import numpy as np
    from numpy.typing import NDArray

Status: TypeAlias = Literal[
    "parsed",
    "empty",
    "coarse",
    "pieces",
    "fragments",
    "unsatisfiable",
    "unknown_word",
    "unknown_tag",
    "invalid_constraint",
    "timed_out",
]
"""How a sentence's tree was obtained."""

Count: TypeAlias = int | Literal["saturated", "infinite"]
"""A number of trees; "saturated" if it is finite but too large, as 2**64 is."""


class Alternative(NamedTuple):
    """One of a sentence's trees, with scores as on `Parse`."""

    tree: Tree
    score: float
    log_probability: float


class Span(NamedTuple):
    """The probability that a sentence's tree has this label over the tokens `start:end`."""

    start: int
    end: int
    label: str
    posterior: float


class Parse:
    """One sentence's immutable result. Its `str` is the tree in Penn brackets."""

    def __init__(self, native: _pleach.Parse) -> None:
        self._native = native

    @cached_property
    def tree(self) -> Tree:
        """The tree. It covers every token, whatever the status."""
        return Tree(self._native.tree())

    @property
    def dependencies(self) -> DependencyTree:
        """The same as `tree.dependencies`."""
        return self.tree.dependencies

    @property
    def status(self) -> Status:
        """How the tree was obtained: "parsed" if it is the grammar's, for the whole sentence."""
        return self._native.status()

    @property
    def message(self) -> str:
        """Why the status is not "parsed" or "empty"; empty if it is."""
        return self._native.message()

    @property
    def log_probability(self) -> float:
        """The natural logarithm of the tree's probability; minus infinity for fragments."""
        return self._native.log_probability()

    @property
    def score(self) -> float:
        """What the decoder maximised."""
        return self._native.score()

    @property
    def log_partition(self) -> float | None:
        """The sentence's log probability, if the parser gives posteriors."""
        return self._native.log_partition()

    @property
    def alternatives(self) -> list[Alternative]:
        """Up to the parser's `k_best` distinct trees, best first. The first equals `tree`."""
        return [Alternative(Tree(tree), *scores) for tree, *scores in self._native.alternatives()]

    @property
    def samples(self) -> list[Alternative]:
        """The sampled trees, duplicates included. Only a parsed sentence has any."""
        return [Alternative(Tree(tree), *scores) for tree, *scores in self._native.samples()]

    @property
    def count(self) -> Count | None:
        """The number of trees, if the parser counts and the sentence is within its limits."""
        return self._native.count()

    @property
    def spans(self) -> list[Span]:
        """The labelled spans that were not pruned, with their posteriors."""
        self._require_posteriors()
        names = self._get_label_names()
        return [Span(start, end, names[label], p) for start, end, label, p in self._native.spans()]

    @property
    def break_costs(self) -> list[float]:
        """The number of phrases that a break after each token cuts: at least 1, and 0 at the end.

        If the parser gives posteriors, it is the expected number.
        """
        return self._native.break_costs()

    def span_posterior(self, start: int, end: int, label: str) -> float:
        """The probability of a label over the tokens `start:end`. It is 0 if that was pruned."""
        self._require_posteriors()
        length = len(self.tree.tokens)
        if not 0 <= start < end <= length:
            raise InvalidArgumentError(
                f"start:end must be a non-empty range within {length} tokens, got {start}:{end}"
            )
        return self._native.span_posterior(start, end, label)

    def posterior_array(self) -> NDArray[np.float32]:
        """All posteriors, by first token, last token and index in `Grammar.labels`."""
        import numpy as np

        self._require_posteriors()
        length = len(self.tree.tokens)
        array = np.zeros((length, length, len(self._get_label_names())), np.float32)
        for start, end, label, posterior in self._native.spans():
            array[start, end - 1, label] = posterior
        return array

    def chart(self) -> Svg:
        """A visualization of the posteriors: a triangle of spans, with the pruned ones marked."""
        self._require_posteriors()
        return Svg(self._native.write("chart"))

    def _repr_svg_(self) -> str:
        return self.tree._repr_svg_()

    def to_json(self) -> str:
        """What `pleach parse --format json` writes. Its offsets count UTF-8 bytes."""
        return self._native.write("json")

    def to_nltk(self) -> nltk.Tree:
        """The tree as an `nltk.Tree`."""
        return self.tree.to_nltk()

    def _get_label_names(self) -> list[str]:
        return self.tree._native.labels().names()

    def _require_posteriors(self) -> None:
        if self.log_partition is None and self.status == "parsed":
            raise InvalidArgumentError("there are no posteriors without Parser(posteriors=True)")

    def __reduce__(self) -> tuple[Any, ...]:
        return Parse, (self._native,)

    def __str__(self) -> str:
        return self._native.write("penn")

    def __repr__(self) -> str:
        return f"<Parse {self.status} {self}>"
