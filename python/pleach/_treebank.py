"""Reading treebanks, training on them and scoring against them."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from . import _pleach
from ._grammar import Grammar, Path, _resolve_grammar
from ._result import Parse
from ._tree import Tree
from .errors import InvalidArgumentError, _reject_negative, _warn

Trees: TypeAlias = Path | Iterable[Path | Tree | Parse]
"""A file or directory of Penn trees, or any number of those, of trees and of results."""


def read_treebank(
    *paths: Path,
    keep_function_tags: bool = False,
    function_tags: bool = False,
    strip_lemmas: bool = False,
    verbatim: bool = False,
) -> list[Tree]:
    """Reads the trees of UTF-8 files and directories. Skipped input gives an `InputWarning`.

    Trees are normalised unless `verbatim`, which keeps labels, the root and empty elements as they
    are in the file. `strip_lemmas` removes the lemma from leaves of the form `word-lemma`.
    `function_tags` stores them in `Node.function_tags`, and `keep_function_tags` in the labels.
    """
    trees, messages = _pleach.read_treebanks(
        paths, keep_function_tags, function_tags, strip_lemmas, verbatim
    )
    _warn(messages)
    return [Tree(tree) for tree in trees]


def _list_sources(source: Trees) -> Iterable[Path | Tree | Parse]:
    return [source] if isinstance(source, str | os.PathLike) else source


def _unwrap_tree(item: Path | Tree | Parse) -> Path | _pleach.Tree:
    if isinstance(item, Parse):
        return item.tree._native
    return item._native if isinstance(item, Tree) else item


def _collect_trees(source: Trees) -> list[_pleach.Tree]:
    """Returns the trees of `source`, and warns of input that its files skip."""
    trees = []
    for item in map(_unwrap_tree, _list_sources(source)):
        if isinstance(item, _pleach.Tree):
            trees.append(item)
        else:
            file_trees, messages = _pleach.read_treebanks([item], False, True, False, False)
            trees += file_trees
            _warn(messages, depth=2)
    return trees


def train(
    treebank: Trees = (),
    *,
    silver: Trees = (),
    dev: Trees = (),
    conllu: Path | Iterable[Path] = (),
    function_tags: Trees = (),
    init: Grammar | Path | None = None,
    size: Literal["small", "medium", "large"] | None = None,
    checkpoint: Path | None = None,
    model: Literal["latent", "markov"] = "latent",
    cycles: int | None = None,
    epochs: int | None = None,
    seed: int = 0,
    vertical: int | None = None,
    horizontal: int | None = None,
    plain: bool = False,
    spoken: bool = False,
    augment: bool = False,
    pair_brackets: bool = False,
    max_length: int | None = None,
    threads: int | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> Grammar:
    """Trains a grammar. The options are those of `pleach train`.

    `silver` holds model-labelled trees, whose files are streamed and may be compressed. `dev`
    replaces the held-out trees, and `init` is a grammar to fine-tune.

    `conllu` names files of dependencies to learn, and `function_tags` holds trees that have such
    tags. Without a `treebank`, they extend `init`, whose trees do not change.

    `progress` receives a dictionary after each step, whose key "step" names the step. An exception
    that it raises ends the training, and so does Ctrl-C.
    """
    options = {
        "model": model,
        "cycles": cycles,
        "epochs": epochs,
        "seed": seed,
        "vertical": vertical,
        "horizontal": horizontal,
        "plain": plain,
        "spoken": spoken,
        "augment": augment,
        "pair_brackets": pair_brackets,
        "size": size,
        "checkpoint": checkpoint,
        "max_length": max_length,
        "threads": threads,
    }
    _reject_negative(options)
    gold_trees, dev_trees = _collect_trees(treebank), _collect_trees(dev)
    silver_sources = [*map(_unwrap_tree, _list_sources(silver))]
    if not gold_trees and (dev_trees or silver_sources):
        raise InvalidArgumentError("silver and dev need a treebank with at least one tree")
    arguments = {
        **options,
        "conllu": [*_list_sources(conllu)],
        "function_tags": _collect_trees(function_tags),
    }
    native_init = None if init is None else _resolve_grammar(init)._native
    native, messages = _pleach.train(
        gold_trees, dev_trees, silver_sources, native_init, arguments, progress
    )
    _warn(messages)
    return Grammar._from_native(native)


@dataclass(frozen=True)
class Brackets:
    """Labelled bracket scores in per cent, and the numbers of brackets behind them."""

    precision: float
    recall: float
    f1: float
    gold: int
    test: int
    matched: int


@dataclass(frozen=True)
class Scores(Brackets):
    """Scores over all labels, as `pleach eval --json` gives them."""

    sentences: int
    failed: int
    exact_match: float
    average_crossing: float
    no_crossing: float
    tagging_accuracy: float
    labels: dict[str, Brackets] = field(repr=False)


def evaluate(
    gold: Trees,
    test: Trees,
    *,
    max_length: int | None = None,
    ignore_labels: Sequence[str] = (),
    punctuation_tags: Sequence[str] | None = None,
) -> Scores:
    """Scores parses against the gold trees of the same sentences, in the same order.

    `max_length` excludes longer sentences, and `ignore_labels` excludes brackets by label.
    `punctuation_tags` replaces the English ones. A failed parse counts as misses.
    """
    options = {
        "max_length": max_length,
        "ignore_labels": ignore_labels,
        "punctuation_tags": punctuation_tags,
    }
    _reject_negative(options)
    if isinstance(gold, str | os.PathLike) and isinstance(test, str | os.PathLike):
        scores, messages = _pleach.score_files(gold, test, options)
        _warn(messages)
    else:
        gold_trees, test_trees = _collect_trees(gold), _collect_trees(test)
        if len(gold_trees) != len(test_trees) or not gold_trees:
            raise InvalidArgumentError(
                f"gold and test must have the same positive number of trees, "
                f"got {len(gold_trees)} and {len(test_trees)}"
            )
        scores = _pleach.score_trees(list(zip(gold_trees, test_trees, strict=True)), options)
    labels = {label: Brackets(**counts) for label, counts in scores.pop("labels").items()}
    return Scores(**scores, labels=labels)


def evaluate_dependencies(gold: Path, test: Path) -> dict[str, Brackets]:
    """Scores one CoNLL-U file against another, as the CoNLL 2018 shared task did.

    The keys are its metrics, such as "UPOS", "UAS" and "LAS", and the values count words.
    """
    metrics = _pleach.score_conllu_files(gold, test)
    return {name: Brackets(**counts) for name, counts in metrics.items()}
