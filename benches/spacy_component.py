"""Measures the spaCy component's throughput relative to `parse_batch`, and its F1.

    python benches/spacy_component.py dev.mrg

Each gold sentence is detokenized and tokenized again by spaCy. Brackets are compared by character
offsets without punctuation, so both F1 scores differ slightly from that of `pleach eval`.
"""

import argparse
import re
import time
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate

import spacy
from spacy.language import Language
from spacy.tokens import Doc

import pleach
from pleach.spacy import Component

PUNCTUATION_TAGS = {",", ":", ".", "``", "''"}
NO_SPACE_BEFORE = {",", ".", "''", "-RRB-", "HYPH", "POS"}
NO_SPACE_AFTER = {"``", "-LRB-", "HYPH", "$"}
SUFFIX = re.compile(r"n['’]t|['’](s|m|d|ll|re|ve)|[:;%]", re.IGNORECASE)


def detokenize_tree(tree: pleach.Tree) -> str:
    text, previous_tag = "", ""
    for word, tag in tree.pos():
        is_joined = tag in NO_SPACE_BEFORE or previous_tag in NO_SPACE_AFTER
        text += word if not text or is_joined or SUFFIX.fullmatch(word) else " " + word
        previous_tag = tag
    return text


def count_brackets(tree: pleach.Tree, gold: pleach.Tree) -> Counter[tuple[str, int, int]]:
    """Counts labelled ranges of the characters that are not punctuation in `gold`."""
    is_scored = [tag not in PUNCTUATION_TAGS for word, tag in gold.pos() for _ in word]
    scored_offsets = [0, *accumulate(is_scored)]
    offsets = [scored_offsets[offset] for offset in (0, *accumulate(map(len, tree.words)))]
    return Counter(
        ("ADVP" if node.label == "PRT" else node.label, start, end)
        for node in tree.nodes
        for start, end in [(offsets[node.span[0]], offsets[node.span[1]])]
        if not node.is_tag and node.label != "ROOT" and start < end
    )


def compute_f1(gold_trees: list[pleach.Tree], trees: Iterable[pleach.Tree]) -> float:
    matched_count = total_count = 0
    for gold, tree in zip(gold_trees, trees, strict=True):
        expected, actual = count_brackets(gold, gold), count_brackets(tree, gold)
        matched_count += (expected & actual).total()
        total_count += expected.total() + actual.total()
    return 200 * matched_count / total_count


def create_sentence_doc(nlp: Language, text: str) -> Doc:
    """Tokenizes `text`, and marks it as one sentence."""
    doc = nlp.make_doc(text)
    for token in doc:
        token.is_sent_start = token.i == 0
    return doc


def main() -> None:
    argument_parser = argparse.ArgumentParser(description=__doc__)
    argument_parser.add_argument("treebank")
    argument_parser.add_argument("--grammar", default="english")
    argument_parser.add_argument("--repeats", type=int, default=5, help="0 measures only F1")
    arguments = argument_parser.parse_args()

    gold = list(pleach.read_treebank(arguments.treebank))
    texts = [*map(detokenize_tree, gold)]
    parser, nlp = pleach.Parser(arguments.grammar, dependencies=True), spacy.blank("en")
    component = Component(parser)
    docs = list(component.pipe(create_sentence_doc(nlp, text) for text in texts))
    sentences = [[token.text for token in doc] for doc in docs]
    difference_count = sum(words != tree.words for words, tree in zip(sentences, gold, strict=True))
    print(f"{len(gold)} sentences, {difference_count} of which spaCy tokenizes differently")
    parses = parser.parse_batch(tree.words for tree in gold)
    print(f"F1 with gold tokens: {compute_f1(gold, (parse.tree for parse in parses)):.2f}")
    trees = (pleach.Tree.from_penn(doc[:]._.parse_string, verbatim=True) for doc in docs)
    print(f"F1 with spaCy's tokens: {compute_f1(gold, trees):.2f}")

    timings = []
    for _ in range(arguments.repeats):
        start = time.perf_counter()
        parser.parse_batch(sentences)
        batch_seconds = time.perf_counter() - start
        docs = [create_sentence_doc(nlp, text) for text in texts]
        start = time.perf_counter()
        list(component.pipe(docs))
        timings.append((batch_seconds, time.perf_counter() - start))
    if timings:
        batch_rate, rate = (len(gold) / min(column) for column in zip(*timings, strict=True))
        print(f"sentences a second: parse_batch {batch_rate:.0f}, component {rate:.0f}")
        print(f"throughput ratio: {rate / batch_rate:.2f}")


if __name__ == "__main__":
    main()
