"""Labelling tokenized text with a teacher.

Text is cut into chunks. Worker processes tokenize and write them while the device runs the encoder.
"""

import hashlib
import itertools
import logging
import multiprocessing
import random
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .corpus import ConstituencyTree, DependencyTree, find_enclosing_brackets
from .dependency_head import MASKED_LOGIT, find_spanning_tree, gather_heads, is_tree
from .files import InputError, read_lines, write_gzip
from .model import Metadata, Teacher
from .optimization import select_device, use_mixed_precision
from .refinement import MIN_SPAN_PROBABILITY, Probabilities, refine_trees
from .subwords import EncoderInput, SubwordTokenizer

logger = logging.getLogger(__name__)
SPLIT_HYPHEN = re.compile(r"(?<=\w) - (?=\w)")
FINGERPRINT_FILE = ".fingerprint"
SPANS_PER_WORD = 32
"""With the batch's word limit, this limits its number of spans."""
CANDIDATE_COUNT = 3
"""The most chains of a span, and tags of a word, that refinement considers."""


@dataclass(frozen=True)
class LabellingOptions:
    """The options that determine the result."""

    chunk_sentences: int
    batch_words: int
    joined_hyphen_fraction: float
    pair_brackets: bool
    grammar: str | None
    """The Pleach grammar that refines the trees."""


@dataclass
class Chunk:
    """Consecutive sentences, and the path of their output files without the suffix."""

    lines: list[str]
    output_stem: Path


@dataclass
class Batch:
    """Sentences of equal length."""

    indices: list[int]
    encoder_input: EncoderInput
    enclosing_brackets: NDArray[np.int16]


@dataclass
class Candidates:
    """The most probable classes of each item, in descending probability."""

    probabilities: NDArray[np.float32]
    classes: NDArray[np.int64]

    @classmethod
    def select(cls, logits: Tensor) -> "Candidates":
        """Selects along the last axis of `logits`."""
        best = logits.float().softmax(-1).topk(min(CANDIDATE_COUNT, logits.shape[-1]))
        return cls(best.values.cpu().numpy(), best.indices.cpu().numpy())

    def get_named[Name](
        self, index: tuple[int, ...], names: list[Name]
    ) -> list[tuple[float, Name]]:
        """The probability and the name of each candidate of one item."""
        pairs = zip(self.probabilities[index].tolist(), self.classes[index].tolist(), strict=True)
        return [(probability, names[candidate]) for probability, candidate in pairs]


@dataclass
class Distributions:
    """The probable spans of a batch, as rows (sentence, start, end), and its probable classes."""

    spans: NDArray[np.int64]
    span_probabilities: NDArray[np.float32]
    chains: Candidates
    tags: Candidates


@dataclass
class Prediction:
    """The teacher's class indices for a batch."""

    indices: list[int]
    constituents: NDArray[np.int64]
    distributions: Distributions
    dependencies: NDArray[np.int64] | None = None
    """`[batch, 3, n]`: universal tags, greedy heads and their relations."""
    invalid_trees: dict[int, tuple[NDArray[np.float32], NDArray[np.int64]]] = field(
        default_factory=dict
    )
    """Where the greedy heads are no tree: the logit and the best relation of every arc."""


def read_chunks(
    paths: Sequence[Path], output_directory: Path, options: LabellingOptions, max_words: int
) -> Iterator[Chunk]:
    """Cuts each file into chunks, without its blank lines."""

    def read_sentences(path: Path) -> Iterator[str]:
        generator = random.Random(path.name)
        for line_number, line in read_lines(path):
            words = line.split()
            if len(words) > max_words:
                message = f"a sentence must have at most {max_words} tokens, got {len(words)}"
                raise InputError(f"{path}:{line_number}: {message}")
            if words:
                joins_hyphens = generator.random() < options.joined_hyphen_fraction
                yield SPLIT_HYPHEN.sub("-", " ".join(words)) if joins_hyphens else " ".join(words)

    for file_index, path in enumerate(paths):
        for index, lines in enumerate(
            itertools.batched(read_sentences(path), options.chunk_sentences)
        ):
            yield Chunk(list(lines), output_directory / f"{file_index:04}-{index:04}")


@cache
def load_tokenizer(model_directory: Path) -> SubwordTokenizer:
    """One tokenizer per process, so that its cache serves all chunks."""
    metadata = Metadata.load(model_directory)
    return SubwordTokenizer(model_directory, metadata.max_positions, not metadata.is_frozen)


def create_batches(chunk: Chunk, model_directory: Path, options: LabellingOptions) -> list[Batch]:
    """Groups a chunk's sentences by length, and tokenizes them."""
    tokenizer = load_tokenizer(model_directory)
    sentences = [line.split(" ") for line in chunk.lines]
    groups = defaultdict(list)
    for index in sorted(range(len(sentences)), key=lambda index: len(chunk.lines[index])):
        groups[len(sentences[index])].append(index)
    batches = []
    for length, group in groups.items():
        size = options.batch_words // max(length + 4, (length + 1) ** 2 // SPANS_PER_WORD)
        for indices in itertools.batched(group, max(size, 1)):
            words = [sentences[index] for index in indices]
            brackets = np.zeros((len(words), length + 1), np.int16)
            if options.pair_brackets:
                brackets[:] = [find_enclosing_brackets(sentence) for sentence in words]
            batches.append(Batch(list(indices), tokenizer.encode_batch(words, 0), brackets))
    return batches


def predict_batch(teacher: Teacher, batch: Batch) -> Prediction:
    """Runs the teacher and its decoders."""
    metadata, device = teacher.metadata, teacher.encoder.device
    fenceposts, words = teacher(batch.encoder_input)
    spans = teacher.span_head(fenceposts)
    brackets = torch.from_numpy(batch.enclosing_brackets).to(device)
    chain_mask = torch.zeros(len(metadata.chains), device=device)
    chain_mask[metadata.predicted_chain_count :] = MASKED_LOGIT
    is_allowed = brackets[:, :, None] == brackets[:, None]
    constituents = teacher.span_head.decode(spans, is_allowed, chain_mask)
    tags = Candidates.select(
        teacher.span_head.score_tags(spans)[..., : metadata.predicted_tag_count]
    )
    probabilities = (teacher.span_head.compute_probabilities(spans) * is_allowed).triu(1)
    is_probable = probabilities >= MIN_SPAN_PROBABILITY
    distributions = Distributions(
        is_probable.nonzero().cpu().numpy(),
        probabilities[is_probable].cpu().numpy(),
        Candidates.select(teacher.span_head.chain_classifier(spans[is_probable]) + chain_mask),
        tags,
    )
    prediction = Prediction(batch.indices, constituents.cpu().numpy(), distributions)
    if (head := teacher.dependency_head) is None:
        return prediction

    root_mask = torch.tensor([MASKED_LOGIT * (name == "root") for name in metadata.relations])
    root_mask = root_mask.to(device)
    logits, dependents, candidates = head(words)
    heads = logits.argmax(-1)
    relations = head.score_relations(dependents, gather_heads(candidates, heads)) + root_mask
    columns = [head.tag_classifier(words).argmax(-1), heads, relations.argmax(-1)]
    prediction.dependencies = torch.stack(columns, 1).cpu().numpy()
    invalid = (~is_tree(heads)).nonzero()[:, 0]
    all_relations = head.score_relations(dependents[invalid, :, None], candidates[invalid, None])
    best_relations = (all_relations + root_mask).argmax(-1).cpu().numpy()
    arcs = zip(logits[invalid].cpu().numpy(), best_relations, strict=True)
    prediction.invalid_trees = dict(zip(invalid.tolist(), arcs, strict=True))
    return prediction


def build_dependency_tree(
    prediction: Prediction, row: int, words: list[str], metadata: Metadata
) -> DependencyTree:
    """The dependency tree of one sentence of a batch."""
    assert prediction.dependencies is not None
    tags, heads, relations = prediction.dependencies[row]
    if row in prediction.invalid_trees:
        logits, best_relations = prediction.invalid_trees[row]
        heads = find_spanning_tree(logits)
        relations = best_relations[np.arange(len(heads)), heads]
    arcs = zip(heads.tolist(), relations.tolist(), strict=True)
    names = [metadata.relations[relation] if head else "root" for head, relation in arcs]
    tag_names = [metadata.universal_tags[tag] for tag in tags.tolist()]
    return DependencyTree(words, tag_names, heads.tolist(), names)


def collect_probabilities(
    chunk: Chunk, predictions: list[Prediction], metadata: Metadata
) -> list[Probabilities]:
    """The distributions of each sentence of a chunk."""
    sentences = [Probabilities(line.split(" "), {}, []) for line in chunk.lines]
    for prediction in predictions:
        found = prediction.distributions
        for row, index in enumerate(prediction.indices):
            positions = range(len(sentences[index].words))
            sentences[index].tags = [
                found.tags.get_named((row, p), metadata.tags) for p in positions
            ]
        for item, (row, start, end) in enumerate(found.spans.tolist()):
            chains = found.chains.get_named((item,), metadata.chains)
            spans = sentences[prediction.indices[row]].spans
            spans[start, end] = float(found.span_probabilities[item]), chains
    return sentences


def write_chunk(
    chunk: Chunk, predictions: list[Prediction], metadata: Metadata, grammar: str | None
) -> None:
    """Writes the dependencies, then the trees, whose file marks the chunk as complete."""
    penn, conllu = [""] * len(chunk.lines), [""] * len(chunk.lines)
    for prediction in predictions:
        best_tags = prediction.distributions.tags.classes[..., 0].tolist()
        trees = [
            ConstituencyTree(chunk.lines[index].split(" "), [metadata.tags[t] for t in tags], {})
            for index, tags in zip(prediction.indices, best_tags, strict=True)
        ]
        for row, start, end, chain in prediction.constituents.tolist():
            trees[row].spans[start, end] = metadata.chains[chain]
        for row, (index, tree) in enumerate(zip(prediction.indices, trees, strict=True)):
            penn[index] = tree.format_penn() + "\n"
            if metadata.relations:
                dependencies = build_dependency_tree(prediction, row, list(tree.words), metadata)
                conllu[index] = dependencies.format_conllu() + "\n\n"
    if grammar is not None:
        refined = refine_trees(collect_probabilities(chunk, predictions, metadata), grammar)
        penn = [
            t.format_penn() + "\n" if t else line for t, line in zip(refined, penn, strict=True)
        ]
    if metadata.relations:
        write_gzip(chunk.output_stem.with_suffix(".conllu.gz"), "".join(conllu))
    write_gzip(chunk.output_stem.with_suffix(".mrg.gz"), "".join(penn))


def claim_output_directory(
    directory: Path, paths: Sequence[Path], metadata: Metadata, options: LabellingOptions
) -> None:
    """Accepts an empty directory, or one that a run with the same inputs and options wrote."""
    digest = hashlib.sha256(repr((metadata.fingerprint, options)).encode())
    for path in paths:
        with path.open("rb") as file:
            digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    directory.mkdir(parents=True, exist_ok=True)
    marker = directory / FINGERPRINT_FILE
    if not any(directory.iterdir()):
        marker.write_bytes(digest.digest())
    if not marker.exists() or marker.read_bytes() != digest.digest():
        raise InputError(f"{directory}: holds other files, or labels of other inputs or options")


def label_text(
    model_directory: Path,
    paths: Sequence[Path],
    output_directory: Path,
    options: LabellingOptions,
    worker_count: int,
) -> None:
    """Labels every chunk that `output_directory` lacks. With 0 workers no process is started."""
    metadata = Metadata.load(model_directory)
    if options.grammar is not None:
        refine_trees([], options.grammar)  # Reports a wrong grammar before any work.
    claim_output_directory(output_directory, paths, metadata, options)
    max_words = load_tokenizer(model_directory).max_words
    chunks = read_chunks(paths, output_directory, options, max_words)
    missing = (chunk for chunk in chunks if not chunk.output_stem.with_suffix(".mrg.gz").exists())
    pool: Executor = ThreadPoolExecutor(1)
    if worker_count:
        pool = ProcessPoolExecutor(worker_count, multiprocessing.get_context("spawn"))
    with pool:
        submitted = ((c, pool.submit(create_batches, c, model_directory, options)) for c in missing)
        pending = deque(itertools.islice(submitted, 1 + worker_count // 2))
        writes: deque[Future[None]] = deque()
        device = select_device()
        teacher = Teacher.load(model_directory, device)
        if device.type == "cuda":
            teacher.encoder.bfloat16()
        while pending:
            chunk, batches = pending.popleft()
            pending.extend(itertools.islice(submitted, 1))
            with torch.inference_mode(), use_mixed_precision(device):
                predictions = [predict_batch(teacher, batch) for batch in batches.result()]
            writes.append(pool.submit(write_chunk, chunk, predictions, metadata, options.grammar))
            while len(writes) > worker_count:
                writes.popleft().result()
            logger.info("%s: labelled %d sentences", chunk.output_stem, len(chunk.lines))
        for write in writes:
            write.result()
