//! The function tags of the Penn Treebank, as a field of a node that is separate from its label.

use std::borrow::Cow;
use std::fmt;
use std::ops::{BitOr, BitOrAssign};

use super::label_syntax::{category, split_suffixes};
use super::{Node, NodeRef, Tree};
use crate::Result;
use crate::memory::Grow;

/// A set of function tags. Bit `i` stands for `NAMES[i]`.
///
/// ```
/// use pleach::tree::FunctionTags;
///
/// let tags = FunctionTags::from_label("PP-CLR-LOC-1");
/// assert!(tags.contains("LOC") && !tags.contains("SBJ"));
/// assert_eq!(format!("PP{tags}"), "PP-LOC-CLR");
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct FunctionTags(u32);

impl FunctionTags {
    /// The tags, in the order in which they are written. Model files depend on their indices.
    pub const NAMES: [&'static str; 24] = [
        "NOM", "ADV", "CLF", "BNF", "DIR", "EXT", "LOC", "MNR", "PRP", "TMP", "VOC", "TTL", "HLN",
        "CLR", "DTV", "LGS", "PRD", "PUT", "SBJ", "TPC", "IMP", "SEZ", "UNF", "ETC",
    ];

    /// The empty set.
    pub const EMPTY: Self = Self(0);

    /// The set with these bits. Bits that stand for no tag are ignored.
    pub const fn from_bits(bits: u32) -> Self {
        Self(bits & ((1 << Self::NAMES.len()) - 1))
    }

    /// The set of one tag, if `name` is in [`Self::NAMES`].
    pub fn from_name(name: &str) -> Option<Self> {
        Self::NAMES.iter().position(|&tag| tag == name).map(|index| Self(1 << index))
    }

    /// The tags of a treebank label such as `NP-SBJ-1`. Other suffixes are ignored.
    pub fn from_label(label: &str) -> Self {
        split_suffixes(label).filter_map(Self::from_name).fold(Self::EMPTY, BitOr::bitor)
    }

    /// The category and the tags of `label`: `NP` and `SBJ` for `NP-SBJ`. A label with any suffix
    /// that is not in [`Self::NAMES`] stays whole.
    pub fn split_label(label: &str) -> (&str, Self) {
        let tags = split_suffixes(label)
            .try_fold(Self::EMPTY, |tags, suffix| Some(tags | Self::from_name(suffix)?));
        tags.filter(|tags| !tags.is_empty())
            .map_or((label, Self::EMPTY), |tags| (category(label), tags))
    }

    /// Whether the set has every tag of `other`.
    pub const fn contains_all(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// The bit mask.
    pub const fn bits(self) -> u32 {
        self.0
    }

    /// Whether the set has no tag.
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether the set has the tag `name`.
    pub fn contains(self, name: &str) -> bool {
        self.iter().any(|tag| tag == name)
    }

    /// The names of the tags.
    pub fn iter(self) -> impl Iterator<Item = &'static str> + Clone {
        let mut bits = self.0;
        std::iter::from_fn(move || {
            let name = Self::NAMES.get(bits.trailing_zeros() as usize)?;
            bits &= bits - 1;
            Some(*name)
        })
    }
}

impl BitOr for FunctionTags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for FunctionTags {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// The suffix of a label: each tag after a hyphen.
impl fmt::Display for FunctionTags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().try_for_each(|name| write!(f, "-{name}"))
    }
}

impl Tree {
    /// One set for each node, or none if neither the parser nor the treebank reader was asked for
    /// function tags.
    pub fn function_tags(&self) -> &[FunctionTags] {
        &self.function_tags
    }

    /// The function tags of node `index`. The set is empty in a tree without function tags.
    #[inline]
    pub fn get_function_tags(&self, index: usize) -> FunctionTags {
        self.function_tags.get(index).copied().unwrap_or_default()
    }

    /// As [`Self::get_function_tags`], for a reference into [`Self::nodes`].
    #[inline]
    pub(super) fn find_function_tags(&self, node: &Node) -> FunctionTags {
        match self.function_tags.is_empty() {
            true => FunctionTags::EMPTY,
            false => {
                self.function_tags[self.nodes.element_offset(node).expect("a node of this tree")]
            }
        }
    }

    /// The label of node `index`, followed by its function tags.
    pub(super) fn format_label(&self, index: usize) -> Cow<'_, str> {
        let (label, tags) = (self.label(&self.nodes[index]), self.get_function_tags(index));
        if tags.is_empty() { label.into() } else { format!("{label}{tags}").into() }
    }

    /// Reserves capacity for [`Self::reset_function_tags`].
    pub(crate) fn reserve_function_tags(&mut self, node_count: usize) -> Result<()> {
        self.function_tags.try_reserve_total(node_count)
    }

    /// Creates an empty set for each node, for the caller to fill. No node may be added afterwards.
    pub(crate) fn reset_function_tags(&mut self) -> Result<&mut [FunctionTags]> {
        self.function_tags.try_fill(self.nodes.len(), FunctionTags::EMPTY)?;
        Ok(&mut self.function_tags)
    }
}

impl<'a> NodeRef<'a> {
    /// The label followed by the function tags, as Penn brackets have it: `NP-SBJ`.
    pub fn label_with_function_tags(self) -> Cow<'a, str> {
        self.tree().format_label(self.index())
    }

    /// The node's function tags. The set is empty in a tree without function tags.
    pub fn function_tags(self) -> FunctionTags {
        self.tree().get_function_tags(self.index())
    }
}
