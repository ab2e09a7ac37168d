"""Letting a Pleach grammar make the decisions on which the teacher is unsure.

The teacher classifies each span alone, so it can give a tree that no treebank has, such as a clause
without a verb phrase. Its confident decisions become constraints, and a grammar completes them.
"""

import itertools
import json
import os
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .corpus import Chain, ConstituencyTree, unescape_brackets
from .files import InputError

MIN_SPAN_PROBABILITY = 0.1
"""A span that is less probable is forbidden."""
REQUIRED_PROBABILITY = 0.8
"""A span that is more probable is required, and so is such a label of it."""
MIN_TAG_RATIO = 0.15
"""A tag is allowed if it has this fraction of the best tag's probability."""

Span = tuple[int, int]


@dataclass
class Probabilities:
    """The teacher's distributions for one sentence. Classes come in descending probability."""

    words: Sequence[str]
    spans: dict[Span, tuple[float, list[tuple[float, Chain]]]]
    """The probability of each span that is not forbidden, and its most probable chains."""
    tags: list[list[tuple[float, str]]]


def select_required_spans(sentence: Probabilities) -> list[Span]:
    """The confident spans, without any that crosses a more probable one."""
    required: list[Span] = []
    for (start, end), (probability, _) in sorted(sentence.spans.items(), key=lambda s: -s[1][0]):
        crosses = any(a < start < b < end or start < a < end < b for a, b in required)
        if probability > REQUIRED_PROBABILITY and not crosses:
            required.append((start, end))
    return required


def list_compatible_spans(required: list[Span], word_count: int) -> list[Span]:
    """The spans that cross no required span, except the whole sentence."""
    parents = sorted({*required, (0, word_count)}, key=lambda span: span[0] - span[1])
    innermost = {index: (start, end) for start, end in parents for index in range(start + 1, end)}
    spans: set[Span] = set()
    for start, end in parents:
        inner = (index for index in range(start + 1, end) if innermost[index] == (start, end))
        spans.update(itertools.combinations([start, *inner, end], 2))
    return sorted(spans - {(0, word_count)})


def format_constraints(sentence: Probabilities) -> str:
    """A line for `pleach parse --input jsonl`."""
    required = select_required_spans(sentence)
    requirements: list[tuple[int, int] | tuple[int, int, str]] = []
    for start, end in required:
        labels: dict[str, float] = defaultdict(float)
        for probability, chain in sentence.spans[start, end][1]:
            for label in dict.fromkeys(chain):
                labels[label] += probability
        confident = [(start, end, name) for name, p in labels.items() if p > REQUIRED_PROBABILITY]
        requirements += confident or [(start, end)]
    compatible = list_compatible_spans(required, len(sentence.words))
    record = {
        "tokens": [unescape_brackets(word) for word in sentence.words],
        "tags": [[t for p, t in tags if p >= MIN_TAG_RATIO * tags[0][0]] for tags in sentence.tags],
        "require": requirements,
        "forbid": [span for span in compatible if span not in sentence.spans],
    }
    return json.dumps(record) + "\n"


def convert_json_tree(root: dict[str, Any], words: Sequence[str]) -> ConstituencyTree:
    """Converts the `tree` member of Pleach's JSON output."""
    tags: list[str] = []
    spans: dict[Span, Chain] = {}
    stack = root["children"][::-1]
    while stack:
        node = stack.pop()
        if node["children"]:
            span = node["token_start"], node["token_end"]
            spans[span] = (*spans.get(span, ()), node["label"])
            stack += node["children"][::-1]
        else:
            tags.append(node["label"])
    return ConstituencyTree(words, tags, spans)


def refine_trees(sentences: Sequence[Probabilities], grammar: str) -> list[ConstituencyTree | None]:
    """Each sentence's best tree under its constraints, or `None` if `grammar` has none."""
    command = [os.environ.get("PLEACH_COMMAND", "pleach"), "parse", "--grammar", grammar]
    command += ["--input", "jsonl", "--format", "json", "--threads", "1"]
    lines = "".join(map(format_constraints, sentences)).encode()
    process = subprocess.run(command, input=lines, capture_output=True, check=False)
    records = [json.loads(line) for line in process.stdout.splitlines()]
    if len(records) != len(sentences) or (process.returncode and not records):
        raise InputError(f"--grammar {grammar}: {process.stderr.decode().strip()}")
    return [
        convert_json_tree(record["tree"], sentence.words) if record["status"] == "parsed" else None
        for record, sentence in zip(records, sentences, strict=True)
    ]
