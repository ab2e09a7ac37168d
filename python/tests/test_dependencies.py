import pickle
from xml.etree import ElementTree

import pytest

import pleach

TEXT = "The owl caught a mouse."


@pytest.fixture(scope="module")
def full_parser():
    return pleach.Parser(dependencies=True, function_tags=True)


def test_tokens_have_heads_relations_and_offsets(full_parser):
    text = "Café. " + TEXT
    tokens = full_parser.parse_document(text)[1].dependencies
    assert [(token.upos, token.relation) for token in tokens[:3]] == [
        ("DET", "det"),
        ("NOUN", "nsubj"),
        ("VERB", "root"),
    ]
    assert (len(tokens), tokens.root, tokens.root.head, tokens[-1].text) == (
        6,
        tokens[2],
        None,
        ".",
    )
    (mouse,) = tokens.root.find_dependents("obj", "iobj")
    assert (mouse.head, mouse.tag, text[mouse.start : mouse.end]) == (tokens.root, "NN", "mouse")
    assert (mouse.subtree, mouse.subtree_text) == (tokens[3:5], "a mouse")
    assert tokens.root.subtree == list(tokens)


def test_function_tags_are_separate_from_labels(full_parser, parser):
    tree = full_parser.parse(TEXT).tree
    (subject,) = tree.phrases("NP-SBJ")
    assert (subject.label, subject.function_tags, len(tree.phrases("NP"))) == ("NP", ("SBJ",), 2)
    assert [match.root for match in tree.search("NP-SBJ")] == [subject]
    assert subject.to_nltk().label() == "NP-SBJ"
    assert str(tree).replace("-SBJ", "") == str(parser.parse(TEXT))


def test_notebooks_render_the_arcs(full_parser):
    tokens = full_parser.parse("The owl caught <mice> & voles.").dependencies
    assert tokens._repr_svg_() == tokens.svg()
    texts = {element.text for element in ElementTree.fromstring(tokens.svg()).iter()}
    assert {"nsubj", "NOUN", "&"} <= texts


def test_pickles_keep_dependencies_and_function_tags(full_parser):
    parse = full_parser.parse(TEXT)
    for copy in (
        pickle.loads(pickle.dumps(parse)),
        pickle.loads(pickle.dumps(full_parser)).parse(TEXT),
    ):
        assert (str(copy), str(copy.dependencies)) == (str(parse), str(parse.dependencies))
    assert pickle.loads(pickle.dumps(parse.dependencies[1])).relation == "nsubj"


def test_conllu_files_are_scored(full_parser, tmp_path):
    gold, test = tmp_path / "gold.conllu", tmp_path / "test.conllu"
    conllu = full_parser.parse(TEXT).dependencies.to_conllu("owl-1")
    assert conllu.startswith(f"# sent_id = owl-1\n# text = {TEXT}\n") and conllu.endswith("\n\n")
    gold.write_text(conllu)
    test.write_text(conllu.replace("\tobj\t", "\tiobj\t"))
    scores = pleach.evaluate_dependencies(gold, test)
    assert (scores["UAS"].f1, scores["LAS"].matched, scores["LAS"].gold) == (100, 5, 6)
    test.write_text("1 owl\n")
    with pytest.raises(pleach.errors.InvalidInputError, match=r"test\.conllu:1: "):
        pleach.evaluate_dependencies(gold, test)


def test_errors_name_their_cause(full_parser, parser, pairs):
    assert (parser.grammar.has_dependencies, parser.grammar.has_function_tags) == (True, True)
    assert (pairs.has_dependencies, pairs.has_function_tags) == (False, False)
    with pytest.raises(pleach.errors.UnsupportedError):
        pleach.Parser(pairs, dependencies=True)
    with pytest.raises(ValueError, match=r"Parser\(dependencies=True\)"):
        _ = parser.parse(TEXT).dependencies
    with pytest.raises(ValueError, match="sent_id must be"):
        full_parser.parse(TEXT).dependencies.to_conllu("a\nb")
    empty = full_parser.parse("")
    assert (list(empty.dependencies), str(empty.dependencies)) == ([], "")
    assert empty.tree.phrases("NP-SBJ") == []


def test_training_learns_dependencies_and_function_tags(treebank, tmp_path):
    conllu = tmp_path / "owls.conllu"
    rows = "1 owls _ NOUN _ _ 2 nsubj _ _\n2 hunt _ VERB _ _ 0 root _ _\n\n"
    conllu.write_text(rows.replace(" ", "\t") * 20)
    grammar = pleach.train(treebank, conllu=conllu, cycles=1, epochs=1)
    tokens = pleach.Parser(grammar, dependencies=True).parse("owls hunt").dependencies
    assert sorted(token.relation for token in tokens) == ["nsubj", "root"]
    rules = pleach.compile("S -> NP 'hide'\nNP -> 'the' 'mice'")
    assert pleach.train(init=rules, function_tags=treebank).has_function_tags
    conllu.write_text(rows.replace("0 root", "1 root").replace(" ", "\t"))
    with pytest.raises(pleach.errors.InvalidInputError, match=r"owls\.conllu:1: "):
        pleach.train(treebank, conllu=conllu)
