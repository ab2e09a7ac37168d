"""Makes the tables of docs/induction-results.md."""

from pathlib import Path
from statistics import mean

from experiment import Experiment, each, print_row

CORPORA = ["masc", "craft", "keyaki"]
SEEDS = [1, 2, 3]
EXPERIMENT = Experiment(__doc__, ["trees", "labels", "codebook"])


def extract_gold_trees(corpus: str) -> Path:
    trees = EXPERIMENT.data / corpus / "dev.mrg"
    return EXPERIMENT.output(f"{corpus}.dev.mrg", "treebank", trees, "--max-length", 40)


def extract_text(corpus: str, part: str) -> Path:
    trees = extract_gold_trees(corpus) if part == "dev" else EXPERIMENT.data / corpus / "train.mrg"
    return EXPERIMENT.output(f"{corpus}.{part}.txt", "treebank", trees, "--to", "tokens")


def train_model(corpus: str, seed: int, options: str) -> Path:
    arguments = [*options.split(), "--seed", str(seed)]
    name = "-".join([corpus, *(argument.lstrip("-") for argument in arguments)])
    text = extract_text(corpus, "train")
    return EXPERIMENT.model(name, "induce", "train", text, "--input", "tokens", *arguments)


def parse_dev_text(corpus: str, model: Path) -> Path:
    command = ["induce", "parse", extract_text(corpus, "dev"), "--input", "tokens", "-m", model]
    return EXPERIMENT.output(f"{model.name}.mrg", *command)


def score_labels(trees: Path, model: Path, seed: int, features: str) -> tuple[float, float]:
    """The labelled F1 of MASC's development `trees`, and its upper bound."""
    command = ["induce", "label", trees, "-m", model, "--seed", seed, "--features", features]
    labelled = EXPERIMENT.output(f"{trees.stem}.{model.name}.{features}", *command)
    gold = extract_gold_trees("masc")
    scores = EXPERIMENT.scores("eval", gold, labelled, "--protocol", "clusters")
    return scores["f1"], scores["upper_bound"]["f1"]


def print_tree_table() -> None:
    for corpus in CORPORA:
        scores = []
        for seed in SEEDS:
            trees = parse_dev_text(corpus, train_model(corpus, seed, "--model pcfg"))
            gold = extract_gold_trees(corpus)
            scores.append(EXPERIMENT.scores("eval", gold, trees, "--protocol", "unlabelled"))
        figures = [score["f1"] for score in scores]
        baselines = [scores[0][side]["f1"] for side in ("left_branching", "right_branching")]
        print_row(corpus, each(figures), mean(figures), *baselines)


def print_label_row(title: str, scores: list[tuple[float, float]]) -> None:
    figures, upper_bounds = zip(*scores, strict=True)
    percentage = 100 * mean(figures) / mean(upper_bounds)
    print_row(title, each(figures), mean(upper_bounds), f"{percentage:.1f}%")


def print_label_table() -> None:
    models = {seed: train_model("masc", seed, "--model pcfg") for seed in SEEDS}
    for brackets in ("gold", "induced"):
        scores = []
        for seed, model in models.items():
            is_gold = brackets == "gold"
            trees = extract_gold_trees("masc") if is_gold else parse_dev_text("masc", model)
            scores.append(score_labels(trees, model, seed, "inside-outside"))
        print_label_row(brackets, scores)


def print_codebook_table() -> None:
    for title, code_count, features in [
        ("DIORA", 0, "inside-outside"),
        ("DIORA_CB", 25, "inside-outside"),
        ("DIORA*_CB", 25, "codes"),
    ]:
        options = f"--prior --epochs 2 --max-length 12 --batch 16 --codes {code_count}"
        gold = extract_gold_trees("masc")
        models = {seed: train_model("masc", seed, options) for seed in SEEDS}
        print_label_row(title, [score_labels(gold, models[seed], seed, features) for seed in SEEDS])


{"trees": print_tree_table, "labels": print_label_table, "codebook": print_codebook_table}[
    EXPERIMENT.part
]()
