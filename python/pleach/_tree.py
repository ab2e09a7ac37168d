"""Trees and their nodes, as views of the library's flat arrays."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _pleach
from ._dependencies import DependencyTree
from ._heads import HeadRules
from ._pattern import MatchMode, Pattern, _compile_cached
from ._svg import Svg

if TYPE_CHECKING:
    import nltk


class Token(NamedTuple):
    """A token as it was written, and its offsets: `source[start:end] == text`.

    The exception is a word hyphenated across a line break, whose `text` is the joined word.
    """

    text: str
    start: int
    end: int


class _Row(NamedTuple):
    parent: int
    start: int
    end: int
    posterior: float
    head_child: int
    head_token: int


class Tree:
    """An immutable tree over a sentence. Its `str` is Penn brackets on one line.

    Offsets index the string that was parsed. For a list of tokens or a treebank's tree they index
    `text`, in which a space stands between each two tokens.
    """

    def __init__(self, native: _pleach.Tree) -> None:
        self._native = native

    @staticmethod
    def from_penn(text: str, *, verbatim: bool = False) -> Tree:
        """Reads one tree. Unless `verbatim`, it is normalised as by `read_treebank`."""
        return Tree(_pleach.Tree.from_penn(text, verbatim))

    @cached_property
    def text(self) -> str:
        """The sentence."""
        return self._native.text()

    @cached_property
    def tokens(self) -> tuple[Token, ...]:
        """The tokens, with their offsets."""
        return tuple(map(Token._make, self._native.tokens()))

    @property
    def words(self) -> list[str]:
        """The text of each token."""
        return [token.text for token in self.tokens]

    @property
    def nodes(self) -> list[Node]:
        """The phrases and tags, in pre-order. Words are not nodes."""
        return [Node(self, index) for index in range(len(self._rows))]

    @property
    def root(self) -> Node:
        """The top node, normally ROOT. An empty sentence has none, and raises IndexError."""
        if not self._rows:
            raise IndexError("the tree of an empty sentence has no root")
        return Node(self, 0)

    @cached_property
    def dependencies(self) -> DependencyTree:
        """Each token's head, relation and UPOS tag. It needs `Parser(dependencies=True)`."""
        return DependencyTree(self)

    def phrases(self, label: str) -> list[Node]:
        """The nodes with this label, from left to right, each before those within it.

        A label that the tree's grammar lacks is an error. A treebank's tree accepts any label.
        With `Parser(function_tags=True)`, "NP-SBJ" selects each NP that has the tag SBJ.
        """
        return [Node(self, index) for index in self._native.phrases(label)]

    def search(self, pattern: str | Pattern, *, mode: MatchMode = "all") -> list[Match]:
        """The matches of a Tregex pattern, with their roots in pre-order.

        One node can be the root of several, unless `mode` is "first_per_root" or "first_per_tree".
        """
        compiled = pattern if isinstance(pattern, Pattern) else _compile_cached(pattern)
        return [
            Match(
                self._wrap_node(*root),
                {
                    name: None if indices is None else self._wrap_node(*indices)
                    for name, indices in zip(compiled.names, named_nodes, strict=True)
                },
            )
            for root, named_nodes in compiled._native.search(self._native, mode)
        ]

    def _wrap_node(self, index: int, token_index: int | None) -> Node | Word:
        node = Node(self, index)
        if token_index is None:
            return node
        return Word(*self.tokens[token_index], (token_index, token_index + 1), node)

    def leaves(self) -> list[str]:
        """The text of each token, as NLTK's `Tree.leaves` gives it."""
        return self.words

    def pos(self) -> list[tuple[str, str]]:
        """Each token's text and part-of-speech tag, as NLTK's `Tree.pos` gives them."""
        return self.root.pos() if self._rows else []

    def subtrees(self, filter: Callable[[Node], object] | None = None) -> Iterator[Node]:
        """The nodes for which `filter` is true, in pre-order, as in NLTK's `Tree.subtrees`."""
        return self.root.subtrees(filter) if self._rows else iter(())

    def with_heads(self, rules: HeadRules | None = None) -> Tree:
        """A copy with heads by these rules, or by the English ones. A treebank's tree has none."""
        return Tree(self._native.with_heads(None if rules is None else rules._native))

    def indented(self) -> str:
        """Penn brackets, with each phrase on a line of its own."""
        return self._native.indented()

    def pretty(self, width: int = 80) -> str:
        """A drawing for a terminal of `width` columns."""
        return self._native.pretty(width)

    def svg(self) -> Svg:
        """A visualization of the tree."""
        return Svg(self._native.svg())

    def _repr_svg_(self) -> str:
        return self._native.svg()

    def to_nltk(self) -> nltk.Tree:
        """The same tree as an `nltk.Tree`, whose leaves are the tokens as they were written."""
        return self.root.to_nltk()

    @cached_property
    def _rows(self) -> list[_Row]:
        return [*map(_Row._make, self._native.nodes())]

    @cached_property
    def _labels(self) -> list[str]:
        return self._native.node_labels()

    @cached_property
    def _tags(self) -> list[str]:
        return self._native.tags()

    @cached_property
    def _children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self._rows]
        for index, row in enumerate(self._rows[1:], 1):
            children[row.parent].append(index)
        return children

    def __eq__(self, other: object) -> bool:
        """Trees are equal if their brackets, labels and words are."""
        return str(self) == str(other) if isinstance(other, Tree) else NotImplemented

    def __hash__(self) -> int:
        return hash(str(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return Tree, (self._native,)

    def __str__(self) -> str:
        return self._native.penn()

    def __repr__(self) -> str:
        return f"<Tree {self}>"


class Node:
    """A phrase, or a part-of-speech tag. Its `str` is its subtree in Penn brackets.

    Ranges are half-open.
    """

    __slots__ = ("index", "tree")

    def __init__(self, tree: Tree, index: int) -> None:
        self.tree = tree
        self.index = index
        """The node's index in `tree.nodes`."""

    @property
    def label(self) -> str:
        """The name of the phrase or tag."""
        return self.tree._labels[self.index]

    @property
    def function_tags(self) -> tuple[str, ...]:
        """Such as ("SBJ",). There are none without `Parser(function_tags=True)`."""
        return tuple(self.tree._native.function_tags(self.index))

    @property
    def _tagged_label(self) -> str:
        return "-".join((self.label, *self.function_tags))

    @property
    def parent(self) -> Node | None:
        """None for the root."""
        return Node(self.tree, self._row.parent) if self.index else None

    @property
    def children(self) -> list[Node]:
        """The nodes below, from left to right; none for a tag."""
        return [Node(self.tree, child) for child in self.tree._children[self.index]]

    @property
    def siblings(self) -> list[Node]:
        """The parent's other children, from left to right."""
        return [Node(self.tree, index) for index in self._sibling_indices if index != self.index]

    @property
    def previous_sibling(self) -> Node | None:
        """The parent's previous child."""
        return self._find_sibling(-1)

    @property
    def next_sibling(self) -> Node | None:
        """The parent's next child."""
        return self._find_sibling(1)

    @property
    def ancestors(self) -> list[Node]:
        """The parent, its parent, and so on up to the root."""
        ancestors, node = [], self.parent
        while node is not None:
            ancestors.append(node)
            node = node.parent
        return ancestors

    @property
    def descendants(self) -> list[Node]:
        """All nodes below this one, in pre-order."""
        return [Node(self.tree, index) for index in self._subtree_indices[1:]]

    @property
    def is_tag(self) -> bool:
        """Whether it is a preterminal: a node over one token, without children."""
        return self._row.end - self._row.start == 1 and not self.tree._children[self.index]

    @property
    def span(self) -> tuple[int, int]:
        """The range of tokens."""
        return self._row.start, self._row.end

    @property
    def tokens(self) -> tuple[Token, ...]:
        """The tokens that the node covers."""
        return self.tree.tokens[slice(*self.span)]

    @property
    def start(self) -> int:
        """The offset of the first character."""
        return self.tree.tokens[self.span[0]].start

    @property
    def end(self) -> int:
        """One past the offset of the last character."""
        return self.tree.tokens[self.span[1] - 1].end

    @property
    def text(self) -> str:
        """The text that the node covers, as it was written."""
        origin = self.tree._native.origin
        return self.tree.text[self.start - origin : self.end - origin]

    @property
    def posterior(self) -> float | None:
        """The probability of this label over these tokens, if the parser gives posteriors."""
        return self._row.posterior if self._row.posterior >= 0 else None

    @property
    def head_child(self) -> Node | None:
        """The child that heads the phrase; None for a tag, or if a bare word heads it."""
        child = self._row.head_child
        return None if child == _pleach.NO_NODE else Node(self.tree, child)

    @property
    def head(self) -> Token | None:
        """The head word. A treebank's tree has none before `Tree.with_heads`."""
        token = self._row.head_token
        return None if token == _pleach.NO_NODE else self.tree.tokens[token]

    @property
    def tag(self) -> str | None:
        """The part-of-speech tag of the head word, which for a tag is its own label."""
        node = self
        while (child := node.head_child) is not None:
            node = child
        return node.label if node.is_tag else None

    def leaves(self) -> list[str]:
        """The text of each token that the node covers."""
        return [token.text for token in self.tokens]

    def pos(self) -> list[tuple[str, str]]:
        """Each token's text, and the label of the lowest node above it."""
        return list(zip(self.leaves(), self.tree._tags[slice(*self.span)], strict=True))

    def subtrees(self, filter: Callable[[Node], object] | None = None) -> Iterator[Node]:
        """This node and its descendants in pre-order, or those for which `filter` is true."""
        nodes = (Node(self.tree, index) for index in self._subtree_indices)
        return (node for node in nodes if filter is None or filter(node))

    @property
    def _row(self) -> _Row:
        return self.tree._rows[self.index]

    @property
    def _subtree_indices(self) -> range:
        last = self.index
        while children := self.tree._children[last]:
            last = children[-1]
        return range(self.index, last + 1)

    @property
    def _sibling_indices(self) -> list[int]:
        return self.tree._children[self._row.parent] if self.index else [0]

    def _find_sibling(self, offset: int) -> Node | None:
        indices = self._sibling_indices
        position = bisect_left(indices, self.index) + offset
        return Node(self.tree, indices[position]) if 0 <= position < len(indices) else None

    def to_nltk(self) -> nltk.Tree:
        """This node and all below it as an `nltk.Tree`."""
        import nltk

        words = self.leaves()
        first = self.span[0]
        top = nltk.Tree(self._tagged_label, [])
        pending = [(self, top)]
        while pending:
            node, copy = pending.pop()
            position, end = node.span
            # Tokens that no child covers are the node's own words.
            for child in node.children:
                copy.extend(words[position - first : child.span[0] - first])
                copy.append(nltk.Tree(child._tagged_label, []))
                pending.append((child, copy[-1]))
                position = child.span[1]
            copy.extend(words[position - first : end - first])
        return top

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Node):
            return NotImplemented
        return self.tree is other.tree and self.index == other.index

    def __hash__(self) -> int:
        return hash((id(self.tree), self.index))

    def __str__(self) -> str:
        return self.tree._native.subtree_penn(self.index)

    def __repr__(self) -> str:
        return f"<Node {self._tagged_label} {self.text!r}>"


@dataclass(frozen=True)
class Word:
    """A word that a pattern matched. Patterns treat words as nodes, and `Tree.nodes` does not."""

    text: str
    start: int
    end: int
    span: tuple[int, int]
    parent: Node

    @property
    def label(self) -> str:
        """The word, as a pattern sees it."""
        return self.text

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Match:
    """One way of satisfying a pattern. `match[name]` is `match.nodes[name]`."""

    root: Node | Word
    """The node that passed the pattern's first test."""
    nodes: dict[str, Node | Word | None]
    """The node of each of the pattern's names; None if its branch was not taken."""

    def __getitem__(self, name: str) -> Node | Word | None:
        return self.nodes[name]
