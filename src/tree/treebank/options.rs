//! Options of the treebank reader.

/// How a reader normalizes trees. Every option is off by default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReadOptions {
    /// Keeps `NP-SBJ` distinct from `NP`. Indices, as in `NP-SBJ-1`, are removed in either case.
    pub keep_function_tags: bool,
    /// Stores each node's function tags in [`Tree::function_tags`](crate::tree::Tree::function_tags)
    /// instead of dropping them. It has no effect if the labels keep them.
    pub store_function_tags: bool,
    /// Keeps an X whose only child is another X.
    pub keep_repeats: bool,
    /// Accepts words without a preterminal, as rule-based grammars produce them.
    pub keep_bare_words: bool,
    /// Yields an empty tree for a failed parse, such as `(())`, instead of omitting it.
    pub keep_failures: bool,
    /// Removes the lemma from leaves of the form `word-lemma`, as in the Icelandic Parsed
    /// Historical Corpus.
    pub strip_lemmas: bool,
    /// Disables normalization: labels, the root, empty elements, metadata and bare words stay as
    /// they are in the file. Escapes in words are still decoded.
    pub verbatim: bool,
}

impl ReadOptions {
    /// Every `keep_` option, as for reading a parser's own output.
    pub const ALL: Self = Self {
        keep_function_tags: true,
        store_function_tags: false,
        keep_repeats: true,
        keep_bare_words: true,
        keep_failures: true,
        strip_lemmas: false,
        verbatim: false,
    };
}
