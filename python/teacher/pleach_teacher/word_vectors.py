"""Word vectors from a teacher, for `pleach train --vectors`."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import torch

from .files import InputError, read_lines, replace_atomically
from .labelling import load_tokenizer
from .model import Teacher
from .optimization import select_device, use_mixed_precision

DIGIT = re.compile("[0-9]")
BATCH_SIZE = 256


def list_frequent_words(paths: Sequence[Path], word_count: int) -> list[str]:
    """The usual spellings of the most frequent words, with case and digits folded as in Pleach."""
    spellings = Counter(w for path in paths for _, line in read_lines(path) for w in line.split())
    counts: Counter[str] = Counter()
    best_spellings: dict[str, str] = {}
    for spelling, count in spellings.most_common():
        key = DIGIT.sub("0", spelling.lower())
        counts[key] += count
        best_spellings.setdefault(key, spelling)
    return [best_spellings[key] for key, _ in counts.most_common(word_count)]


@torch.inference_mode()
def export_vectors(
    model_directory: Path, paths: Sequence[Path], output_path: Path, word_count: int, size: int
) -> None:
    """Encodes each word alone, and writes `size` principal components in word2vec's text format."""
    if output_path.exists():
        raise InputError(f"{output_path}: the file exists, so it is not replaced")
    words = list_frequent_words(paths, word_count)
    if not words:
        raise InputError(f"{paths[0]}: the text has no words")
    device, tokenizer = select_device(), load_tokenizer(model_directory)
    teacher = Teacher.load(model_directory, device)
    with use_mixed_precision(device):
        batches = itertools.batched(([word] for word in words), BATCH_SIZE)
        parts = [teacher(tokenizer.encode_batch(batch, 0))[1][:, 0] for batch in batches]
    vectors = torch.cat(parts).float()
    left, singular_values, _ = torch.linalg.svd(vectors - vectors.mean(0), full_matrices=False)
    # The square root keeps the first components from dominating the rest.
    components = (left * singular_values.sqrt())[:, :size]
    components = components / components.square().mean().sqrt().clamp(min=1e-9)
    with replace_atomically(output_path) as path, path.open("w", encoding="utf-8") as file:
        print(*components.shape, file=file)
        for word, vector in zip(words, components.tolist(), strict=True):
            print(word, *(f"{value:.3f}" for value in vector), file=file)
