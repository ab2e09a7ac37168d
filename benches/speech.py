"""Makes the tables of docs/speech-results.md. Needs NumPy, espeak-ng, and the feature `audio`."""

import itertools
import json
import re
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import ljspeech
import numpy as np
from experiment import Experiment, each, print_row
from speak import Voice, spoken_words

X = Experiment(__doc__, ["cuts", "lines", "cascade", "direct", "head-final"])
SEEDS = (1, 2, 3)
Timed = tuple[str, str, float, float]


def write_ctm(name: str, words: Iterable[Timed]) -> Path:
    lines = (f"{clip} 1 {start:.3f} {end - start:.3f} {text}\n" for clip, text, start, end in words)
    (path := X.work / name).write_text("".join(lines), encoding="utf-8")
    return path


def objects(text: str) -> list[Any]:
    return [json.loads(line) for line in text.splitlines()]


def cuts() -> None:
    words = ljspeech.joined(X.data / "speech/ljspeech")
    ctm = write_ctm("joined.ctm", (("all", word.text, word.start, word.end) for word in words))
    sentences = objects(X.run("speech", "parse", ctm, "--format", "json"))
    ours = np.zeros(len(words), bool)
    ours[np.cumsum([len(sentence["words"]) for sentence in sentences]) - 1] = True
    gold = np.array([word.ends_sentence for word in words])
    pauses = np.array([after.start - word.end for word, after in itertools.pairwise(words)] + [9])

    def f1(found: Any) -> float:
        return float(200 * (found & gold).sum() / (found.sum() + gold.sum()))

    print_row("pauses and the classifier", f1(ours))
    print_row(
        "pauses alone", *max((f1(pauses > least / 200), f"{least / 200} s") for least in range(200))
    )


def phrases(node: Any) -> list[tuple[int, int]]:
    """The bytes of the phrases below a node."""
    inner = [child for child in node["children"] if child["children"]]
    return [span for n in inner for span in [(n["byte_start"], n["byte_end"]), *phrases(n)]]


def lines() -> None:
    """Each MASC sentence is a recording. Clitics and punctuation join their words."""
    for title, options in (("written", []), ("spoken", ["--spoken"])):
        trees = objects(X.run("treebank", X.data / "masc/dev.mrg", "--to", "json", *options))
        texts, crossings = list[str](), list[int]()
        for tree in trees:
            spans, glues = phrases(tree["tree"]), False
            for at, token in enumerate(tree["tokens"]):
                text = token["text"]
                if at and (glues or re.fullmatch(r"[.,;:?!%)\]-]+|''|n't|'[a-z]*", text)):
                    texts[-1] += text
                    crossings.pop()
                else:
                    texts.append(text)
                glues = text in ("``", "(", "[", "$", "-")
                crossings.append(sum(start < token["byte_end"] < end for start, end in spans))
            texts[-1] += "\n"
        ends = [text.endswith("\n") for text in texts]
        texts = [text.strip() for text in texts]
        # Only the limit of 42 characters binds; a pause ends each sentence, or none does.
        for layout, pause in (("each sentence", 2.0), ("running text", 0.0)):
            starts = np.arange(len(texts)) * 0.2 + pause * np.cumsum([0, *ends[:-1]])
            timed = (("all", text, at, at + 0.2) for text, at in zip(texts, starts, strict=True))
            cues = X.run(
                "speech", "parse", write_ctm("masc.ctm", timed), "--format", "srt", "--duration", 99
            )
            ours = [line for cue in cues.strip().split("\n\n") for line in cue.split("\n")[2:]]
            whole = "".join(
                t + ("\n" if end and pause else " ") for t, end in zip(texts, ends, strict=True)
            )
            wrapper = textwrap.TextWrapper(42, break_long_words=False, break_on_hyphens=False)
            filled = [line for part in whole.splitlines() for line in wrapper.wrap(part)]
            per_break = []
            for own in (filled, ours):
                gaps = np.cumsum([len(line.split()) for line in own]) - 1
                assert gaps[-1] == len(texts) - 1
                per_break.append(
                    np.mean([crossings[gap] for gap in gaps if not (pause and ends[gap])])
                )
            fewer, more = (
                100 * (1 - per_break[1] / per_break[0]),
                100 * (len(ours) / len(filled) - 1),
            )
            print_row(
                f"{title}, {layout}", *(f"{cut:.2f}" for cut in per_break), float(fewer), more
            )


def spoken_set(part: str, count: int) -> tuple[Path, Path, Path]:
    """Recordings of evenly spread sentences of 3 to 20 words, their word times, and their trees."""
    directory, ctm, gold = (X.work / f"{part}{suffix}" for suffix in ("", ".ctm", ".mrg"))
    if not gold.exists():
        directory.mkdir(exist_ok=True)
        source = ["treebank", X.data / f"masc/{part}.mrg", "--spoken"]
        words = map(spoken_words, X.run(*source, "--to", "tokens").splitlines())
        pairs = [
            p for p in zip(words, X.run(*source).splitlines(), strict=True) if 3 <= len(p[0]) <= 20
        ]
        voice, timed, trees = Voice(), list[Timed](), []
        for number, (own, tree) in enumerate(pairs[:: len(pairs) // count]):
            if times := voice.speak(own, directory / f"{number:04}.wav"):
                timed += [(f"{number:04}", word, *at) for word, at in zip(own, times, strict=True)]
                trees.append(tree + "\n")
        write_ctm(ctm.name, timed)
        gold.write_text("".join(trees), encoding="utf-8")
    return directory, ctm, gold


def real_set() -> tuple[Path, Path, Path]:
    """The real recordings whose timed words spell their text, with the written grammar's trees."""
    source, directory = X.data / "speech", X.work / "real"
    directory.mkdir(exist_ok=True)
    texts = {
        r[0]: r[-1] for line in (source / "ljspeech/metadata.csv").open() if (r := line.split("|"))
    }
    texts |= dict(line.split(" ", 1) for line in (source / "librispeech/text").open())
    files = [*sorted(source.glob("ljspeech/*.TextGrid")), source / "librispeech/words.ctm"]
    timed, kept = list[Timed](), []
    for clip in objects(X.run("speech", "parse", *files, "--one-sentence", "--format", "json")):
        name, words = clip["recording"], clip["words"]
        if (
            len(
                {
                    re.sub(r"\W", "", t).lower()
                    for t in (texts[name], "".join(w["text"] for w in words))
                }
            )
            == 1
        ):
            timed += [(name, word["text"], word["start"], word["end"]) for word in words]
            kept.append(texts[name])
            audio = next(path for path in source.glob(f"*/{name}.*") if path.suffix != ".TextGrid")
            if not (directory / audio.name).exists():
                (directory / audio.name).symlink_to(audio.resolve())
    (X.work / "real.txt").write_text("".join(kept), encoding="utf-8")
    return (
        directory,
        write_ctm("real.ctm", timed),
        X.output("real.mrg", "parse", X.work / "real.txt", "--input", "lines"),
    )


def recognised(directory: Path) -> Path:
    return X.output(f"{directory.name}.heard.ctm", "speech", "transcribe", directory)


def score(ctm: Path, gold: Path, *args: object) -> Any:
    test = X.work / "test.jsonl"
    test.write_text(X.run("speech", "parse", *args, "--one-sentence", "--format", "json"), "utf-8")
    return X.scores("speech", "eval", gold, test, "--gold-words", ctm)


def by_recording(ctm: Path) -> dict[str, list[str]]:
    rows = itertools.groupby(
        map(str.split, ctm.read_text("utf-8").splitlines()), lambda row: row[0]
    )
    return {name: [row[4].lower() for row in own] for name, own in rows}


def word_error_rate(ctm: Path, heard: Path) -> float:
    gold, test, errors = by_recording(ctm), by_recording(heard), 0
    for name, words in gold.items():
        row = list(range(len(words) + 1))
        for other in test.get(name, []):
            last, row = row, [row[0] + 1]
            for at, word in enumerate(words):
                row.append(min(last[at] + (word != other), last[at + 1] + 1, row[-1] + 1))
        errors += row[-1]
    return 100 * errors / sum(map(len, gold.values()))


def cascade() -> None:
    directory, train_ctm, _ = spoken_set("train", 800)
    sets = [spoken_set("dev", 300), real_set()]
    tests = [(ctm, gold, words) for own, ctm, gold in sets for words in (ctm, recognised(own))]
    print_row("word errors", *(word_error_rate(ctm, words) for ctm, _, words in tests))
    texts = {
        "all clean text": X.output(
            "clean.txt", "treebank", X.data / "masc/train.mrg", "--spoken", "--to", "tokens"
        )
    }
    for title, ctm in (("true words", train_ctm), ("transcripts", recognised(directory))):
        texts[title] = X.work / f"{title}.txt"
        texts[title].write_text("\n".join(map(" ".join, by_recording(ctm).values())), "utf-8")
    for title, text in texts.items():
        train = [
            "induce",
            "train",
            text,
            "--input",
            "lines",
            "--epochs",
            4 if "clean" in title else 10,
        ]
        models = [X.model(f"{title}-{seed}.diora", *train, "--seed", seed) for seed in SEEDS]
        print_row(
            title,
            *(
                each(score(ctm, gold, words, "-m", m)["f1"] for m in models)
                for ctm, gold, words in tests
            ),
        )
    scores = [score(*test) for test in tests]
    print_row("bundled grammar", *(own["f1"] for own in scores))
    for side in ("left_branching", "right_branching"):
        print_row(side, *(own[side]["f1"] for own in scores))


def frames(directory: Path) -> Path:
    return X.model(f"{directory.name}.frames", "speech", "frames", directory)


def direct_row(
    title: str, train: list[object], tests: list[tuple[Path, Path, list[object]]]
) -> None:
    models = [
        X.model(f"{title}-{seed}.diora", "speech", "train", *train, "--seed", seed)
        for seed in SEEDS
    ]
    cells = []
    for ctm, gold, args in tests:
        scores = [score(ctm, gold, *args, "-m", model) for model in models]
        cells += [
            each(own["f1"] for own in scores),
            scores[0]["left_branching"]["f1"],
            scores[0]["right_branching"]["f1"],
        ]
    print_row(title, *cells)


def direct() -> None:
    train, *tests = spoken_set("train", 800), spoken_set("dev", 300), real_set()
    for title in ("true", "fixed", "hybrid"):

        def inputs(directory: Path, ctm: Path, title: str = title) -> list[object]:
            words = recognised(directory) if title == "hybrid" else ctm
            return (
                [frames(directory)]
                if title == "fixed"
                else [frames(directory), "--segments", words]
            )

        direct_row(
            title, inputs(*train[:2]), [(ctm, gold, inputs(own, ctm)) for own, ctm, gold in tests]
        )


def head_final() -> None:
    """A word's frames are its vector and as much noise, five frames for each character."""
    draw, sets = np.random.default_rng(0), []
    text = X.output("keyaki.txt", "treebank", X.data / "keyaki/train.mrg", "--to", "tokens")
    rows = (
        X.encoder_vectors("words", text, "keyaki.vec", "--size", "64")
        .read_text("utf-8")
        .splitlines()
    )
    vectors = {row[0]: np.array(row[1:], np.float32) for row in map(str.split, rows[1:])}
    for part in ("train", "dev"):
        source = ["treebank", X.data / f"keyaki/{part}.mrg", "--spoken", "--max-length", 20]
        (directory := X.work / f"keyaki-{part}").mkdir(exist_ok=True)
        timed = list[Timed]()
        for number, line in enumerate(X.run(*source, "--to", "tokens").splitlines()):
            parts, at = [], 0
            for word in line.split():
                mean = vectors.setdefault(word, draw.standard_normal(64, np.float32))
                parts.append(mean + draw.standard_normal((5 * len(word), 64), np.float32))
                timed.append((f"{number:05}", word, at / 10, (at := at + len(word)) / 10))
            np.save(directory / f"{number:05}.npy", np.concatenate(parts))
        sets.append(
            (
                directory,
                write_ctm(f"keyaki-{part}.ctm", timed),
                X.output(f"keyaki-{part}.mrg", *source),
            )
        )
    (train, train_ctm, _), (dev, ctm, gold) = sets
    direct_row(
        "keyaki-true", [train, "--segments", train_ctm], [(ctm, gold, [dev, "--segments", ctm])]
    )
    direct_row("keyaki-fixed", [train], [(ctm, gold, [dev])])


{"cuts": cuts, "lines": lines, "cascade": cascade, "direct": direct, "head-final": head_final}[
    X.part
]()
