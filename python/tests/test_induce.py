import pickle

import numpy as np
import pytest

import pleach
from pleach import errors, induce

SENTENCES = ["The owl hunts mice.", "The owl hides.", ["the", "mice", "hide", "."], ""] * 2
OPTIONS = {"epochs": 2, "size": 8, "vector_size": 8, "codes": 3, "threads": 1}


@pytest.fixture(scope="module")
def model():
    return induce.train(SENTENCES, **OPTIONS)


def test_training_is_deterministic_and_reports_progress(model):
    steps = []
    assert bytes(induce.train(iter(SENTENCES), progress=steps.append, **OPTIONS)) == bytes(model)
    assert steps[0]["step"] == "selected" and steps[-1]["step"] == "validated"
    with pytest.raises(errors.InvalidArgumentError, match="size.*got 0"):
        induce.train(SENTENCES, size=0)


def test_training_ends_at_an_exception():
    def fail_at_first_step(progress):
        if progress["step"] == "step":
            raise LookupError

    with pytest.raises(LookupError):
        induce.train(SENTENCES, epochs=1_000_000, progress=fail_at_first_step)


def test_a_model_survives_the_truncation_of_its_file(model, tmp_path):
    path = tmp_path / "owls.diora"
    model.save(path)
    assert bytes(induce.Model.map(path)) == bytes(model)
    parser = induce.Parser(path)
    path.write_bytes(b"")
    expected = induce.Parser(model).parse("The owl hunts mice.")
    assert parser.parse("The owl hunts mice.") == expected
    assert pickle.loads(pickle.dumps(parser)).parse("The owl hunts mice.") == expected


def test_trees_are_binary_and_have_offsets(model):
    text = "Émile hides. The owl hunts mice."
    trees = induce.Parser(model, model, decoder="cky", prior=True).parse_document(text)
    assert [len(tree.phrases("X")) for tree in trees] == [2, 4]
    assert all(text[node.start : node.end] == node.text for tree in trees for node in tree.nodes)
    vectors = model.span_vectors(trees)
    assert vectors.shape == (6, 16)
    inside_norms = np.linalg.norm(vectors[:, :8], axis=1)
    assert inside_norms == pytest.approx([1] * 6, abs=1e-3)
    with pytest.raises(errors.TimedOutError):
        induce.Parser(model, time_limit=0).parse("The owl hides.")
    with pytest.raises(errors.InvalidArgumentError, match="model"):
        induce.Parser()


def test_clusters_label_trees(model, treebank, tmp_path):
    trees = induce.Parser(model).parse_document("Où? The owl hunts mice. The mice hide.")
    clusters = induce.Clusters.fit(model, trees, 2)
    labelled = clusters.label(trees)
    assert [tree.tokens for tree in labelled] == [tree.tokens for tree in trees]
    assert {node.label for tree in labelled for node in tree.nodes} == {"ROOT", "T", "C0", "C1"}
    clusters.save(tmp_path / "owls.clusters")
    for copy in (
        induce.Clusters(tmp_path / "owls.clusters", model),
        pickle.loads(pickle.dumps(clusters)),
    ):
        assert copy.label(trees) == labelled
    assert set(clusters.with_names(treebank).names) & {"S", "NP", "VP"}
    assert induce.Clusters.from_codes(model).names == ("C0", "C1", "C2")
    with pytest.raises(pleach.Error, match="another model"):
        induce.Clusters(tmp_path / "owls.clusters", induce.train(SENTENCES, epochs=0))


def test_a_pcfg_is_used_like_a_diora_model(model):
    pcfg = induce.train(SENTENCES, model="pcfg", teachers=1, size=16, threads=1)
    assert pcfg.summary.startswith("PCFG") and "nonterminals: 16" in pcfg.summary
    parser = pickle.loads(pickle.dumps(induce.Parser(pcfg, model)))
    trees = parser.parse_document("Émile hides. The owl hunts mice.")
    assert [len(tree.phrases("X")) for tree in trees] == [2, 4]
    assert len(pcfg.span_vectors(trees)) == 6
    labelled = induce.Clusters.fit(pcfg, trees, 2).label(trees)
    assert {node.label for tree in labelled for node in tree.nodes} == {"ROOT", "T", "C0", "C1"}
    with pytest.raises(errors.InvalidArgumentError, match="codes requires model='diora'"):
        induce.train(SENTENCES, model="pcfg", codes=3)
    with pytest.raises(errors.InvalidArgumentError, match="teachers requires model='pcfg'"):
        induce.train(SENTENCES, teachers=2)
