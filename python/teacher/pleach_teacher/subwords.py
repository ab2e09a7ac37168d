"""Words as the input of a Hugging Face encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from transformers import AutoTokenizer

from .corpus import unescape_brackets

MAX_WORD_SUBWORDS = 4
PREFIX_LENGTH = 3
SURFACE_FORMS = {"``": '"', "''": '"', "“": '"', "”": '"', "`": "'", "—": "--", "–": "-"}
UNSPACED_TOKENS = {*",.;:?!)]%", "n't", "'s", "'re", "'ve", "'ll", "'d", "'m"}


@dataclass
class EncoderInput:
    """A padded batch of sentences."""

    subword_ids: NDArray[np.int32]
    attention_mask: NDArray[np.bool_]
    fenceposts: NDArray[np.int32]
    """The position of each word's first subword, then that of the final separator."""


class SubwordTokenizer:
    """Splits words into subwords. With `has_marker`, a prefix token names the treebank."""

    def __init__(self, source: str | Path, max_positions: int, has_marker: bool) -> None:
        self.has_marker = has_marker
        self.tokenizer = AutoTokenizer.from_pretrained(source)
        self.max_words = max_positions - PREFIX_LENGTH - 1
        self.cache: dict[str, list[int]] = {}

    def encode_words(self, words: set[str]) -> None:
        """Caches the subwords of new words. A long word keeps its first ones and its last."""
        new_words = [word for word in words if word not in self.cache]
        if not new_words:
            return
        forms = [unescape_brackets(SURFACE_FORMS.get(word, word)) for word in new_words]
        forms = [form.replace("’", "'").replace("‘", "'") for form in forms]
        texts = [form if form.lower() in UNSPACED_TOKENS else f" {form}" for form in forms]
        encoded = self.tokenizer(texts, add_special_tokens=False, split_special_tokens=True)
        for word, ids in zip(new_words, encoded["input_ids"], strict=True):
            kept = ids[:-1][: MAX_WORD_SUBWORDS - 1] + ids[-1:]
            self.cache[word] = kept or [self.tokenizer.unk_token_id]

    def encode_batch(self, sentences: Sequence[Sequence[str]], treebank_index: int) -> EncoderInput:
        """Encodes sentences of at most `max_words` words."""
        marker = chr(ord("A") + treebank_index)
        self.encode_words({marker, *(word for words in sentences for word in words)})
        separator = self.tokenizer.sep_token_id
        prefix = [self.tokenizer.cls_token_id]
        if self.has_marker:
            prefix += [self.cache[marker][-1], separator]
        all_ids, all_fenceposts = [], []
        for words in sentences:
            pieces = [self.cache[word] for word in words]
            if sum(map(len, pieces)) > self.max_words:
                pieces = [piece[: self.max_words // len(words)] for piece in pieces]
            ids, fenceposts = prefix.copy(), []
            for piece in pieces:
                fenceposts.append(len(ids))
                ids += piece
            all_fenceposts.append([*fenceposts, len(ids)])
            all_ids.append([*ids, separator])
        subword_ids = pad_rows(all_ids, self.tokenizer.pad_token_id)
        mask = np.arange(subword_ids.shape[1]) < np.array([[len(ids)] for ids in all_ids])
        return EncoderInput(subword_ids, mask, pad_rows(all_fenceposts, 1))


def pad_rows(rows: Sequence[Sequence[int]], padding: int) -> NDArray[np.int32]:
    """Stacks rows, padded to the longest."""
    matrix = np.full((len(rows), max(map(len, rows))), padding, np.int32)
    for index, row in enumerate(rows):
        matrix[index, : len(row)] = row
    return matrix
