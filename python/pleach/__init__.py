"""A fast constituency parser, with an English grammar built in.

>>> import pleach
>>> parse = pleach.Parser().parse("The owl caught a mouse.")
>>> [node.text for node in parse.tree.nodes if node.label == "NP"]
['The owl', 'a mouse']
"""

from . import _pleach, errors, induce, speech
from ._cancel import Cancel
from ._chunk import chunk
from ._dependencies import Dependency, DependencyTree
from ._grammar import Grammar, compile, compile_file, import_berkeley
from ._heads import HeadRules
from ._parser import Constraints, Parser, split_sentences
from ._pattern import Pattern
from ._reestimate import Iteration, reestimate
from ._result import Alternative, Count, Parse, Span, Status
from ._spans import Decoding, decode_spans
from ._svg import Svg
from ._tree import Match, Node, Token, Tree, Word
from ._treebank import Brackets, Scores, evaluate, evaluate_dependencies, read_treebank, train
from .errors import Error

__version__ = _pleach.VERSION

__all__ = [
    "Alternative",
    "Brackets",
    "Cancel",
    "Constraints",
    "Count",
    "Decoding",
    "Dependency",
    "DependencyTree",
    "Error",
    "Grammar",
    "HeadRules",
    "Iteration",
    "Match",
    "Node",
    "Parse",
    "Parser",
    "Pattern",
    "Scores",
    "Span",
    "Status",
    "Svg",
    "Token",
    "Tree",
    "Word",
    "chunk",
    "compile",
    "compile_file",
    "decode_spans",
    "errors",
    "evaluate",
    "evaluate_dependencies",
    "import_berkeley",
    "induce",
    "read_treebank",
    "reestimate",
    "speech",
    "split_sentences",
    "train",
]
