"""The commands, from a treebank to a Pleach model."""

import gzip
import os
import subprocess

import pytest
from safetensors.torch import load_file

from pleach_teacher import labelling, scorer_training, training
from pleach_teacher.__main__ import main
from pleach_teacher.corpus import parse_penn
from pleach_teacher.refinement import Probabilities, refine_trees


def run_label(teacher, text, output, *options):
    return main(["label", str(teacher), str(text), "-o", str(output), "--workers", "0", *options])


def run_pleach(*arguments):
    command = [os.environ["PLEACH_COMMAND"], *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def read_chunks(directory, suffix):
    paths = sorted(directory.glob(f"*{suffix}.gz"))
    return b"".join(gzip.decompress(path.read_bytes()) for path in paths).decode()


def test_teacher_learns_trees_and_dependencies(data, teacher, tmp_path):
    assert run_label(teacher, data / "text.txt", tmp_path, "--workers", "1") == 0
    assert read_chunks(tmp_path, ".mrg") == (data / "gold.mrg").read_text()
    assert read_chunks(tmp_path, ".conllu") == (data / "gold.conllu").read_text()


def test_frozen_teacher_learns_and_keeps_its_encoder(data, tmp_path, capsys):
    teacher, silver = tmp_path / "teacher", tmp_path / "silver"
    inputs = [data / "gold.mrg", "--conllu", data / "gold.conllu", "--encoder", data / "encoder"]
    command = ["train", *map(str, inputs), "--frozen", "--batch-words", "100", "-o", str(teacher)]
    assert main([*command, "--layers", "2"]) == 1
    assert "--layers must be between 1 and 1, got 2" in capsys.readouterr().err
    assert main([*command, "--layers", "1", "--epochs", "30"]) == 0
    assert run_label(teacher, data / "text.txt", silver) == 0
    assert read_chunks(silver, ".mrg") == (data / "gold.mrg").read_text()
    assert read_chunks(silver, ".conllu") == (data / "gold.conllu").read_text()
    weights = load_file(teacher / "teacher.safetensors")
    for name, original in load_file(data / "encoder" / "model.safetensors").items():
        assert weights[f"encoder.{name}"].equal(original)


def test_resumed_training_gives_the_same_weights(teacher, training_command, tmp_path, interrupt):
    command = [*training_command, "-o", str(tmp_path)]
    interrupt(training.Trainer, "compute_gradients", 7)
    with pytest.raises(KeyboardInterrupt):
        main([*command, "--checkpoint-seconds", "0"])
    assert main([*command, "--seed", "1"]) == 1
    assert main(command) == 0
    name = "teacher.safetensors"
    assert (tmp_path / name).read_bytes() == (teacher / name).read_bytes()


def test_resumed_labelling_keeps_complete_chunks(data, teacher, tmp_path, interrupt):
    arguments = teacher, data / "text.txt", tmp_path, "--chunk-sentences", "40"
    interrupt(labelling, "write_chunk", 3)
    with pytest.raises(KeyboardInterrupt):
        run_label(*arguments)
    inodes = {path: path.stat().st_ino for path in tmp_path.glob("*.mrg.gz")}
    assert len(inodes) == 2
    assert run_label(*arguments[:-1], "50") == 1
    assert run_label(*arguments) == 0
    assert all(path.stat().st_ino == inode for path, inode in inodes.items())
    assert read_chunks(tmp_path, ".mrg") == (data / "gold.mrg").read_text()


def test_refinement_keeps_confident_trees(data, teacher, tmp_path, capsys):
    grammar, silver = tmp_path / "plain.pleach", tmp_path / "silver"
    assert run_label(teacher, data / "text.txt", silver, "--grammar", str(grammar)) == 1
    assert "plain.pleach" in capsys.readouterr().err
    run_pleach("train", data / "gold.mrg", "--cycles", "0", "--epochs", "0", "-o", grammar)
    assert run_label(teacher, data / "text.txt", silver, "--grammar", str(grammar)) == 0
    assert read_chunks(silver, ".mrg") == (data / "gold.mrg").read_text()


def test_refinement_completes_unsure_trees_and_rejects_impossible_ones(data, tmp_path):
    grammar = tmp_path / "plain.pleach"
    run_pleach("train", data / "gold.mrg", "--cycles", "0", "--epochs", "0", "-o", grammar)
    tree = parse_penn((data / "gold.mrg").read_text().splitlines()[0])
    tags = [[(1.0, tag)] for tag in tree.tags]
    unsure = {span: (0.3, [(1.0, chain)]) for span, chain in tree.spans.items()}
    impossible = unsure | {(0, 2): (0.9, [(1.0, ("VP",))])}
    sentences = [Probabilities(tree.words, spans, tags) for spans in (unsure, impossible)]
    assert refine_trees(sentences, str(grammar)) == [tree, None]


def test_pleach_trains_with_exported_vectors(data, teacher, tmp_path):
    vectors, model = tmp_path / "vectors.txt", tmp_path / "model.pleach"
    (tmp_path / "text.txt").write_text("Owls owls owls hunt hunt 12 34 56 78 mice")
    command = ["export-vectors", str(teacher), str(tmp_path / "text.txt"), "-o", str(vectors)]
    assert main([*command, "--words", "3", "--size", "2"]) == 0
    assert [line.split()[0] for line in vectors.read_text().splitlines()] == [
        "3",
        "12",
        "owls",
        "hunt",
    ]
    assert main(command) == 1
    gold = data / "gold.mrg"
    options = ["--vectors", vectors, "--cycles", "0", "--epochs", "200"]
    run_pleach("train", gold, "--dev", gold, *options, "-o", model)
    assert (
        run_pleach("parse", data / "text.txt", "--input", "tokens", "-g", model) == gold.read_text()
    )


def test_other_files_are_not_replaced(data, teacher, training_command, tmp_path, capsys):
    notes = tmp_path / "config.json"
    notes.write_text("mine")
    assert main([*training_command, "-o", str(tmp_path)]) == 1
    assert run_label(teacher, data / "text.txt", tmp_path) == 1
    assert main(["fit-scorer", "examples", "-o", str(notes)]) == 1
    assert "not a span scorer" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [notes] and notes.read_text() == "mine"


def test_long_sentence_is_refused_with_its_line(teacher, tmp_path, capsys):
    (tmp_path / "long.txt").write_text("owls hunt\n" + "owls " * 27)
    assert run_label(teacher, tmp_path / "long.txt", tmp_path / "output") == 1
    assert "long.txt:2: a sentence must have at most 26 tokens, got 27" in capsys.readouterr().err


def test_pleach_parses_with_a_fitted_scorer(data, teacher, tmp_path, interrupt):
    silver, examples, scorer, model = (tmp_path / name for name in ("a", "b", "c", "d"))
    assert run_label(teacher, data / "text.txt", silver) == 0
    train = ["train", data / "gold.mrg", "--silver", silver]
    run_pleach(*train, "--export-examples", examples)
    fit = ["fit-scorer", str(examples), "--conllu", str(silver / "0000-0000.conllu.gz")]
    fit += ["--embedding", "32", "--hidden", "16", "--layers", "2", "--span", "64"]
    fit += ["--batch-words", "100", "--epochs", "20", "--learning-rate", "0.02", "-o", str(scorer)]
    interrupt(scorer_training.ScorerTrainer, "compute_gradients", 5)
    with pytest.raises(KeyboardInterrupt):
        main([*fit, "--checkpoint-seconds", "0"])
    assert main(fit) == 0

    run_pleach(*train, "--scorer", scorer, "--cycles", "0", "-o", model)
    parsed = run_pleach("parse", data / "text.txt", "--input", "tokens", "-g", model)
    assert parsed == (data / "gold.mrg").read_text()
