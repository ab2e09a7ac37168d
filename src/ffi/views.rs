//! The plain structs that C reads in place. They repeat the library's own so that the C layout is
//! frozen: a change to one of those stops the build here.

use std::ffi::c_char;
use std::mem::offset_of;

use crate::SpanPosterior;
use crate::tree::{Dependency, NO_NODE, Node, Token};

/// No node, or no label: the result of a failed look-up.
pub const PLEACH_NONE: u32 = 0xFFFF_FFFF;

/// Text that belongs to a handle. It does not end in a NUL, and `data` is never NULL.
#[repr(C)]
pub struct pleach_string {
    /// The first byte.
    pub data: *const c_char,
    /// The number of bytes.
    pub length: usize,
}

impl From<Option<&str>> for pleach_string {
    fn from(text: Option<&str>) -> Self {
        // Rust's empty strings may dangle, which C's string functions do not allow.
        match text.filter(|text| !text.is_empty()) {
            Some(text) => Self { data: text.as_ptr().cast(), length: text.len() },
            None => Self { data: c"".as_ptr(), length: 0 },
        }
    }
}

/// The byte range of a token in its source text.
#[repr(C)]
pub struct pleach_token {
    /// The first byte.
    pub byte_start: usize,
    /// One past the last byte.
    pub byte_end: usize,
}

/// A phrase, or a part-of-speech tag. Words are not nodes: a tag is a node over one token, without
/// children. With a rule-based grammar, a phrase may also cover tokens that none of its children
/// covers, and may have no children.
#[repr(C)]
pub struct pleach_node {
    /// The id of the label; see pleach_grammar_label_name().
    pub label: u32,
    /// The index of the parent, or PLEACH_NONE for the root.
    pub parent: u32,
    /// The index of the first child, or PLEACH_NONE.
    pub first_child: u32,
    /// The index of the parent's next child, or PLEACH_NONE.
    pub next_sibling: u32,
    /// The first token.
    pub token_start: u32,
    /// One past the last token.
    pub token_end: u32,
    /// The first byte.
    pub byte_start: usize,
    /// One past the last byte.
    pub byte_end: usize,
    /// The probability of this label over these tokens; -1 without pleach_options_set_posteriors().
    pub posterior: f32,
    /// The index of the child that heads the phrase; PLEACH_NONE for a tag, or if the head is a
    /// token that no child covers.
    pub head_child: u32,
    /// The token of the head word. See pleach_options_set_head_rules().
    pub head_token: u32,
}

/// A token's arc in the dependency tree, and its universal part-of-speech tag.
#[repr(C)]
pub struct pleach_dependency {
    /// The index of the head token, or PLEACH_NONE for the root.
    pub head: u32,
    /// The id of the relation to the head; see pleach_result_get_dependency_label_name().
    pub relation: u32,
    /// The id of the UPOS tag; see pleach_result_get_dependency_label_name().
    pub upos: u32,
}

/// A labelled span of tokens and its posterior probability.
#[repr(C)]
pub struct pleach_span {
    /// The first token.
    pub start: u32,
    /// One past the last token.
    pub end: u32,
    /// The id of the label.
    pub label: u32,
    /// The probability that the sentence's tree has this label over these tokens.
    pub posterior: f32,
}

/// A span of a tree that was decoded from span scores.
#[repr(C)]
pub struct pleach_labelled_span {
    /// The first token.
    pub start: u32,
    /// One past the last token.
    pub end: u32,
    /// The label's index among the scores.
    pub label: u32,
}

macro_rules! assert_same_layout {
    ($view:ty, $original:ty: $($field:ident),+) => {
        const _: () = {
            assert!(size_of::<$view>() == size_of::<$original>());
            $(assert!(offset_of!($view, $field) == offset_of!($original, $field));)+
        };
        // The fields have the same types, too.
        const _: fn(&mut $view, &$original) = |view, original| { $(view.$field = original.$field;)+ };
    };
}

assert_same_layout!(pleach_dependency, Dependency: head, relation, upos);
assert_same_layout!(pleach_token, Token: byte_start, byte_end);
assert_same_layout!(pleach_labelled_span, crate::spans::Span: start, end, label);
assert_same_layout!(pleach_span, SpanPosterior: start, end, label, posterior);
assert_same_layout!(pleach_node, Node:
    label, parent, first_child, next_sibling, token_start, token_end, byte_start, byte_end,
    posterior, head_child, head_token);
const _: () = assert!(PLEACH_NONE == NO_NODE);
