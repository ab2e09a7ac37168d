"""The teacher: a pretrained encoder with a constituency head and a dependency head."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from safetensors.torch import load_model, save_model
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoConfig, AutoModel, PreTrainedModel

from .adapter import WORD_VECTOR_SIZE, Adapter
from .corpus import Chain
from .dependency_head import DependencyHead
from .files import InputError, replace_atomically
from .span_head import SpanHead
from .subwords import EncoderInput, SubwordTokenizer

METADATA_FILE = "teacher.json"
WEIGHTS_FILE = "teacher.safetensors"


@dataclass
class Metadata:
    """The output classes. Those of the first treebank come first, and only they are predicted."""

    chains: list[Chain]
    tags: list[str]
    predicted_chain_count: int
    predicted_tag_count: int
    relations: list[str]
    universal_tags: list[str]
    max_positions: int
    is_frozen: bool
    """Whether an adapter is trained instead of the encoder."""
    fingerprint: str
    """Identifies the training data and options."""

    @classmethod
    def load(cls, directory: Path) -> "Metadata":
        """Reads the metadata of a trained teacher."""
        if not (directory / METADATA_FILE).is_file():
            raise InputError(f"{directory}: {METADATA_FILE} is missing; training has not finished")
        metadata = cls(**json.loads((directory / METADATA_FILE).read_bytes()))
        metadata.chains = [tuple(chain) for chain in metadata.chains]
        return metadata


class Teacher(nn.Module):
    """The encoder and its heads. Without dependency training data there is no dependency head."""

    def __init__(self, encoder: PreTrainedModel, metadata: Metadata) -> None:
        super().__init__()
        self.encoder, self.metadata = encoder, metadata
        width = encoder.config.hidden_size
        self.adapter = Adapter(2 * width) if metadata.is_frozen else None
        word_size, fencepost_size, span_size = 2 * width, 2 * width, min(width, 768)
        if self.adapter is not None:
            encoder.requires_grad_(False)
            word_size, fencepost_size, span_size = WORD_VECTOR_SIZE, 2 * WORD_VECTOR_SIZE, 256
        self.span_head = SpanHead(
            fencepost_size, span_size, len(metadata.chains), len(metadata.tags)
        )
        self.dependency_head = None
        if metadata.relations:
            self.dependency_head = DependencyHead(
                word_size, span_size // 2, len(metadata.relations), len(metadata.universal_tags)
            )

    def run_encoder(self, batch: EncoderInput) -> tuple[Tensor, Tensor]:
        """The encoder's states of the subwords before and after each of the `n + 1` fenceposts.

        A frozen encoder gives the states of its middle layer and of its last, concatenated.
        """
        ids, mask, positions = (
            torch.from_numpy(array).to(self.encoder.device, non_blocking=True)
            for array in (batch.subword_ids, batch.attention_mask, batch.fenceposts)
        )
        is_frozen = self.metadata.is_frozen
        output = self.encoder(ids.long(), attention_mask=mask, output_hidden_states=is_frozen)
        if is_frozen:
            layers = output.hidden_states
            states = torch.cat([layers[(len(layers) - 1) // 2], layers[-1]], -1)
        else:
            states = functional.dropout(output.last_hidden_state, 0.1, self.training)
        sentence = torch.arange(len(ids), device=ids.device)[:, None]
        return states[sentence, positions - 1], states[sentence, positions]

    def compute_adapter_input(self, batch: EncoderInput) -> Tensor:
        """The mean of each word's first and last subword states."""
        before, after = self.run_encoder(batch)
        return (after[:, :-1] + before[:, 1:]) / 2

    def forward(self, batch: EncoderInput) -> tuple[Tensor, Tensor]:
        """The vectors of the `n + 1` fenceposts and of the `n` words."""
        if self.adapter is not None:
            return self.adapter.forward(self.compute_adapter_input(batch), 0)
        before, after = self.run_encoder(batch)
        return torch.cat([before, after], -1), torch.cat([after[:, :-1], before[:, 1:]], -1)

    def save(self, directory: Path, tokenizer: SubwordTokenizer) -> None:
        """Writes all that labelling needs. The metadata file comes last and marks completion."""
        self.encoder.config.save_pretrained(directory)
        tokenizer.tokenizer.save_pretrained(directory)
        save_model(self, str(directory / WEIGHTS_FILE))
        with replace_atomically(directory / METADATA_FILE) as path:
            path.write_text(json.dumps(asdict(self.metadata)), encoding="utf-8")

    @classmethod
    def load(cls, directory: Path, device: torch.device) -> "Teacher":
        """Reads a trained teacher, in evaluation mode."""
        metadata = Metadata.load(directory)
        with device:
            config = AutoConfig.from_pretrained(directory)
            teacher = cls(AutoModel.from_config(config), metadata)  # type: ignore[no-untyped-call]
        load_model(teacher, directory / WEIGHTS_FILE, device=str(device))
        return teacher.eval()
