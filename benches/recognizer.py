"""Makes the tables of the recognizer without transcripts.

WORK/wavs must hold over two hours of LJ Speech's clips, and WORK/cmudict.dict the lexicon.
Needs NumPy, espeak-ng, and the feature `audio`.
"""

import random
import re
import wave
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import ljspeech
import numpy as np
from experiment import Experiment, each, print_row
from speak import Voice

X = Experiment(__doc__, ["errors", "cascade", "direct"])
SEEDS = (1, 2, 3)
SPLIT_SECONDS = {"dev": 240, "test": 660, "train": 7205}
SYNTHETIC_SECONDS = 3600
FRAME_DIMENSION = 128
STAGES = {"before": ["--self-training-rounds", "0"], "after": []}
WORDS = ljspeech.read_words(X.data / "speech/ljspeech")
TRANSCRIPTS = ljspeech.read_transcripts(X.data / "speech/ljspeech")


def read_duration(path: Path) -> float:
    with wave.open(str(path)) as recording:
        return recording.getnframes() / recording.getframerate()


def get_spellings(clip: str) -> list[str]:
    return [text for text, _, _ in WORDS[clip]]


def split_clips() -> dict[str, list[str]]:
    """Links random clips into a directory for each split. Held-out clips have no `<unk>`."""
    paths = [path for path in sorted((X.work / "wavs").glob("*.wav")) if path.stem in WORDS]
    if not (X.work / "train").exists():
        random.Random(0).shuffle(paths)
        seconds = dict.fromkeys(SPLIT_SECONDS, 0.0)
        for path in paths:
            for split in ["train"] if "<unk>" in get_spellings(path.stem) else SPLIT_SECONDS:
                if seconds[split] < SPLIT_SECONDS[split]:
                    (X.work / split).mkdir(exist_ok=True)
                    (X.work / split / path.name).symlink_to(path.resolve())
                    seconds[split] += read_duration(path)
                    break
    return {split: list_clips(X.work / split) for split in SPLIT_SECONDS}


def list_clips(directory: Path) -> list[str]:
    return sorted(path.stem for path in directory.iterdir())


def write_lines(name: str, lines: Iterable[str]) -> Path:
    (path := X.work / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def write_gold_words(name: str, clips: list[str]) -> Path:
    rows = ((clip, *word) for clip in clips for word in WORDS[clip])
    return write_lines(
        name, (f"{clip} 1 {start:.3f} {end - start:.3f} {text}" for clip, text, start, end in rows)
    )


def select_clips(ctm: Path, clips: list[str]) -> Path:
    lines = ctm.read_text("utf-8").splitlines()
    return write_lines("selected.ctm", (line for line in lines if line.split()[0] in clips))


CLIPS = split_clips()
UNPAIRED_CLIPS = sorted(set(TRANSCRIPTS).difference(*CLIPS.values()))
UNPAIRED_TEXT = write_lines("unpaired.txt", (TRANSCRIPTS[clip] for clip in UNPAIRED_CLIPS))


def get_recordings(system: str, split: str) -> Path:
    """The directory of a split's clips, which espeak-ng speaks for the synthetic system."""
    if system != "synthetic":
        return X.work / split
    if not (directory := X.work / f"synthetic-{split}").exists():
        directory.mkdir()
        voice, seconds = Voice(), 0.0
        for clip in CLIPS[split]:
            words, path = get_spellings(clip), directory / f"{clip}.wav"
            if seconds < SYNTHETIC_SECONDS and "<unk>" not in words and voice.speak(words, path):
                seconds += read_duration(path)
    return directory


def transcribe_split(system: str, stage: str, seed: int, split: str, level: str = "words") -> Path:
    name = f"{system}-{stage}-{seed}"
    if (ctm := X.work / f"{name}.{split}.{level}.ctm").exists():
        return ctm
    model = X.model(
        f"{name}.recognizer",
        *("speech", "train-recognizer", get_recordings(system, "train"), "--seed", seed),
        *("--text", UNPAIRED_TEXT, "--input", "lines", "--lexicon", X.work / "cmudict.dict"),
        *STAGES[stage],
        *([] if system == "encoder" else ["--mfcc"]),
    )
    options = ["--recognizer", model, *(["--phones"] if level == "phones" else [])]
    return X.output(ctm.name, "speech", "transcribe", get_recordings(system, split), *options)


def write_gold_phones(clips: list[str]) -> tuple[Path, list[str]]:
    """The first pronunciations of the clips whose words are all in the lexicon, and those clips."""
    entries = (X.work / "cmudict.dict").read_text("utf-8").splitlines()
    lexicon = {row[0]: row[1:] for entry in entries if (row := entry.split(" #")[0].split())}
    clips = [clip for clip in clips if all(word in lexicon for word in get_spellings(clip))]
    lines = list[str]()
    for clip in clips:
        phones = (phone.rstrip("012") for word in get_spellings(clip) for phone in lexicon[word])
        lines += (f"{clip} 1 {index} 1 {phone}" for index, phone in enumerate(phones))
    return write_lines("gold.phones.ctm", lines), clips


def print_error_rates() -> None:
    for system, seeds in (("encoder", SEEDS), ("synthetic", SEEDS), ("mfcc", SEEDS[:1])):
        clips, cells = list_clips(get_recordings(system, "test")), []
        golds = {
            "phones": write_gold_phones(clips),
            "words": (write_gold_words("gold.words.ctm", clips), clips),
        }
        for stage in STAGES:
            for level, (gold, scored_clips) in golds.items():
                tests = (transcribe_split(system, stage, seed, "test", level) for seed in seeds)
                scores = (
                    X.scores("speech", "eval", gold, select_clips(test, scored_clips))
                    for test in tests
                )
                cells.append(each(score["word_error_rate"] for score in scores))
        print_row(system, *cells)


def spells_transcript(clip: str) -> bool:
    texts = (TRANSCRIPTS[clip], "".join(get_spellings(clip)))
    return len({re.sub(r"\W", "", text).lower() for text in texts}) == 1


class Scorer:
    """Scores against the written grammar's trees of the test clips whose words spell their text."""

    def __init__(self) -> None:
        self.clips = list(filter(spells_transcript, CLIPS["test"]))
        self.words = write_gold_words("reference.ctm", self.clips)
        text = write_lines("reference.txt", (TRANSCRIPTS[clip] for clip in self.clips))
        self.trees = X.output("reference.mrg", "parse", text, "--input", "lines")

    def score_parser(self, *args: object) -> Any:
        output = X.run("speech", "parse", *args, "--one-sentence", "--format", "json")
        test = write_lines("test.jsonl", output.splitlines())
        return X.scores("speech", "eval", self.trees, test, "--gold-words", self.words)


def get_word_sources(split: str) -> dict[str, Path]:
    """The true words of a split, and those of the first seed's recognizers."""
    recognized = {stage: transcribe_split("encoder", stage, SEEDS[0], split) for stage in STAGES}
    return {"true": write_gold_words(f"{split}.ctm", CLIPS[split])} | recognized


def write_sentences(name: str, ctm: Path) -> Path:
    sentences = dict[str, list[str]]()
    for clip, *_, text in map(str.split, ctm.read_text("utf-8").splitlines()):
        sentences.setdefault(clip, []).append(text)
    return write_lines(f"{name}.txt", map(" ".join, sentences.values()))


def print_cascade_table() -> None:
    scorer, tests = Scorer(), get_word_sources("test").values()
    scores = [scorer.score_parser(select_clips(test, scorer.clips)) for test in tests]
    print_row("spoken grammar", *(score["f1"] for score in scores))
    for side in ("left_branching", "right_branching"):
        print_row(side, *(score[side]["f1"] for score in scores))
    sources = get_word_sources("train") | {"unpaired": write_gold_words("all.ctm", UNPAIRED_CLIPS)}
    for name, ctm in sources.items():
        train = ["induce", "train", write_sentences(f"text-{name}", ctm), "--input", "lines"]
        train += ["--prior", "--max-length", 30, "--epochs", 1 if name == "unpaired" else 10]
        models = [X.model(f"cascade-{name}-{seed}.diora", *train, "--seed", seed) for seed in SEEDS]
        cells = []
        for test in tests:
            words = select_clips(test, scorer.clips)
            cells.append(each(scorer.score_parser(words, "-m", model)["f1"] for model in models))
        print_row(name, *cells)


def write_reduced_frames() -> Path:
    """The frames of the training and test clips, projected onto their principal components."""
    if not (directory := X.work / "reduced").exists():
        sources = [
            X.model(f"{s}.frames", "speech", "frames", X.work / s) for s in ("train", "test")
        ]
        sample = np.vstack([np.load(path)[::20] for path in sorted(sources[0].iterdir())])
        sample = sample.astype(np.float32)
        mean = sample.mean(0)
        variances, axes = np.linalg.eigh(np.cov(sample.T, dtype=np.float32))
        axes = axes[:, -FRAME_DIMENSION:] / np.sqrt(variances[-FRAME_DIMENSION:].mean())
        directory.mkdir()
        for path in (path for source in sources for path in source.iterdir()):
            np.save(directory / path.name, (np.load(path) - mean) @ axes)
    return directory


def print_direct_table() -> None:
    scorer, frames = Scorer(), write_reduced_frames()
    trains, tests = get_word_sources("train"), get_word_sources("test")
    train_files = [frames / f"{clip}.npy" for clip in CLIPS["train"]]
    test_files = [frames / f"{clip}.npy" for clip in scorer.clips]
    for name in (*trains, "fixed"):
        train, test = ["speech", "train", *train_files], list[object](test_files)
        if name in trains:
            train += ["--segments", trains[name]]
            test += ["--segments", tests[name]]
        cells = []
        for prior in ([], ["--prior", "--branching", "right"]):
            prefix = f"direct-{name}{'-prior' * bool(prior)}"
            models = (X.model(f"{prefix}-{s}.diora", *train, *prior, "--seed", s) for s in SEEDS)
            scores = [scorer.score_parser(*test, "-m", model) for model in models]
            cells.append(each(score["f1"] for score in scores))
        baselines = (scores[0][side]["f1"] for side in ("left_branching", "right_branching"))
        print_row(name, *cells, *baselines)


if __name__ == "__main__":
    {"errors": print_error_rates, "cascade": print_cascade_table, "direct": print_direct_table}[
        X.part
    ]()
