"""The teacher's constituency head: bracket, label and tag classifiers, and CKY decoding."""

import torch
from torch import Tensor, nn
from torch.nn import functional

IGNORED = -1
"""The target of a padding position."""


class SpanHead(nn.Module):
    """Classifies every span from the vectors of its two fenceposts and its length."""

    def __init__(self, input_size: int, hidden_size: int, chain_count: int, tag_count: int) -> None:
        super().__init__()
        self.projection = nn.Linear(input_size, 2 * hidden_size)
        self.length_embedding = nn.Embedding(32, hidden_size)
        self.bracket_classifier = nn.Linear(hidden_size, 1)
        self.chain_classifier = nn.Linear(hidden_size, chain_count)
        self.tag_classifier = nn.Linear(hidden_size, tag_count)
        nn.init.zeros_(self.length_embedding.weight)
        nn.init.constant_(self.bracket_classifier.bias, -2.0)

    def forward(self, fenceposts: Tensor) -> Tensor:
        """Maps `[batch, n + 1, input_size]` to span vectors `[batch, start, end, hidden_size]`."""
        start, end = self.projection(fenceposts).chunk(2, -1)
        index = torch.arange(fenceposts.shape[1], device=fenceposts.device)
        length = (index[None] - index[:, None]).clamp(min=1)
        bucket = torch.where(length <= 8, length, (2 * length.log2()).long() + 3).clamp(max=31)
        left = start[:, :, None] + self.length_embedding(bucket).to(start.dtype)
        (left_sum, left_product), (end_sum, end_product) = left.chunk(2, -1), end.chunk(2, -1)
        sums = functional.leaky_relu(left_sum + end_sum[:, None], 0.125)
        return torch.cat([sums, left_product * end_product[:, None]], -1)

    def compute_loss(self, spans: Tensor, tags: Tensor, constituents: Tensor) -> Tensor:
        """The summed loss. `constituents` has the rows (sentence, start, end, chain)."""
        index = torch.arange(spans.shape[1], device=spans.device)
        lengths = (tags != IGNORED).sum(1)
        is_span = (index[:, None] < index[None]) & (index <= lengths[:, None, None])
        logits = self.bracket_classifier(spans)[..., 0].float()
        sentence, start, end, chain = constituents.unbind(1)
        targets = torch.zeros_like(logits)
        targets[sentence, start, end] = 1
        bracket_loss = functional.binary_cross_entropy_with_logits(
            logits, targets, is_span.float(), reduction="sum"
        )
        chain_loss = sum_cross_entropy(self.chain_classifier(spans[sentence, start, end]), chain)
        return bracket_loss + chain_loss + sum_cross_entropy(self.score_tags(spans), tags)

    def compute_probabilities(self, spans: Tensor) -> Tensor:
        """The probability `[batch, start, end]` that each span is a constituent."""
        logits: Tensor = self.bracket_classifier(spans)
        return logits[..., 0].float().sigmoid()

    def score_tags(self, spans: Tensor) -> Tensor:
        """Tag logits `[batch, n, tag_count]`."""
        logits: Tensor = self.tag_classifier(spans.diagonal(1, 1, 2).mT)
        return logits

    def decode(self, spans: Tensor, is_allowed: Tensor, chain_mask: Tensor) -> Tensor:
        """Rows (sentence, start, end, chain) of the trees with the fewest expected bracket errors.

        All sentences have the same length. `chain_mask` is added to the chain logits.
        """
        gain = self.compute_probabilities(spans) - 0.5
        gain = gain.masked_fill(~is_allowed, -1).triu(1)
        gain[:, 0, -1].clamp_(min=1e-3)
        found = (find_best_binary_trees(gain.clamp(min=0)) & (gain > 0)).nonzero()
        chains = (self.chain_classifier(spans[found.unbind(1)]) + chain_mask).argmax(-1)
        return torch.cat([found, chains[:, None]], 1)


def sum_cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """The cross-entropy in float32, summed over all targets that are not `IGNORED`."""
    return functional.cross_entropy(
        logits.flatten(0, -2).float(), targets.flatten(), ignore_index=IGNORED, reduction="sum"
    )


def find_best_binary_trees(scores: Tensor) -> Tensor:
    """CKY: marks the spans `[batch, start, end]` of each binary tree with the highest score sum."""
    word_count = scores.shape[1] - 1
    index = torch.arange(word_count + 1, device=scores.device)
    best, splits = scores.clone(), {}
    for width in range(2, word_count + 1):
        start = index[:-width, None]
        middle = start + index[1:width]
        value, offset = (best[:, start, middle] + best[:, middle, start + width]).max(-1)
        best.diagonal(width, 1, 2).add_(value)
        splits[width] = index[:-width] + 1 + offset
    is_used = torch.zeros_like(scores, dtype=torch.bool)
    is_used[:, 0, -1] = True
    sentence = torch.arange(len(scores), device=scores.device)[:, None]
    for width in range(word_count, 1, -1):
        start, middle, is_active = index[:-width], splits[width], is_used.diagonal(width, 1, 2)
        is_used[sentence, start, middle] |= is_active
        is_used[sentence, middle, start + width] |= is_active
    return is_used
