"""The `pleach-teacher` command."""

import argparse
import logging
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from .files import InputError


def create_range_check[Number: (int, float)](
    minimum: Number, maximum: Number
) -> Callable[[str], Number]:
    """An argparse type for a number between two bounds."""

    def number(text: str) -> Number:
        value = type(minimum)(text)
        if not minimum <= value <= maximum:
            raise argparse.ArgumentTypeError(f"must be between {minimum} and {maximum}, got {text}")
        return value

    return number


POSITIVE = create_range_check(1, 10**9)
NON_NEGATIVE = create_range_check(0, 10**9)
FRACTION = create_range_check(0.0, 1.0)


def add_training_arguments(
    parser: argparse.ArgumentParser,
    epochs: int,
    batch_words: int | None,
    learning_rate: float | None,
) -> None:
    """Adds the arguments that both training commands take, with their defaults, if fixed."""
    add = parser.add_argument
    add("--epochs", type=POSITIVE, default=epochs, help="passes over the data")
    add("--batch-words", type=POSITIVE, default=batch_words, help="words per step")
    add("--learning-rate", type=FRACTION, default=learning_rate, help="peak learning rate")
    add("--seed", type=NON_NEGATIVE, default=0, help="random seed")
    add("--checkpoint-seconds", type=NON_NEGATIVE, default=600, help="time between checkpoints")


def create_parser() -> argparse.ArgumentParser:
    """The parser of the command line."""
    parser = argparse.ArgumentParser("pleach-teacher", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)

    def add_command(name: str, description: str) -> argparse.ArgumentParser:
        formatter = argparse.ArgumentDefaultsHelpFormatter
        return commands.add_parser(
            name, help=description, description=description, formatter_class=formatter
        )

    train = add_command("train", "Fine-tune an encoder on treebanks; run again to resume.")
    add = train.add_argument
    add("treebanks", nargs="+", type=Path, help="one file per style; output follows the first")
    add("-o", "--output", required=True, type=Path, help="directory of the teacher")
    add("--encoder", default="FacebookAI/roberta-large", help="Hugging Face name or directory")
    add("--layers", type=POSITIVE, help="use only this many of the encoder's lowest layers")
    add("--frozen", action="store_true", help="train a BiLSTM on the unchanged encoder; for CPUs")
    add("--conllu", nargs="+", type=Path, default=[], help="dependency treebanks")
    add_training_arguments(train, epochs=8, batch_words=None, learning_rate=None)
    train.set_defaults(run=run_train)

    label = add_command("label", "Label tokenized text with a teacher; run again to resume.")
    add = label.add_argument
    add("teacher", type=Path, help="directory of the teacher")
    add("texts", nargs="+", type=Path, help="one sentence per line; may end in .gz or .xz")
    add("-o", "--output", required=True, type=Path, help="directory of the labelled chunks")
    add("--chunk-sentences", type=POSITIVE, default=60_000, help="sentences per output file")
    add("--batch-words", type=POSITIVE, default=40_000, help="words per batch")
    add("--join-hyphens", type=FRACTION, default=0.0, help="share of sentences with `a-b` joined")
    add("--pair-brackets", action="store_true", help="no phrase splits a pair of brackets")
    add("--grammar", help="Pleach grammar that decides where the teacher is unsure")
    workers = min(max((os.cpu_count() or 1) - 2, 0), 12)
    add("--workers", type=NON_NEGATIVE, default=workers, help="processes for input and output")
    label.set_defaults(run=run_label)

    export = add_command("export-vectors", "Write word vectors for `pleach train --vectors`.")
    add = export.add_argument
    add("teacher", type=Path, help="directory of the teacher")
    add("texts", nargs="+", type=Path, help="tokenized text; may end in .gz or .xz")
    add("-o", "--output", required=True, type=Path, help="a new file")
    add("--words", type=POSITIVE, default=45_000, help="how many of the most frequent words")
    add("--size", type=POSITIVE, default=128, help="the most components of a vector")
    export.set_defaults(run=run_export_vectors)

    fit = add_command("fit-scorer", "Train Pleach's span scorer on a GPU; run again to resume.")
    add = fit.add_argument
    add("examples", type=Path, help="output of `pleach train --export-examples`")
    add("-o", "--output", required=True, type=Path, help="file for `pleach train --scorer`")
    add("--conllu", nargs="+", type=Path, default=[], help="dependencies of the silver trees")
    widths = range(32, 1025, 32)
    add("--embedding", type=int, choices=widths, metavar="N", default=128, help="embedding size")
    add("--hidden", type=int, choices=range(16, 1025, 16), metavar="N", default=112, help="units")
    add("--layers", type=create_range_check(1, 4), default=3, help="BiLSTM layers")
    add("--span", type=int, choices=widths, metavar="N", default=256, help="span vector size")
    add("--dropout", type=create_range_check(0.0, 0.9), default=0.03, help="dropout probability")
    add("--time-limit", type=POSITIVE, help="seconds after which the schedule ends early")
    add_training_arguments(fit, epochs=20, batch_words=16_000, learning_rate=6e-3)
    fit.set_defaults(run=run_fit_scorer)
    return parser


# The commands import PyTorch, so that `--help` need not.


def run_train(arguments: argparse.Namespace) -> None:
    """Runs `train`."""
    from .training import TrainingOptions, train_teacher

    options = TrainingOptions(
        arguments.encoder,
        arguments.layers,
        arguments.frozen,
        arguments.epochs,
        arguments.batch_words or (600 if arguments.frozen else 2400),
        arguments.learning_rate or (1.5e-3 if arguments.frozen else 4e-5),
        arguments.seed,
    )
    paths = arguments.treebanks, arguments.conllu, arguments.output
    train_teacher(*paths, options, arguments.checkpoint_seconds)


def run_label(arguments: argparse.Namespace) -> None:
    """Runs `label`."""
    from .labelling import LabellingOptions, label_text

    options = LabellingOptions(
        arguments.chunk_sentences,
        arguments.batch_words,
        arguments.join_hyphens,
        arguments.pair_brackets,
        arguments.grammar,
    )
    label_text(arguments.teacher, arguments.texts, arguments.output, options, arguments.workers)


def run_export_vectors(arguments: argparse.Namespace) -> None:
    """Runs `export-vectors`."""
    from .word_vectors import export_vectors

    paths = arguments.teacher, arguments.texts, arguments.output
    export_vectors(*paths, arguments.words, arguments.size)


def run_fit_scorer(arguments: argparse.Namespace) -> None:
    """Runs `fit-scorer`."""
    from .scorer import ScorerShape
    from .scorer_training import ScorerOptions, fit_scorer

    options = ScorerOptions(
        ScorerShape(arguments.embedding, arguments.hidden, arguments.layers, arguments.span),
        arguments.dropout,
        arguments.epochs,
        arguments.batch_words,
        arguments.learning_rate,
        arguments.seed,
    )
    paths = arguments.examples, arguments.conllu, arguments.output
    fit_scorer(*paths, options, arguments.checkpoint_seconds, arguments.time_limit)


def main(command_line: Sequence[str] | None = None) -> int:
    """Returns the exit status."""
    arguments = create_parser().parse_args(command_line)
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("pleach_teacher").setLevel(logging.INFO)
    try:
        arguments.run(arguments)
    except (InputError, OSError) as error:
        print(f"pleach-teacher: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
