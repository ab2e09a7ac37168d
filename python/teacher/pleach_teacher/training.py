"""Fine-tuning the teacher on treebanks."""

import hashlib
import itertools
import logging
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from transformers import AutoConfig, AutoModel

from .adapter import MAX_TREEBANKS
from .corpus import ConstituencyTree, DependencyTree, read_conllu, read_penn
from .files import InputError
from .model import METADATA_FILE, Metadata, Teacher
from .optimization import Checkpoint, minimize_loss, select_device, use_mixed_precision
from .span_head import IGNORED
from .subwords import SubwordTokenizer, pad_rows

logger = logging.getLogger(__name__)
MAX_TRAINING_WORDS = 110
CHECKPOINT_FILE = "checkpoint.pt"
HEAD_LEARNING_RATE = 1e-3
ENCODER_BATCH_WORDS = 1000
STANDARDIZATION_SENTENCES = 2000


@dataclass(frozen=True)
class TrainingOptions:
    """The options that determine the result."""

    encoder: str
    encoder_layers: int | None
    is_frozen: bool
    epochs: int
    batch_words: int
    learning_rate: float
    seed: int


def create_batches[Tree: (ConstituencyTree, DependencyTree)](
    trees: Sequence[Tree], batch_words: int, generator: random.Random
) -> Iterator[list[Tree]]:
    """Groups trees of similar length into batches of about `batch_words` words."""
    batch: list[Tree] = []
    word_count = 0
    for tree in sorted(trees, key=lambda tree: len(tree.words) * generator.uniform(1, 1.3)):
        batch.append(tree)
        word_count += len(tree.words) + 3
        if word_count >= batch_words:
            yield batch
            batch, word_count = [], 0
    if batch:
        yield batch


def create_unpadded_batches[Tree: (ConstituencyTree, DependencyTree)](
    trees: Sequence[Tree], batch_words: int, generator: random.Random
) -> Iterator[list[Tree]]:
    """Groups trees of equal length into batches of at most about `batch_words` words."""
    shuffled = sorted(generator.sample(trees, len(trees)), key=lambda tree: len(tree.words))
    for length, members in itertools.groupby(shuffled, lambda tree: len(tree.words)):
        group = list(members)
        batch_count = min(-(-length * len(group) // batch_words), len(group))
        yield from (group[index::batch_count] for index in range(batch_count))


def select_trees[Tree: (ConstituencyTree, DependencyTree)](
    trees: Iterable[Tree], path: Path
) -> list[Tree]:
    """The trees that are short enough to train on."""
    all_trees = list(trees)
    selected = [tree for tree in all_trees if len(tree.words) <= MAX_TRAINING_WORDS]
    if not selected:
        raise InputError(f"{path}: no tree has between 1 and {MAX_TRAINING_WORDS} words")
    logger.info("%s: using %d of %d trees", path, len(selected), len(all_trees))
    return selected


class Trainer:
    """The shuffled batches of all epochs, and their losses."""

    def __init__(
        self,
        treebanks: list[list[ConstituencyTree]],
        dependency_trees: list[DependencyTree],
        options: TrainingOptions,
        fingerprint: str,
    ) -> None:
        self.options, self.device = options, select_device()
        torch.manual_seed(options.seed)
        config = AutoConfig.from_pretrained(options.encoder)
        if options.encoder_layers:
            if options.encoder_layers > config.num_hidden_layers:
                expected = f"between 1 and {config.num_hidden_layers}"
                raise InputError(f"--layers must be {expected}, got {options.encoder_layers}")
            config.num_hidden_layers = options.encoder_layers
        # The backward pass of fused attention is very slow on a CPU.
        is_eager = self.device.type == "cpu" and not options.is_frozen
        encoder = AutoModel.from_pretrained(
            options.encoder,
            config=config,
            dtype=torch.float32,
            attn_implementation="eager" if is_eager else None,
        )
        chains = [sorted({c for t in trees for c in t.spans.values()}) for trees in treebanks]
        tags = [sorted({tag for tree in trees for tag in tree.tags}) for trees in treebanks]
        metadata = Metadata(
            chains=list(dict.fromkeys(chain for group in chains for chain in group)),
            tags=list(dict.fromkeys(tag for group in tags for tag in group)),
            predicted_chain_count=len(chains[0]),
            predicted_tag_count=len(tags[0]),
            relations=sorted({name for tree in dependency_trees for name in tree.relations}),
            universal_tags=sorted({tag for tree in dependency_trees for tag in tree.tags}),
            # RoBERTa reserves two positions.
            max_positions=encoder.config.max_position_embeddings - 2,
            is_frozen=options.is_frozen,
            fingerprint=fingerprint,
        )
        self.chain_ids = {chain: index for index, chain in enumerate(metadata.chains)}
        self.teacher = Teacher(encoder, metadata).to(self.device)
        self.tokenizer = SubwordTokenizer(
            options.encoder, metadata.max_positions, not options.is_frozen
        )
        self.adapter_inputs: dict[tuple[str, ...], Tensor] = {}
        if options.is_frozen:
            sentences = {tuple(tree.words) for trees in treebanks for tree in trees}
            self.cache_adapter_inputs(sentences | {tuple(tree.words) for tree in dependency_trees})
        group_trees = create_unpadded_batches if options.is_frozen else create_batches

        # An epoch has the first treebank, half of each other one, and the dependency trees twice.
        generator = random.Random(options.seed)
        self.batches: list[tuple[int, list[ConstituencyTree]] | list[DependencyTree]] = []
        for _ in range(options.epochs):
            first = len(self.batches)
            for index, trees in enumerate(treebanks):
                sample = generator.sample(trees, (len(trees) + 1) // 2) if index else trees
                batches = group_trees(sample, options.batch_words, generator)
                self.batches += [(index, batch) for batch in batches]
            for _ in range(2):
                self.batches += group_trees(dependency_trees, options.batch_words, generator)
            self.batches[first:] = generator.sample(self.batches[first:], len(self.batches) - first)

    @torch.no_grad()
    def cache_adapter_inputs(self, sentences: set[tuple[str, ...]]) -> None:
        """Runs the frozen encoder once over each sentence, which serves all epochs."""
        assert self.teacher.adapter is not None
        logger.info("encoding %d sentences", len(sentences))
        self.teacher.eval()
        ordered = sorted(sentences, key=lambda words: (len(words), sum(map(len, words)), words))
        for length, group in itertools.groupby(ordered, len):
            for batch in itertools.batched(group, max(ENCODER_BATCH_WORDS // length, 1)):
                vectors = self.teacher.compute_adapter_input(self.tokenizer.encode_batch(batch, 0))
                self.adapter_inputs.update(zip(batch, vectors.half(), strict=True))
        sample = ordered[:: max(len(ordered) // STANDARDIZATION_SENTENCES, 1)]
        vectors = torch.cat([self.adapter_inputs[words] for words in sample])
        self.teacher.adapter.fit_standardization(vectors.float())

    def encode(self, sentences: list[Sequence[str]], treebank_index: int) -> tuple[Tensor, Tensor]:
        """The fencepost and word vectors of a batch."""
        if self.teacher.adapter is None:
            return self.teacher.forward(self.tokenizer.encode_batch(sentences, treebank_index))
        vectors = torch.stack([self.adapter_inputs[tuple(words)] for words in sentences])
        return self.teacher.adapter.forward(vectors.float(), treebank_index)

    def build_targets(self, rows: Sequence[Sequence[int]]) -> Tensor:
        """Pads class indices and moves them to the device."""
        return torch.from_numpy(pad_rows(rows, IGNORED)).to(self.device, non_blocking=True).long()

    def encode_classes(self, rows: Iterable[Sequence[str]], classes: list[str]) -> Tensor:
        """The targets for class names."""
        indices = {name: index for index, name in enumerate(classes)}
        return self.build_targets([[indices[name] for name in row] for row in rows])

    def compute_span_loss(self, treebank_index: int, trees: list[ConstituencyTree]) -> Tensor:
        """The summed loss of brackets, labels and tags."""
        rows = [
            (sentence, start, end, self.chain_ids[chain])
            for sentence, tree in enumerate(trees)
            for (start, end), chain in tree.spans.items()
        ]
        constituents = torch.tensor(rows, dtype=torch.long).view(-1, 4).to(self.device)
        tags = self.encode_classes((tree.tags for tree in trees), self.teacher.metadata.tags)
        fenceposts, _ = self.encode([tree.words for tree in trees], treebank_index)
        head = self.teacher.span_head
        return head.compute_loss(head(fenceposts), tags, constituents)

    def compute_dependency_loss(self, trees: list[DependencyTree]) -> Tensor:
        """The summed loss of arcs, relations and universal tags."""
        metadata, head = self.teacher.metadata, self.teacher.dependency_head
        assert head is not None
        tags = self.encode_classes((tree.tags for tree in trees), metadata.universal_tags)
        heads = self.build_targets([tree.heads for tree in trees])
        relations = self.encode_classes((tree.relations for tree in trees), metadata.relations)
        _, words = self.encode([tree.words for tree in trees], 0)
        return head.compute_loss(words, tags, heads, relations)

    def compute_gradients(self, step: int) -> Tensor:
        """Backpropagates one batch. Dropout depends only on the seed and `step`."""
        torch.manual_seed(self.options.seed + step)
        self.teacher.zero_grad()
        batch = self.batches[step]
        with use_mixed_precision(self.device):
            if isinstance(batch, tuple):
                loss = self.compute_span_loss(*batch) / self.options.batch_words
            else:
                loss = self.compute_dependency_loss(batch) / self.options.batch_words
        torch.autograd.backward(loss)
        return loss.detach()


def train_teacher(
    treebank_paths: Sequence[Path],
    conllu_paths: Sequence[Path],
    output_directory: Path,
    options: TrainingOptions,
    checkpoint_seconds: float,
) -> None:
    """Trains a teacher into `output_directory`, or continues an interrupted run there."""
    if len(treebank_paths) > MAX_TREEBANKS:
        raise InputError(f"expected 1 to {MAX_TREEBANKS} treebanks, got {len(treebank_paths)}")
    treebanks = [select_trees(read_penn(path), path) for path in treebank_paths]
    dependency_trees = [t for path in conllu_paths for t in select_trees(read_conllu(path), path)]
    fingerprint = hashlib.sha256(repr((treebanks, dependency_trees, options)).encode()).hexdigest()
    if (output_directory / METADATA_FILE).exists():
        if Metadata.load(output_directory).fingerprint != fingerprint:
            raise InputError(f"{output_directory}: holds a teacher of different data or options")
        logger.info("%s: training has already finished", output_directory)
        return
    checkpoint = Checkpoint(output_directory / CHECKPOINT_FILE, checkpoint_seconds, fingerprint)
    output_directory.mkdir(parents=True, exist_ok=True)
    if not checkpoint.path.exists() and any(output_directory.glob("[!.]*")):
        raise InputError(f"{output_directory}: the output directory is not empty")

    trainer = Trainer(treebanks, dependency_trees, options, fingerprint)
    teacher = trainer.teacher
    head_parameters = [p for name, p in teacher.named_parameters() if "_head." in name]
    groups = [
        {"params": (teacher.adapter or teacher.encoder).parameters(), "lr": options.learning_rate},
        {"params": head_parameters, "lr": HEAD_LEARNING_RATE},
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    minimize_loss(teacher, optimizer, trainer.compute_gradients, len(trainer.batches), checkpoint)
    teacher.save(output_directory, trainer.tokenizer)
    checkpoint.path.unlink(missing_ok=True)
