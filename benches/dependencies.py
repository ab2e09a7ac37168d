"""Times trees with dependencies against trees alone, and against a spaCy pipeline, on one thread.

    python benches/dependencies.py target/release/pleach dev.conllu --spacy en_core_web_sm

Every system gets the file's gold tokens, one sentence at a time or in its own batches. Pleach's
time is the CPU time of the whole command, with start-up, reading and writing. spaCy's is that of
`tok2vec`, `tagger` and `parser` on prepared documents, after a warm-up. Rounds are interleaved,
and the medians are printed.
"""

import argparse
import os
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

SPACY_COMPONENTS = ["tok2vec", "tagger", "parser"]
PLEACH_OPTIONS = {
    "trees": [],
    "trees and dependencies": ["--format", "conllu"],
    "trees and function tags": ["--function-tags"],
}


def read_sentences(path: Path) -> list[list[str]]:
    """Reads the words of each sentence of a CoNLL-U file."""
    blocks = path.read_text("utf-8").split("\n\n")
    tables = ([line.split("\t") for line in block.split("\n")] for block in blocks)
    sentences = ([row[1].replace(" ", "_") for row in rows if row[0].isdigit()] for rows in tables)
    return [*filter(None, sentences)]


def time_command(command: list[str]) -> float:
    """Returns the CPU seconds of a command."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def create_spacy_timer(model: str, sentences: list[list[str]]) -> Callable[[], float]:
    # The linear algebra libraries read these when they are imported.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS"):
        os.environ[variable] = "1"
    import spacy
    from spacy.tokens import Doc

    nlp = spacy.load(model, enable=SPACY_COMPONENTS)

    def time_pipeline() -> float:
        docs = [Doc(nlp.vocab, words=words) for words in sentences]
        start = time.process_time()
        list(nlp.pipe(docs))
        return time.process_time() - start

    time_pipeline()
    return time_pipeline


def main() -> None:
    argument_parser = argparse.ArgumentParser(description=__doc__)
    argument_parser.add_argument("pleach", help="the command")
    argument_parser.add_argument("conllu", type=Path)
    argument_parser.add_argument("--grammar", default="english")
    argument_parser.add_argument("--spacy", metavar="MODEL", help="a pipeline's name or directory")
    argument_parser.add_argument("--rounds", type=int, default=5)
    argument_parser.add_argument(
        "--copies", type=int, default=1, help="parse this many copies of the file in each round"
    )
    arguments = argument_parser.parse_args()

    sentences = read_sentences(arguments.conllu) * arguments.copies
    with tempfile.TemporaryDirectory() as directory:
        tokens_path = Path(directory, "tokens.txt")
        tokens_path.write_text("".join(" ".join(words) + "\n" for words in sentences), "utf-8")
        command = [arguments.pleach, "parse", str(tokens_path), "-g", arguments.grammar]
        command += ["--input", "tokens", "--threads", "1"]
        timers: dict[str, Callable[[], float]] = {
            name: partial(time_command, command + options)
            for name, options in PLEACH_OPTIONS.items()
        }
        if arguments.spacy:
            timers["spaCy"] = create_spacy_timer(arguments.spacy, sentences)
        rounds = [[timer() for timer in timers.values()] for _ in range(arguments.rounds)]

    seconds = dict(zip(timers, map(statistics.median, zip(*rounds, strict=True)), strict=True))
    word_count = sum(map(len, sentences))
    print(f"{len(sentences)} sentences, {word_count} words")
    print(f"{'':<24}{'words/s':>10}{'time / trees':>14}")
    for name, value in seconds.items():
        print(f"{name:<24}{word_count / value:>10.0f}{value / seconds['trees']:>14.2f}")
    if arguments.spacy:
        speedup = seconds["spaCy"] / seconds["trees and dependencies"]
        print(f"trees and dependencies are {speedup:.1f} times as fast as spaCy")


if __name__ == "__main__":
    main()
