"""models.py PLEACH DATA: the bundled model's accuracy, speed and footprint, beside another build's.

DATA holds `masc/dev.mrg`, `repaired/masc-dev.mrg` and `mctb/dev.mrg`. Sentences of up to 40 words
are parsed from gold tokens on one thread. Times are median CPU times of alternating runs, less
start-up.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

MAX_LENGTH = 40
DEV_SETS = {
    "MASC": ("masc/dev.mrg", []),
    "repaired MASC": ("repaired/masc-dev.mrg", []),
    "MCTB": ("mctb/dev.mrg", ["--ignore-labels", "NML,NX,NAC"]),
}


@dataclass
class Run:
    """The cost of one `parse` command."""

    cpu_seconds: float
    peak_megabytes: float


def run_parser(program: str, input_path: Path, output_path: Path) -> Run:
    command = [program, "parse", "--input", "tokens", "--threads", "1", str(input_path)]
    with output_path.open("w") as output:
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=output).pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    return Run(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def read_output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def measure_dev_set(programs: list[str], gold_path: Path, flags: list[str], runs: int) -> list[str]:
    """The table cells of each program. The last program converts and scores."""
    trees = read_output(programs[-1], "treebank", gold_path).splitlines(keepends=True)
    tokens = read_output(programs[-1], "treebank", gold_path, "--to", "tokens").splitlines(True)
    kept = [index for index, line in enumerate(tokens) if len(line.split()) <= MAX_LENGTH]
    with tempfile.TemporaryDirectory() as directory:
        gold, whole, short = (Path(directory, name) for name in ("gold", "whole", "short"))
        gold.write_text("".join(trees[index] for index in kept))
        whole.write_text("".join(tokens[index] for index in kept))
        short.write_text("Owls hunt mice .\n")
        outputs = [Path(directory, f"parsed{index}") for index in range(len(programs))]
        measurements = [
            [
                (run_parser(program, short, output), run_parser(program, whole, output))
                for program, output in zip(programs, outputs, strict=True)
            ]
            for _ in range(runs)
        ]
        evaluate = programs[-1], "eval", "--json", *flags, gold
        scores = [json.loads(read_output(*evaluate, output)) for output in outputs]
    rows, speeds = [], []
    for score, pairs in zip(scores, zip(*measurements, strict=True), strict=True):
        start_up = statistics.median(first.cpu_seconds for first, _ in pairs)
        total = statistics.median(second.cpu_seconds for _, second in pairs)
        speeds.append(len(kept) / (total - start_up))
        accuracy = f"{score['f1']:.2f} | {score['tagging_accuracy']:.2f}"
        footprint = f"{1e3 * start_up:.1f} | {pairs[0][1].peak_megabytes:.0f}"
        rows.append(f"{accuracy} | {speeds[-1]:.0f} | {speeds[-1] / speeds[0]:.2f} | {footprint}")
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pleach")
    parser.add_argument("data", type=Path)
    parser.add_argument("--baseline", help="another pleach command, such as that of version 0.1.0")
    parser.add_argument("--backend", default="avx2", help="the value of PLEACH_SIMD")
    parser.add_argument("--runs", type=int, default=9)
    arguments = parser.parse_args()
    os.environ["PLEACH_SIMD"] = arguments.backend
    programs = [program for program in (arguments.baseline, arguments.pleach) if program]
    print(f"back end: {arguments.backend}\n")
    print("| dev set | program | F1 | tags | sentences/s | ratio | start-up, ms | memory, MB |")
    print("|---" * 8 + "|")
    for name, (path, flags) in DEV_SETS.items():
        rows = measure_dev_set(programs, arguments.data / path, flags, arguments.runs)
        for program, row in zip(programs, rows, strict=True):
            print(f"| {name} | {program} | {row} |")


if __name__ == "__main__":
    main()
