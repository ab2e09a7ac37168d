"""Training the span scorer on the examples that `pleach train --export-examples` writes."""

import hashlib
import json
import logging
import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from .corpus import encode_dependencies
from .dependency_head import DependencyHead
from .files import InputError, replace_atomically
from .optimization import Checkpoint, minimize_loss, select_device, use_mixed_precision
from .scorer import ScorerShape, SpanScorer
from .span_head import IGNORED

logger = logging.getLogger(__name__)
FEATURE_DROPOUT = 0.02
DEPENDENCY_LOSS_WEIGHT = 0.25


@dataclass(frozen=True)
class ScorerOptions:
    """The options that determine the result."""

    shape: ScorerShape
    dropout: float
    epochs: int
    batch_words: int
    learning_rate: float
    seed: int


def read_tensors(path: Path, required_name: str, kind: str) -> dict[str, Tensor]:
    """Reads a safetensors file, which must be a `kind`, as shown by a tensor's name."""
    try:
        with safe_open(path, "pt") as file:
            if required_name in (names := file.keys()):
                return {name: file.get_tensor(name) for name in names}
    except SafetensorError as error:
        raise InputError(f"{path}: not a {kind}: {error}") from error
    raise InputError(f"{path}: not a {kind}: it has no tensor {required_name}")


def read_dependency_targets(
    paths: Sequence[Path], sentences: NDArray[np.int64]
) -> tuple[Tensor, list[list[str]]]:
    """Each token's universal tag, head and relation, and the names of the tags and relations.

    Sentence n of `paths` is silver tree n. Other examples have `IGNORED` targets.
    """
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        parts = list(pool.map(encode_dependencies, paths))
    names = [sorted({name for part in parts for name in part.names[kind]}) for kind in range(2)]
    for part in parts:
        for kind, column in enumerate((0, 2)):
            indices = np.array([names[kind].index(name) for name in part.names[kind]], np.int16)
            part.targets[:, column] = indices[part.targets[:, column]]
    source_lengths = np.concatenate([part.lengths for part in parts])
    lengths, sources = sentences[:, 0], sentences[:, 1]
    used = sources[sources >= 0]
    if (used >= len(source_lengths)).any() or (source_lengths[used] != lengths[sources >= 0]).any():
        raise InputError("--conllu must have the sentences of the silver trees, in the same order")
    is_used = np.zeros(len(source_lengths), bool)
    is_used[used] = True
    targets = np.full((lengths.sum(), 3), IGNORED, np.int16)
    all_targets = np.concatenate([part.targets for part in parts])
    targets[np.repeat(sources >= 0, lengths)] = all_targets[np.repeat(is_used, source_lengths)]
    return torch.from_numpy(targets), names


class ScorerTrainer(nn.Module):
    """The examples on the device, and batches of sentences of equal length."""

    def __init__(
        self, tensors: dict[str, Tensor], conllu_paths: Sequence[Path], options: ScorerOptions
    ) -> None:
        super().__init__()
        self.options, self.device = options, select_device()
        torch.manual_seed(options.seed)
        self.sentences = tensors["sentences"].numpy().astype(np.int64)
        self.tokens = tensors["tokens"][:, 0].to(self.device)
        self.targets = tensors["targets"].to(self.device)
        self.token_features = tensors["token_features"].to(self.device).long()
        counts = tensors["word_counts"][:, 0].to(self.device)
        # A rare word often loses its own embedding, which trains the scorer for unknown words.
        self.feature_dropout = FEATURE_DROPOUT + (counts > 0) / (1 + counts)
        symbol_counts = tensors["symbol_counts"][:, 0].tolist()
        self.scorer = SpanScorer(options.shape, len(counts), symbol_counts, options.dropout)
        self.dependency_head = None
        self.dependency_names: list[list[str]] = []
        if conllu_paths:
            arcs, self.dependency_names = read_dependency_targets(conllu_paths, self.sentences)
            self.dependency_targets = arcs.to(self.device)
            tag_count, relation_count = map(len, self.dependency_names)
            dependency_size = 64 if options.shape.hidden < 256 else 128
            self.dependency_head = DependencyHead(
                2 * options.shape.hidden, dependency_size, relation_count, tag_count
            )
        self.to(self.device)
        self.epoch, self.batches = 0, self.create_batches(0)

    def create_batches(self, epoch: int) -> list[tuple[int, Tensor]]:
        """One epoch's batches: a sentence length, and the first token of each sentence."""
        generator = np.random.default_rng([self.options.seed, epoch])
        lengths, _, repeats = self.sentences.T
        order = generator.permutation(np.repeat(np.arange(len(lengths)), repeats))
        order = order[np.argsort(lengths[order].astype(np.uint8), kind="stable")]
        offsets = torch.from_numpy((np.cumsum(lengths) - lengths)[order]).to(self.device)
        batches = []
        for length, group in enumerate(torch.split(offsets, np.bincount(lengths[order]).tolist())):
            batch_count = -(-length * len(group) // self.options.batch_words)
            if batch_count:
                parts = group.tensor_split(min(batch_count, len(group)))
                batches += [(length, part) for part in parts]
        return [batches[index] for index in generator.permutation(len(batches))]

    def compute_gradients(self, step: int) -> Tensor:
        """Backpropagates one batch. Dropout depends only on the seed and `step`."""
        epoch, index = divmod(step, len(self.batches))
        if epoch != self.epoch:
            self.epoch, self.batches = epoch, self.create_batches(epoch)
        torch.manual_seed(self.options.seed + step)
        self.zero_grad()
        length, offsets = self.batches[index]
        positions = offsets[:, None] + torch.arange(length, device=self.device)
        features = self.token_features[self.tokens[positions]]
        draws = torch.rand(features.shape, device=self.device)
        is_kept = (features >= 0) & (draws >= self.feature_dropout[features])
        tokens = self.scorer.encode(features.clamp(min=0), is_kept)
        with use_mixed_precision(self.device):
            loss = self.scorer.compute_loss(tokens, self.targets[positions].long())
            total = loss
            if self.dependency_head is not None:
                targets = self.dependency_targets[positions].long().unbind(-1)
                dependency_loss = self.dependency_head.compute_loss(tokens, *targets)
                total = loss + DEPENDENCY_LOSS_WEIGHT * dependency_loss
        torch.autograd.backward(total / self.options.batch_words)
        return loss.detach() / positions.numel()


def fit_scorer(
    examples_path: Path,
    conllu_paths: Sequence[Path],
    output_path: Path,
    options: ScorerOptions,
    checkpoint_seconds: float,
    time_limit: float | None,
) -> None:
    """Trains a scorer into `output_path`, resuming from any checkpoint beside it."""
    if output_path.exists() and output_path.stat().st_size:
        read_tensors(output_path, "span_score", "span scorer, so it is not replaced")
    if not output_path.parent.is_dir():
        raise InputError(f"{output_path}: its directory does not exist")
    tensors = read_tensors(examples_path, "token_features", "file of exported examples")
    digest = hashlib.sha256(repr((options, [path.name for path in conllu_paths])).encode())
    for name in "tokens", "targets":
        digest.update(tensors[name].numpy().data)
    checkpoint_path = output_path.with_name(f"{output_path.name}.checkpoint")
    checkpoint = Checkpoint(checkpoint_path, checkpoint_seconds, digest.hexdigest())

    trainer = ScorerTrainer(tensors, conllu_paths, options)
    logger.info("%d tokens, %d steps per epoch", len(trainer.tokens), len(trainer.batches))
    optimizer = torch.optim.AdamW(
        trainer.parameters(), options.learning_rate, (0.9, 0.99), weight_decay=0.03, fused=True
    )
    step_count = options.epochs * len(trainer.batches)
    minimize_loss(trainer, optimizer, trainer.compute_gradients, step_count, checkpoint, time_limit)

    output = trainer.scorer.export_tensors()
    output |= {name: value for name, value in tensors.items() if name.startswith("vocabulary.")}
    if trainer.dependency_head is not None:
        output |= trainer.dependency_head.cpu().state_dict(prefix="dependency.")
    with replace_atomically(output_path) as path:
        save_file(output, path, {"dependency_classes": json.dumps(trainer.dependency_names)})
    checkpoint_path.unlink(missing_ok=True)
