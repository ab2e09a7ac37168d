"""Times each command on one thread, on a small and a large input that no model was tuned to."""

import gzip
import json
import os
import subprocess
from pathlib import Path

from experiment import Experiment, print_row

X = Experiment(__doc__, ["commands", "lengths"])


def measure(lines: int | None, *args: object, runs: int = 3) -> float:
    """The least CPU seconds of some runs, each of which must write `lines`."""
    results = []
    for _ in range(runs):
        with (out := X.work / "output").open("wb") as file:
            child = subprocess.Popen(
                [X.command, *map(str, args)], stdout=file, stderr=subprocess.DEVNULL
            )
            _, status, usage = os.wait4(child.pid, 0)
        assert status == 0 and lines in (None, out.read_bytes().count(b"\n")), args
        results.append(usage.ru_utime + usage.ru_stime)
        if results[-1] > 0.7:
            break
    return min(results)


def write(name: str, lines: list[str]) -> Path:
    (path := X.work / name).write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    return path


def cases(count: int) -> dict[str, tuple[int | None, list[object]]]:
    """Each case's lines of output and its arguments, for so many sentences."""
    captions = (X.data / "text/coco-val2017.txt").read_text("utf-8").splitlines()[:count]
    text, one = write(f"{count}.txt", captions), ["--threads", 1]
    lines, out = ["parse", text, "--input", "lines", *one], X.work / "made"
    trees = X.output(f"{count}.mrg", *lines)
    tokens = X.output(f"{count}.tokens", "treebank", trees, "--to", "tokens")
    asks = [{"text": line, "require": [[0, 2]]} for line in captions]
    asks_file = write(f"{count}.jsonl", list(map(json.dumps, asks)))
    model = X.model(
        "captions.diora", "induce", "train", X.data / "text/coco-texygen.lower.txt", "--epochs", 1
    )
    with gzip.open(X.data / "speech/ljspeech/all-words.ctm.gz", "rt") as file:
        words = [line.split() for line in file][: 10 * count]
    clips = write(f"{count}.ctm", list(map(" ".join, words)))
    talk = write(
        f"{count}.talk.ctm", [f"talk 1 {at * 0.4:.1f} 0.3 {row[4]}" for at, row in enumerate(words)]
    )
    timed = X.output(f"{count}.timed", "speech", "parse", clips, "--format", "json")
    return {
        "`parse`, running text": (None, ["parse", text, *one]),
        "`parse --input tokens`": (count, ["parse", tokens, "--input", "tokens", *one]),
        "`--format json`": (count, [*lines, "--format", "json"]),
        "`--format json --posteriors`": (count, [*lines, "--format", "json", "--posteriors"]),
        "`--format pretty`": (None, [*lines, "--format", "pretty"]),
        "`--format svg`": (count, [*lines, "--format", "svg", "--separate"]),
        "`--format chart`": (count, [*lines, "--format", "chart", "--separate"]),
        "`--k-best 10`": (None, [*lines, "--k-best", 10]),
        "`--samples 10`": (11 * count, [*lines, "--samples", 10]),
        "a required span": (count, ["parse", asks_file, "--input", "jsonl", *one]),
        "`treebank`": (count, ["treebank", trees]),
        "`eval`": (1, ["eval", trees, trees, "--json"]),
        "`probability`": (count, ["probability", trees]),
        "`train --model markov`": (0, ["train", trees, "--model", "markov", "-o", out, *one]),
        "`train --epochs 1`": (0, ["train", trees, "--epochs", 1, "-o", out, *one]),
        "`induce train --epochs 1`": (
            0,
            ["induce", "train", text, "--input", "lines", "--epochs", 1, "-o", out, *one],
        ),
        "`induce parse`": (count, ["induce", *lines, "-m", model]),
        "`induce label`": (count, ["induce", "label", trees, "-m", model, *one]),
        "`speech parse`, clips": (None, ["speech", "parse", clips, *one]),
        "`speech parse --format srt`, one talk": (
            None,
            ["speech", "parse", talk, "--format", "srt", *one],
        ),
        "`speech eval`": (1, ["speech", "eval", timed, timed, "--json"]),
    }


def commands() -> None:
    sizes = [cases(count) for count in (1, 1000, 10_000)]
    for title in sizes[0]:
        figures = [measure(own[title][0], *own[title][1]) for own in sizes]
        print_row(title, *(f"{1000 * seconds:,.0f}" for seconds in figures))


def lengths() -> None:
    """Real sentences of about each length where there are any, and else shorter ones joined."""
    text = X.output(
        "lj.mrg",
        "parse",
        write(
            "lj.txt",
            [line.split("|")[1] for line in (X.data / "speech/ljspeech/metadata.csv").open()],
        ),
    )
    sentences = [line.split() for line in X.run("treebank", text, "--to", "tokens").splitlines()]
    stream = [token for sentence in sentences for token in [*sentence[:-1], ";"]]
    idle = measure(0, "parse", write("empty", []))
    for length in (5, 20, 40, 100, 200):
        own = [s for s in sentences if len(s) == length]
        own = (
            own if len(own) > 20 else [stream[at : at + length] for at in range(0, 40_000, length)]
        )
        own = (own * 2000)[: 40_000 // length]
        seconds = measure(
            len(own),
            "parse",
            write("own", list(map(" ".join, own))),
            "--input",
            "tokens",
            "--threads",
            1,
        )
        print_row(length, f"{1e6 * (seconds - idle) / len(own):,.0f}")


{"commands": commands, "lengths": lengths}[X.part]()
