import pickle
import subprocess
import sys

import pytest
import spacy
from spacy.tokens import Doc, DocBin

import pleach
from pleach.spacy import NonConstituentError

TEXT = "The owl caught a mouse. It flew away."
RULES = """
S -> NP VP
NP -> D N | N
VP -> V NP | V 'not' NP | V
D -> 'the'
N -> 'owls' | 'mice'
V -> 'hunt'
"""


@pytest.fixture(scope="module")
def nlp():
    nlp = spacy.blank("en")
    nlp.add_pipe("pleach")
    return nlp


@pytest.fixture
def rule_nlp(tmp_path):
    pleach.compile(RULES).save(tmp_path / "rules.pleach")
    nlp = spacy.blank("en")
    nlp.add_pipe("pleach", config={"grammar": str(tmp_path / "rules.pleach")})
    return nlp


def get_parse_strings(doc):
    return [sentence._.parse_string for sentence in doc.sents]


def get_texts(spans):
    return [span.text for span in spans]


def test_entry_point_registers_the_factory_and_pleach_does_not_import_spacy():
    for code in (
        "import spacy; n = spacy.blank('en'); n.add_pipe('pleach'); n('Owls hunt.')[0]._.labels",
        "import pleach, sys; assert 'spacy' not in sys.modules",
    ):
        subprocess.run([sys.executable, "-c", code], check=True)


def test_blank_pipeline_gets_sentences_tags_and_trees(nlp, parser):
    doc, parses = nlp(TEXT), parser.parse_document(TEXT)
    assert get_texts(doc.sents) == ["The owl caught a mouse.", "It flew away."]
    assert [f"(ROOT {penn})" for penn in get_parse_strings(doc)] == [*map(str, parses)]
    expected = [pair for parse in parses for pair in parse.tree.pos()]
    assert [(token.text, token.tag_) for token in doc] == expected


def test_blank_pipeline_gets_upos_heads_and_relations(nlp):
    doc = nlp("  The owl\ncaught a mouse. It flew away.")
    assert [(token.pos_, token.dep_, token.head.i) for token in doc[:5]] == [
        ("SPACE", "dep", 1),
        ("DET", "det", 2),
        ("NOUN", "nsubj", 4),
        ("SPACE", "dep", 2),
        ("VERB", "ROOT", 4),
    ]
    assert [sentence.root.text for sentence in doc.sents] == ["caught", "flew"]
    assert doc[9].is_ancestor(doc[8]) and get_texts(doc[6].subtree) == ["a", "mouse"]


def test_existing_upos_and_relations_are_kept(nlp):
    words, relations = ["Owls", "hunt", "mice"], ["ROOT", "a", "b"]
    doc = nlp(Doc(nlp.vocab, words=words, pos=["X", "", "X"], heads=[0, 0, 0], deps=relations))
    assert [token.pos_ == "X" for token in doc] == [True, False, True] and doc[1].pos
    assert [(token.dep_, token.head.i) for token in doc] == [(name, 0) for name in relations]


def test_extensions_collapse_unary_chains_as_benepar_does(rule_nlp):
    doc = rule_nlp("owls hunt the mice")
    sentence = next(doc.sents)
    assert sentence._.parse_string == "(S (NP (N owls)) (VP (V hunt) (NP (D the) (N mice))))"
    assert get_texts(sentence._.children) == ["owls", "hunt the mice"]
    assert [(span.text, span._.labels) for span in sentence._.constituents] == [
        ("owls hunt the mice", ("S",)),
        ("owls", ("NP",)),
        ("hunt the mice", ("VP",)),
        ("hunt", ()),
        ("the mice", ("NP",)),
        ("the", ()),
        ("mice", ()),
    ]
    assert (doc[0]._.labels, doc[0]._.parse_string) == (("NP",), "(NP (N owls))")
    assert (doc[0]._.parent, doc[3]._.parent, sentence._.parent) == (sentence, doc[2:4], None)
    assert list(doc[0:1]._.children) == []


def test_word_without_a_node_is_a_child(rule_nlp):
    doc = rule_nlp("owls hunt not mice")
    assert get_texts(doc[1:]._.children) == ["hunt", "not", "mice"]
    assert (doc[2]._.parse_string, doc[2]._.parent) == ("not", doc[1:])


def test_whitespace_tokens_are_not_words(rule_nlp):
    doc = rule_nlp("  owls hunt the\nmice\n")
    (sentence,) = doc.sents
    assert get_parse_strings(doc) == get_parse_strings(rule_nlp("owls hunt the mice"))
    assert get_texts(sentence._.children) == ["owls", "hunt the\nmice"]
    assert [token.tag_ for token in doc] == ["_SP", "N", "V", "D", "_SP", "N", "_SP"]
    assert (doc[1]._.parent, doc[4]._.parent, doc[4]._.labels) == (sentence, None, ())


@pytest.mark.parametrize(
    "text",
    [
        "",
        " ",
        "\n\n \n",
        "Hi",
        "(a) [b] {c} :) -LRB- *",
        "a \u200b \x00 \x1c \ufeff é 🦉",
        "\nA.\n\nB",
    ],
)
def test_every_word_is_a_leaf_of_its_sentence(nlp, text):
    doc = nlp(text)
    spans = [span for sentence in doc.sents for span in sentence._.constituents]
    leaves = [span.text.strip() for span in spans if not list(span._.children)]
    assert [*filter(None, leaves)] == [token.text for token in doc if not token.is_space]


def test_fragments_keep_their_root(rule_nlp):
    sentence = next(rule_nlp("the the the").sents)
    assert sentence._.labels == ("ROOT",)
    assert pleach.Tree.from_penn(sentence._.parse_string).words == ["the"] * 3


def test_existing_tokens_sentences_and_tags_are_kept(nlp):
    words = ["New York", "sleeps", ".", "Owls", "hunt", "mice", "hide"]
    starts = [True, False, False, False, False, True, False]
    doc = nlp(Doc(nlp.vocab, words=words, sent_starts=starts, tags=["A"] * 6 + [""]))
    assert [sentence.start for sentence in doc.sents] == [0, 5]
    trees = [*map(pleach.Tree.from_penn, get_parse_strings(doc))]
    assert [tree.words for tree in trees] == [words[:5], words[5:]]
    assert [token.tag_ for token in doc] == ["A"] * 6 + [trees[1].pos()[1][1]]


def test_sentences_of_a_dependency_parse_are_kept(nlp):
    words, heads = ["Owls", "hunt", ".", "Mice", "hide"], [1, 1, 1, 4, 1]
    doc = nlp(Doc(nlp.vocab, words=words, heads=heads, deps=["dep", "ROOT", "dep", "dep", "dep"]))
    assert len(get_parse_strings(doc)) == 1
    assert [token.head.i for token in doc] == heads


def test_pipeline_with_its_own_components_survives_to_disk(tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer", config={"punct_chars": [";"]})
    nlp.add_pipe("attribute_ruler").add([[{"ORTH": "Owls"}]], {"TAG": "BIRD"})
    nlp.add_pipe("pleach", config={"fill_tags": False, "fill_dependencies": False})
    nlp.to_disk(tmp_path)
    doc = spacy.load(tmp_path)("Owls hunt; mice hide. Voles run.")
    assert get_texts(doc.sents) == ["Owls hunt;", "mice hide. Voles run."]
    assert len(get_parse_strings(doc)) == 2
    assert [token.tag_ for token in doc if token.tag] == ["BIRD"]
    assert not doc.has_annotation("DEP") and not doc.has_annotation("POS")


def test_docs_survive_serialization_and_multiprocessing(nlp):
    texts = [TEXT, "", "Mice\nhide."]
    docs = [*map(nlp, texts)]
    doc_bin = DocBin(docs=docs, store_user_data=True).to_bytes()
    for copies in (
        [Doc(nlp.vocab).from_bytes(doc.to_bytes()) for doc in docs],
        DocBin(store_user_data=True).from_bytes(doc_bin).get_docs(nlp.vocab),
        pickle.loads(pickle.dumps(docs)),
        nlp.pipe(texts, batch_size=2),
        nlp.pipe(texts, batch_size=1, n_process=2),
        map(pickle.loads(pickle.dumps(nlp.get_pipe("pleach"))), map(nlp.make_doc, texts)),
    ):
        assert [*map(get_parse_strings, copies)] == [*map(get_parse_strings, docs)]


def test_errors_name_their_cause(nlp):
    doc = nlp(TEXT)
    for span in (doc[1:3], doc[4:8], doc[2:2]):
        with pytest.raises(NonConstituentError, match=f"tokens {span.start}:{span.end} are not"):
            _ = span._.labels
    with pytest.raises(pleach.Error, match="has no trees"):
        _ = nlp.make_doc(TEXT)[0]._.labels
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[0:2])
    with pytest.raises(pleach.Error, match="had 10 tokens when it was parsed, and has 9"):
        _ = doc[0]._.labels
    with pytest.raises(pleach.Error, match="threads must be at least 1"):
        spacy.blank("en").add_pipe("pleach", config={"threads": 0})
