"""The trainable part of a teacher whose encoder is frozen."""

import torch
from torch import Tensor, nn
from torch.nn import functional

MAX_TREEBANKS = 26
HIDDEN_SIZE = 192
"""The units of one LSTM direction."""
WORD_VECTOR_SIZE = 2 * HIDDEN_SIZE


class Adapter(nn.Module):
    """A residual BiLSTM over the encoder's word vectors, with an embedding for each treebank."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, input_size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(input_size))
        self.register_buffer("deviation", torch.ones(input_size))
        self.projection = nn.Linear(input_size, WORD_VECTOR_SIZE)
        self.treebank_embeddings = nn.Parameter(torch.zeros(MAX_TREEBANKS, WORD_VECTOR_SIZE))
        self.lstms = nn.ModuleList(
            nn.LSTM(WORD_VECTOR_SIZE, HIDDEN_SIZE, bidirectional=True) for _ in range(2)
        )

    def fit_standardization(self, vectors: Tensor) -> None:
        """Estimates each component's mean and deviation; a few are far larger than the rest."""
        self.mean.copy_(vectors.mean(0))
        self.deviation.copy_(vectors.std(0, correction=0).clamp(min=1e-3))

    def forward(self, vectors: Tensor, treebank_index: int) -> tuple[Tensor, Tensor]:
        """Maps `[batch, n, input_size]`, without padding, to fencepost and word vectors."""
        values = functional.dropout((vectors - self.mean) / self.deviation, 0.15, self.training)
        values = self.projection(values) + self.treebank_embeddings[treebank_index]
        # The factor gives the projection about the scale of an LSTM's output.
        values = 0.5 * values.transpose(0, 1)
        for lstm in self.lstms:
            values = values + lstm(functional.dropout(values, 0.15, self.training))[0]
        words = functional.dropout(values, 0.15, self.training).transpose(0, 1)
        before, after = functional.pad(words, (0, 0, 1, 0)), functional.pad(words, (0, 0, 0, 1))
        return torch.cat([before, after], -1), words
