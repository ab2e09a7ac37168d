"""The spaCy component that `nlp.add_pipe("pleach")` creates. It needs the extra `spacy`."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import accumulate, islice, pairwise
from typing import Any, cast

import numpy as np
from spacy.language import Language
from spacy.parts_of_speech import IDS as POS_IDS  # type: ignore[import-not-found]
from spacy.tokens import Doc
from spacy.vocab import Vocab

from . import _pleach
from ._grammar import _resolve_grammar
from ._parser import Parser
from ._result import Parse
from ._spacy_extensions import USER_DATA_KEY, NonConstituentError, register_extensions
from .errors import InvalidArgumentError

__all__ = ["Component", "NonConstituentError", "create_component", "register_extensions"]

# spaCy's columns are unsigned, and hold negative numbers in two's complement.
_UINT64_MASK = 2**64 - 1


def _find_sentence_starts(words: list[str], space_flags: list[int]) -> list[int]:
    """Returns the index of the first token of each of Pleach's sentences."""
    texts = [word + " " if flag else word for word, flag in zip(words, space_flags, strict=True)]
    offsets = [0, *accumulate(map(len, texts))]
    # A boundary within a token moves to the next token that is not whitespace.
    starts = {0}
    for offset, _ in _pleach.split_sentences("".join(texts))[1:]:
        index = bisect_left(offsets, offset)
        while index < len(words) and words[index].isspace():
            index += 1
        starts.add(index)
    return sorted(starts - {len(words)})


def _set_columns(doc: Doc, columns: dict[str, list[int]]) -> None:
    array = np.array([*columns.values()], np.uint64).T
    # spaCy annotates the array with Thinc's type, of which NumPy's is not a subtype.
    doc.from_array([*columns], cast(Any, array))


class _LabelIds:
    """spaCy's ids for a grammar's relations and UPOS tags, in lists indexed by the grammar's."""

    def __init__(self, names: list[str], vocab: Vocab) -> None:
        add_string = vocab.strings.add
        self.root, self.unspecified = add_string("ROOT"), add_string("dep")
        self.relations = [self.root if name == "root" else add_string(name) for name in names]
        self.pos_ids = [int(POS_IDS.get(name, POS_IDS["X"])) for name in names]


class _DocInput:
    """The sentences of one `Doc`, as lists of the tokens that are not whitespace."""

    def __init__(self, doc: Doc) -> None:
        self.doc = doc
        columns = doc.to_array(["ORTH", "SPACY", "SENT_START", "TAG", "POS", "DEP"]).T.tolist()
        word_hashes, space_flags, start_flags = columns[:3]
        self.tag_hashes, self.pos_ids, self.relation_hashes = columns[3:]
        strings = doc.vocab.strings
        words = [strings[word_hash] for word_hash in word_hashes]
        if doc.has_annotation("SENT_START"):
            starts = [index for index, flag in enumerate(start_flags) if flag == 1 or index == 0]
        else:
            starts = _find_sentence_starts(words, space_flags)
            flags = [-1 & _UINT64_MASK] * len(words)
            for start in starts:
                flags[start] = 1
            _set_columns(doc, {"SENT_START": flags})
        self.ranges: list[tuple[int, int, tuple[int, ...]]] = []
        self.sentences: list[list[str]] = []
        for start, end in pairwise([*starts, len(words)]):
            sentence = words[start:end]
            whitespace_indices: tuple[int, ...] = ()
            if any(map(str.isspace, sentence)):
                whitespace_indices = tuple(i for i in range(start, end) if words[i].isspace())
                sentence = [word for word in sentence if not word.isspace()]
            self.ranges.append((start, end, whitespace_indices))
            self.sentences.append(sentence)

    def store_trees(self, parses: list[Parse]) -> None:
        pairs = zip(self.ranges, parses, strict=True)
        self.doc.user_data[USER_DATA_KEY] = [(*fields, str(parse)) for fields, parse in pairs]

    def merge_tags(self, parses: list[Parse]) -> list[int]:
        """Returns the TAG column, with the trees' tags for the tokens that have none."""
        tags: list[str] = []
        for (_, _, whitespace_indices), parse in zip(self.ranges, parses, strict=True):
            tags += parse._native.tree().tags()
            for index in whitespace_indices:
                tags.insert(index, "_SP")
        add_string = self.doc.vocab.strings.add
        pairs = zip(self.tag_hashes, tags, strict=True)
        return [tag_hash or add_string(tag) for tag_hash, tag in pairs]

    def merge_dependencies(self, parses: list[Parse], labels: _LabelIds) -> dict[str, list[int]]:
        """Returns the POS column with its gaps filled, and HEAD and DEP if no token has a head."""
        offsets: list[int] = []
        relations: list[int] = []
        pos_ids: list[int] = []
        for (start, end, whitespace_indices), parse in zip(self.ranges, parses, strict=True):
            heads, relation_ids, upos_ids = parse._native.tree().dependencies()
            relations += [labels.relations[label] for label in relation_ids]
            pos_ids += [labels.pos_ids[label] for label in upos_ids]
            indices: Sequence[int] = range(start, end)
            if whitespace_indices:
                indices = sorted(set(indices).difference(whitespace_indices))
            offsets += [
                0 if head == _pleach.NO_NODE else indices[head] - index
                for index, head in zip(indices, heads, strict=True)
            ]
            for index in whitespace_indices:
                # The head is the previous word, or else the first word, or else the first token.
                head = indices[max(bisect_left(indices, index) - 1, 0)] if indices else start
                offsets.insert(index, head - index)
                relations.insert(index, labels.root if head == index else labels.unspecified)
                pos_ids.insert(index, POS_IDS["SPACE"])
        columns = {"POS": [old or new for old, new in zip(self.pos_ids, pos_ids, strict=True)]}
        if not any(self.relation_hashes):
            columns |= {"HEAD": [offset & _UINT64_MASK for offset in offsets], "DEP": relations}
        return columns


class Component:
    """Parses the sentences of each `Doc`, and sets the boundaries first if it has none.

    With `fill_tags`, tokens that have no part-of-speech tag get the tree's. If `parser` predicts
    dependencies, tokens without a `pos_` get one, and a `Doc` without arcs gets them.
    """

    def __init__(self, parser: Parser, fill_tags: bool = True) -> None:
        self.parser = parser
        self.fill_tags = fill_tags
        register_extensions()

    def __call__(self, doc: Doc) -> Doc:
        self._annotate_docs([doc])
        return doc

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        """Parses the sentences of `batch_size` documents together, which is faster."""
        if batch_size < 1:
            raise InvalidArgumentError(f"batch_size must be at least 1, got {batch_size}")
        remaining = iter(docs)
        while batch := list(islice(remaining, batch_size)):
            self._annotate_docs(batch)
            yield from batch

    def _annotate_docs(self, docs: list[Doc]) -> None:
        inputs = [*map(_DocInput, docs)]
        sentences = [sentence for doc_input in inputs for sentence in doc_input.sentences]
        parses = iter(self.parser.parse_batch(sentences))
        label_names = self.parser.grammar._dependency_labels or []
        get_label_ids = cache(partial(_LabelIds, label_names))
        for doc_input in inputs:
            doc_parses = list(islice(parses, len(doc_input.sentences)))
            doc_input.store_trees(doc_parses)
            columns = {}
            if self.fill_tags and not all(doc_input.tag_hashes):
                columns["TAG"] = doc_input.merge_tags(doc_parses)
            is_complete = all(doc_input.pos_ids) and any(doc_input.relation_hashes)
            if self.parser._settings["dependencies"] and doc_parses and not is_complete:
                label_ids = get_label_ids(doc_input.doc.vocab)
                columns |= doc_input.merge_dependencies(doc_parses, label_ids)
            if columns:
                _set_columns(doc_input.doc, columns)

    def __reduce__(self) -> tuple[Any, ...]:
        """Unpickling calls the constructor, which registers the extensions in that process."""
        return Component, (self.parser, self.fill_tags)


@Language.factory(
    "pleach",
    assigns=[
        "token.tag",
        "token.pos",
        "token.head",
        "token.dep",
        "token.is_sent_start",
        "doc.sents",
    ],
    default_config={
        "grammar": "english",
        "fill_tags": True,
        "fill_dependencies": True,
        "speed": None,
        "max_length": None,
        "threads": 1,
        "timeout": None,
    },
)
def create_component(
    nlp: Language,
    name: str,
    grammar: str,
    fill_tags: bool,
    fill_dependencies: bool,
    speed: int | None,
    max_length: int | None,
    threads: int | None,
    timeout: float | None,
) -> Component:
    """Creates the component. The settings that do not start with `fill` are those of `Parser`."""
    model = _resolve_grammar(grammar)
    parser = Parser(
        model,
        dependencies=fill_dependencies and model.has_dependencies,
        speed=speed,
        max_length=max_length,
        threads=threads,
        timeout=timeout,
    )
    return Component(parser, fill_tags)
