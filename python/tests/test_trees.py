import pickle
from xml.etree import ElementTree

import nltk
import pytest

import pleach
from pleach import errors

OWL = "The owl caught a mouse."


def get_svg_texts(svg):
    return {text.strip() for text in ElementTree.fromstring(svg).itertext()}


def test_phrases_have_heads(parser):
    tree = pickle.loads(pickle.dumps(parser.parse(OWL).tree))
    heads = [(node.text, node.head.text) for node in tree.phrases("NP")]
    assert heads == [("The owl", "owl"), ("a mouse", "mouse")]
    assert tree.root.head == ("caught", 8, 14)
    assert tree.phrases("S")[0].head_child.label == "VP"
    assert tree.phrases("DT")[0].head_child is None


def test_head_rules_are_data(tmp_path):
    (tmp_path / "heads").write_text("NP left DT\n* left\n", encoding="utf-8-sig", newline="\r\n")
    rules = pleach.HeadRules.from_file(tmp_path / "heads")
    parser = pickle.loads(pickle.dumps(pleach.Parser(heads=rules)))
    assert parser.parse(OWL).tree.root.head.text == "The"
    tree = pleach.Tree.from_penn("(NP (DT an) (NN owl))")
    assert tree.root.head is None
    assert [tree.with_heads(each).root.head.text for each in (None, rules)] == ["owl", "an"]
    with pytest.raises(errors.InvalidInputError, match="sideways"):
        pleach.HeadRules("NP sideways NN")


def test_svg_escapes_text():
    parse = pleach.Parser(posteriors=True).parse(["<b>", "&", "owls", "hunt"])
    for visualization in (parse, parse.tree, parse.tree.svg(), parse.chart()):
        assert {"<b>", "&", "owls"} <= get_svg_texts(visualization._repr_svg_())


def test_text_drawings(parser):
    tree = parser.parse(OWL).tree
    assert tree.pretty().splitlines()[-1].split() == tree.words
    assert max(map(len, tree.pretty(20).splitlines())) <= 20
    assert tree.indented().count("\n") > 1
    assert pleach.Tree.from_penn(tree.indented()) == tree


def test_a_label_that_the_grammar_lacks_is_rejected(parser):
    tree = parser.parse(OWL).tree
    with pytest.raises(errors.InvalidArgumentError, match='no label "np"'):
        tree.phrases("np")
    assert tree.phrases("WHNP") == []
    assert pleach.Tree.from_penn("(NP (NN owl))").phrases("VP") == []


def test_nodes_navigate():
    text = "(S (NP (DT The) (NN owl)) (VP (VBD caught) (NP (DT a) (NN mouse))) (. .))"
    tree = pleach.Tree.from_penn(text).with_heads()
    subject, complement = tree.phrases("NP")
    predicate = complement.parent
    assert str(complement) == "(NP (DT a) (NN mouse))" and str(tree.root) == str(tree)
    assert [node.label for node in complement.ancestors] == ["VP", "S", "ROOT"]
    assert [node.label for node in predicate.descendants] == ["VBD", "NP", "DT", "NN"]
    assert [node.label for node in predicate.siblings] == ["NP", "."]
    assert (predicate.previous_sibling, subject.next_sibling) == (subject, predicate)
    assert subject.previous_sibling is complement.next_sibling is tree.root.next_sibling is None
    assert tree.root.siblings == tree.root.ancestors == tree.nodes[-1].descendants == []
    assert (tree.root.tag, subject.tag, subject.children[0].tag) == ("VBD", "NN", "DT")
    assert [node.label for node in subject.subtrees() if node.is_tag] == ["DT", "NN"]


def test_a_childless_phrase_is_not_a_tag():
    grammar = pleach.compile("S -> NP V\nNP -> 'barn' 'owls'\nV -> 'hunt'")
    phrase, verb = pleach.Parser(grammar).parse("barn owls hunt").tree.nodes[2:]
    assert (phrase.children, phrase.is_tag, phrase.tag, verb.is_tag) == ([], False, None, True)


@pytest.mark.parametrize(
    "text", ["(S (NP (DT The) (NN owl)) (VP (VBZ hunts)))", "(S a (N b) c (N d e) f)"]
)
def test_leaves_pos_and_subtrees_agree_with_nltk(text):
    tree = pleach.Tree.from_penn(text)
    for item in [tree, *tree.nodes]:
        expected = nltk.Tree.fromstring(str(item))
        assert (item.leaves(), item.pos()) == (expected.leaves(), expected.pos())
        assert [node.to_nltk() for node in item.subtrees()] == list(expected.subtrees())
    assert [node.label for node in tree.subtrees(lambda node: node.label == "S")] == ["S"]
    empty = pleach.Tree.from_penn("")
    assert (empty.leaves(), empty.pos(), list(empty.subtrees())) == ([], [], [])


def test_treebank_function_tags_are_stored_on_request(treebank):
    tree = pleach.read_treebank(treebank, function_tags=True)[1]
    (subject,) = tree.phrases("NP-SBJ")
    assert (subject.label, subject.function_tags) == ("NP", ("SBJ",))
    assert pleach.read_treebank(treebank)[1].phrases("NP")[0].function_tags == ()
