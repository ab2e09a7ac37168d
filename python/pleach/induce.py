"""Grammar induction with DIORA or a neural PCFG: trees and labels learnt from plain text."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from . import _pleach
from ._cancel import Cancel, _unwrap_cancel
from ._grammar import Path
from ._parser import Sentence
from ._tree import Tree
from ._treebank import Trees, _collect_trees
from .errors import _reject_negative

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

__all__ = ["Clusters", "Features", "Model", "Parser", "train"]

Features: TypeAlias = Literal["inside-outside", "codes"]
"""A span's vector: its inside and outside vectors (a PCFG's posteriors), or its code scores."""


class Model:
    """An immutable DIORA model or PCFG, which threads may share. It is pickled by its bytes."""

    def __init__(self, path: Path) -> None:
        """Reads a private copy of a model file, so later changes to the file have no effect."""
        self._native = _pleach.DioraModel.load(path, False)

    @staticmethod
    def _from_native(native: _pleach.DioraModel) -> Model:
        model = Model.__new__(Model)
        model._native = native
        return model

    @staticmethod
    def map(path: Path) -> Model:
        """Maps a model file without copying it, under the conditions of `Grammar.map`."""
        return Model._from_native(_pleach.DioraModel.load(path, True))

    @staticmethod
    def from_bytes(data: bytes) -> Model:
        """Copies the bytes of a model file."""
        return Model._from_native(_pleach.DioraModel.from_bytes(bytes(memoryview(data))))

    @property
    def summary(self) -> str:
        """A few lines on how the model was trained and how large it is."""
        return self._native.summary()

    def save(self, path: Path) -> None:
        """Writes the model to a temporary file, and renames that to `path`."""
        self._native.save(path)

    def span_vectors(
        self, trees: Trees, features: Features = "inside-outside"
    ) -> NDArray[np.float32]:
        """One row for each phrase of the right-binarised trees, in pre-order.

        A tree over n tokens has n - 1 rows.
        """
        native_trees = _collect_trees(trees)
        return self._native.span_vectors(native_trees, features)

    def __bytes__(self) -> bytes:
        return self._native.to_bytes()

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.from_bytes, (bytes(self),)


def _resolve_model(source: Model | Path) -> Model:
    return source if isinstance(source, Model) else Model(source)


def train(
    sentences: Iterable[Sentence],
    *,
    model: Literal["diora", "pcfg"] = "diora",
    teachers: int | None = None,
    vectors: Path | None = None,
    vector_size: int | None = None,
    vocabulary: int | None = None,
    prior: bool = False,
    composition: Literal["mlp", "shared-mlp", "tree-lstm"] | None = None,
    size: int | None = None,
    codes: int = 0,
    loss: Literal["softmax", "margin"] = "softmax",
    negatives: int | None = None,
    batch: int | None = None,
    rate: float | None = None,
    epochs: int | None = None,
    max_length: int | None = None,
    seed: int = 0,
    checkpoint: Path | None = None,
    threads: int | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> Model:
    """Trains a model on sentences, each given as text or as a list of tokens.

    The options are those of `pleach induce train`, and `model="pcfg"` gives the best trees.
    `progress` receives a dictionary after each step, whose key "step" names the step. An exception
    that it raises ends the training, and so does Ctrl-C.
    """
    if isinstance(sentences, str):
        raise TypeError("sentences must be an iterable of sentences, got a str")
    options = {
        "model": model,
        "teachers": teachers,
        "vectors": vectors,
        "vector_size": vector_size,
        "vocabulary": vocabulary,
        "prior": prior,
        "composition": composition,
        "size": size,
        "codes": codes,
        "loss": loss,
        "negatives": negatives,
        "batch": batch,
        "rate": rate,
        "epochs": epochs,
        "max_length": max_length,
        "seed": seed,
        "checkpoint": checkpoint,
        "threads": threads,
    }
    _reject_negative(options)
    return Model._from_native(_pleach.DioraModel.train(sentences, options, progress))


class Parser:
    """Finds binary trees, whose phrases are labelled X and whose words are tagged T.

    With several models it returns the tree that agrees most with all of theirs. The options are
    those of `pleach induce parse`. Threads may share a parser.
    """

    def __init__(
        self,
        *models: Model | Path,
        decoder: Literal["greedy", "cky"] = "greedy",
        trailing_punctuation: bool = True,
        prior: bool = False,
        time_limit: float | None = None,
        cancel: Cancel | None = None,
    ) -> None:
        self.models = tuple(map(_resolve_model, models))
        self._settings: dict[str, Any] = {
            "decoder": decoder,
            "trailing_punctuation": trailing_punctuation,
            "prior": prior,
            "time_limit": time_limit,
        }
        native_models = [model._native for model in self.models]
        self._native = _pleach.DioraParser(native_models, self._settings, _unwrap_cancel(cancel))

    def parse(self, sentence: Sentence) -> Tree:
        """Parses one sentence, given as text or as a list of tokens."""
        return self.parse_batch([sentence])[0]

    def parse_batch(self, sentences: Iterable[Sentence]) -> list[Tree]:
        """Parses sentences together, which is faster, with the same results as `parse`."""
        if isinstance(sentences, str):
            raise TypeError("parse_batch takes many sentences; parse_document takes running text")
        return [*map(Tree, self._native.parse_batch(sentences, []))]

    def parse_document(self, text: str) -> list[Tree]:
        """Splits running text into sentences and parses them. Offsets index `text`."""
        ranges = _pleach.split_sentences(text)
        sentences = [text[start:end] for start, end in ranges]
        return [*map(Tree, self._native.parse_batch(sentences, [start for start, _ in ranges]))]

    def __reduce__(self) -> tuple[Any, ...]:
        """The `cancel` token belongs to this process, and is not pickled."""
        return partial(Parser, **self._settings), self.models


class Clusters:
    """Immutable clusters of one model's span vectors, which label the phrases of trees."""

    def __init__(self, path: Path, model: Model | Path) -> None:
        """Reads the clusters that `save` or `pleach induce label -o` wrote for `model`."""
        self.model = _resolve_model(model)
        self._native = _pleach.Clusters.load(path, self.model._native)

    @staticmethod
    def _from_native(native: _pleach.Clusters, model: Model) -> Clusters:
        clusters = Clusters.__new__(Clusters)
        clusters._native, clusters.model = native, model
        return clusters

    @staticmethod
    def fit(
        model: Model,
        trees: Trees,
        count: int = 25,
        *,
        features: Features = "inside-outside",
        seed: int = 0,
        threads: int | None = None,
    ) -> Clusters:
        """Runs k-means on the span vectors of `trees`. The clusters are named C0, C1 and so on."""
        _reject_negative({"count": count, "seed": seed, "threads": threads})
        native_trees = _collect_trees(trees)
        native = _pleach.Clusters.fit(model._native, native_trees, count, features, seed, threads)
        return Clusters._from_native(native, model)

    @staticmethod
    def from_codes(model: Model) -> Clusters:
        """One cluster for each code of a model that was trained with `codes`."""
        return Clusters._from_native(_pleach.Clusters.from_codes(model._native), model)

    @staticmethod
    def from_bytes(data: bytes, model: Model) -> Clusters:
        """Reads the bytes of a clusters file."""
        native = _pleach.Clusters.from_bytes(bytes(memoryview(data)), model._native)
        return Clusters._from_native(native, model)

    @property
    def names(self) -> Sequence[str]:
        """The name of each cluster. Several may share one."""
        return tuple(self._native.names())

    def with_names(self, gold: Trees) -> Clusters:
        """A copy in which each cluster is named after its most frequent label in `gold`."""
        native_trees = _collect_trees(gold)
        return Clusters._from_native(self._native.with_names(native_trees), self.model)

    def label(self, trees: Trees) -> list[Tree]:
        """The trees in binary form, with each phrase labelled by its cluster's name."""
        native_trees = _collect_trees(trees)
        return [*map(Tree, self._native.label(native_trees))]

    def save(self, path: Path) -> None:
        """Writes the clusters to a temporary file, and renames that to `path`."""
        self._native.save(path)

    def __bytes__(self) -> bytes:
        return self._native.to_bytes()

    def __reduce__(self) -> tuple[Any, ...]:
        return Clusters.from_bytes, (bytes(self), self.model)
