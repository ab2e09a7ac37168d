"""Dependency trees, as views of the library's flat arrays."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

from . import _pleach
from ._svg import Svg
from .errors import InvalidArgumentError

if TYPE_CHECKING:
    from ._tree import Tree


class DependencyTree(Sequence["Dependency"]):
    """A sentence's Universal Dependencies: a sequence of one `Dependency` for each token.

    Its `str` is CoNLL-U, and a notebook renders its arcs.
    """

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._heads, self._relation_ids, self._upos_ids = tree._native.dependencies()
        if not self._heads and tree.tokens:
            raise InvalidArgumentError(
                "there are no dependencies without Parser(dependencies=True)"
            )

    @property
    def root(self) -> Dependency:
        """The token without a head. An empty sentence has none, and raises IndexError."""
        if not self._heads:
            raise IndexError("the dependency tree of an empty sentence has no root")
        return Dependency(self, self._heads.index(_pleach.NO_NODE))

    def to_conllu(self, sent_id: int | str = 1) -> str:
        """The sentence as CoNLL-U, with the blank line that ends it."""
        if str(sent_id).split() != [str(sent_id)]:
            raise InvalidArgumentError(
                f"sent_id must be non-empty and without whitespace, got {sent_id!r}"
            )
        return self._tree._native.conllu(str(sent_id))

    def svg(self) -> Svg:
        """A visualization of the arcs."""
        return Svg(self._tree._native.arcs())

    def _repr_svg_(self) -> str:
        return self._tree._native.arcs()

    @cached_property
    def _label_names(self) -> list[str]:
        return self._tree._native.dependency_labels()

    @cached_property
    def _dependents(self) -> list[list[int]]:
        dependents: list[list[int]] = [[] for _ in self._heads]
        for index, head in enumerate(self._heads):
            if head != _pleach.NO_NODE:
                dependents[head].append(index)
        return dependents

    def __len__(self) -> int:
        return len(self._heads)

    @overload
    def __getitem__(self, index: int) -> Dependency: ...
    @overload
    def __getitem__(self, index: slice) -> list[Dependency]: ...
    def __getitem__(self, index: int | slice) -> Dependency | list[Dependency]:
        indices = range(len(self))
        if isinstance(index, slice):
            return [Dependency(self, selected) for selected in indices[index]]
        return Dependency(self, indices[index])

    def __reduce__(self) -> tuple[Any, ...]:
        return DependencyTree, (self._tree,)

    def __str__(self) -> str:
        return self.to_conllu()

    def __repr__(self) -> str:
        return f"<DependencyTree {self._tree.text!r}>"


class Dependency:
    """A token, with its arc to its head."""

    __slots__ = ("index", "tree")

    def __init__(self, tree: DependencyTree, index: int) -> None:
        self.tree = tree
        self.index = index
        """The token's index in its sentence."""

    @property
    def text(self) -> str:
        """The token as it was written."""
        return self.tree._tree.tokens[self.index].text

    @property
    def start(self) -> int:
        """The offset of the first character."""
        return self.tree._tree.tokens[self.index].start

    @property
    def end(self) -> int:
        """One past the offset of the last character."""
        return self.tree._tree.tokens[self.index].end

    @property
    def upos(self) -> str:
        """The universal part-of-speech tag, such as "NOUN"."""
        return self.tree._label_names[self.tree._upos_ids[self.index]]

    @property
    def tag(self) -> str:
        """The treebank's part-of-speech tag, such as "NNS"."""
        return self.tree._tree._tags[self.index]

    @property
    def relation(self) -> str:
        """The relation to the head, such as "nsubj". The root's is "root"."""
        return self.tree._label_names[self.tree._relation_ids[self.index]]

    @property
    def head(self) -> Dependency | None:
        """None for the root."""
        head = self.tree._heads[self.index]
        return None if head == _pleach.NO_NODE else Dependency(self.tree, head)

    @property
    def dependents(self) -> list[Dependency]:
        """The tokens whose head is this one, from left to right."""
        return [Dependency(self.tree, index) for index in self.tree._dependents[self.index]]

    @property
    def subtree(self) -> list[Dependency]:
        """This token and all that depend on it, directly or not, from left to right."""
        indices, pending = [], [self.index]
        while pending:
            indices.append(pending.pop())
            pending += self.tree._dependents[indices[-1]]
        return [Dependency(self.tree, index) for index in sorted(indices)]

    @property
    def subtree_text(self) -> str:
        """The text from the first to the last token of `subtree`, as it was written."""
        tokens, tree = self.subtree, self.tree._tree
        origin = tree._native.origin
        return tree.text[tokens[0].start - origin : tokens[-1].end - origin]

    def find_dependents(self, *relations: str) -> list[Dependency]:
        """The dependents with one of these relations. "nsubj" also selects "nsubj:pass"."""
        return [
            token
            for token in self.dependents
            if token.relation in relations or token.relation.partition(":")[0] in relations
        ]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Dependency):
            return NotImplemented
        return self.tree is other.tree and self.index == other.index

    def __hash__(self) -> int:
        return hash((id(self.tree), self.index))

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Dependency {self.relation} {self.text!r}>"
