from pathlib import Path

import pytest

import pleach

TREES = """\
(ROOT (S (NP (NNS owls)) (VP (VBP hunt) (NP (NNS mice)))))
(ROOT (S (NP-SBJ (DT the) (NNS mice)) (VP (VBP hide))))
(ROOT (S (NP (NNS foxes)) (VP (VBP chase) (NP (DT the) (NNS owls)))))
"""


@pytest.fixture(scope="session")
def parser() -> pleach.Parser:
    return pleach.Parser()


@pytest.fixture(scope="session")
def pairs() -> pleach.Grammar:
    """Every binary tree over n times `z` has the probability 0.4^(n-1) * 0.6^n."""
    return pleach.compile("X -> X X [0.4] | 'z' [0.6]")


@pytest.fixture
def treebank(tmp_path: Path) -> Path:
    path = tmp_path / "owls.mrg"
    path.write_text(TREES)
    return path
