import math
import pickle
from collections import Counter

import pytest

import pleach
from pleach import Constraints, errors

FOUR = "z z z z"
TREE_LOG_PROBABILITY = math.log(0.4**3 * 0.6**4)


def test_k_best_lists_every_tree_once(pairs):
    parse = pleach.Parser(pairs, k_best=9).parse(FOUR)
    assert len({each.tree for each in parse.alternatives}) == len(parse.alternatives) == 5
    assert parse.alternatives[0].tree == parse.tree
    assert [each.log_probability for each in parse.alternatives] == pytest.approx(
        [TREE_LOG_PROBABILITY] * 5
    )


def test_alternatives_have_offsets_and_probabilities():
    parser, text = pleach.Parser(k_best=3), "Où? Émile saw the owl with a telescope."
    alternatives = parser.parse_document(text)[1].alternatives
    scores = [each.score for each in alternatives]
    assert len(scores) == 3 and scores == sorted(scores, reverse=True)
    for tree, _, log_probability in alternatives:
        assert all(text[node.start : node.end] == node.text for node in tree.nodes)
        assert parser.log_probability(tree) == pytest.approx(log_probability, rel=1e-3)


def test_samples_follow_the_seed(pairs):
    def sample_trees(seed):
        parse = pleach.Parser(pairs, samples=1000, seed=seed).parse(FOUR)
        return [each.tree for each in parse.samples]

    assert sample_trees(1) == sample_trees(1) != sample_trees(2)
    assert list(Counter(sample_trees(1)).values()) == pytest.approx([200] * 5, abs=60)


def test_the_probability_of_brackets(pairs):
    parser = pleach.Parser(pairs)
    assert parser.log_probability("(X (X z) (X z))") == pytest.approx(math.log(0.4 * 0.6**2))
    assert parser.log_probability("(X (X z) (X z) (X z))") == -math.inf


def test_binarised_trees():
    tree = pleach.Parser(binarised=True).parse("The big old owl caught a mouse.").tree
    assert max(len(node.children) for node in tree.nodes) == 2
    assert tree.phrases("@NP")


def test_counts(pairs, parser):
    counter = pleach.Parser(pairs, max_length=50)
    assert [counter.count(["z"] * length) for length in (0, 4, 40)] == [0, 5, "saturated"]
    assert counter.count(FOUR, Constraints(require=[(0, 2)])) == 2
    assert pleach.Parser(pairs, count=True).parse(FOUR).count == 5
    assert counter.parse(FOUR).count is None
    cycle = pleach.compile("A -> B [0.5] | 'z' [0.5]\nB -> A [1.0]")
    assert pleach.Parser(cycle).count("z") == "infinite"
    with pytest.warns(errors.InputWarning, match="owl"):
        assert counter.count("z owl") == 0
    with pytest.raises(errors.LimitError):
        counter.count(["z"] * 51)
    with pytest.raises(errors.InvalidArgumentError):
        counter.count(FOUR, Constraints(require=[(0, 9)]))
    with pytest.raises(errors.UnsupportedError, match="rule-based grammar"):
        parser.count("Owls hunt.")


def test_lists_and_counts_pickle(pairs):
    parser = pickle.loads(pickle.dumps(pleach.Parser(pairs, k_best=3, samples=2, count=True)))
    parses = parser.parse_batch([FOUR, "z", "", "y", ["z"] * 40])
    assert (len(parses[0].alternatives), len(parses[0].samples)) == (3, 2)
    for parse, copy in zip(parses, pickle.loads(pickle.dumps(parses)), strict=True):
        assert (copy.to_json(), copy.count) == (parse.to_json(), parse.count)
        assert (copy.alternatives, copy.samples) == (parse.alternatives, parse.samples)
