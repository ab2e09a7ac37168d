//! The parts of a treebank label: category, function tags and coindexation.

/// The label of the root of every normalized tree.
pub const ROOT: &str = "ROOT";

/// Whether treebanks use `label` for the bracket around a whole tree.
pub(super) fn is_root_label(label: &str) -> bool {
    matches!(label, "" | ROOT | "TOP" | "S1" | "VROOT")
}

/// A label without function tags, indices and alternatives: `NP` for `NP-SBJ-1`, `ADVP` for
/// `ADVP|PRT`. A name between hyphens, such as `-LRB-`, stays whole.
pub(crate) fn category(label: &str) -> &str {
    let end = match label.strip_prefix('-') {
        Some(rest) => rest.find('-').map(|hyphen| hyphen + 2),
        None => {
            label.bytes().skip(1).position(|byte| b"-=|;".contains(&byte)).map(|index| index + 1)
        }
    };
    &label[..end.unwrap_or(label.len())]
}

/// The function tags, indices and alternatives after the category of `label`.
pub(super) fn split_suffixes(label: &str) -> impl Iterator<Item = &str> {
    label[category(label).len()..].split(['-', '=', '|', ';']).filter(|suffix| !suffix.is_empty())
}

/// Whether `label` has the category of `query`, and every function tag that `query` has.
///
/// ```
/// use pleach::tree::matches_label;
///
/// assert!(matches_label("NP-SBJ-1", "NP") && matches_label("NP-SBJ-1", "NP-SBJ"));
/// assert!(!matches_label("NP", "NP-SBJ") && !matches_label("NNP", "NN"));
/// ```
pub fn matches_label(label: &str, query: &str) -> bool {
    category(label) == category(query)
        && split_suffixes(query).all(|expected| split_suffixes(label).any(|tag| tag == expected))
}

/// A label or trace without the coindexation at its end, such as `-1` and `=2`.
pub(super) fn strip_indices(mut label: &str) -> &str {
    while let Some((rest, index)) = label.rsplit_once(['-', '='])
        && !rest.is_empty()
        && !index.is_empty()
        && index.bytes().all(|byte| byte.is_ascii_digit())
    {
        label = rest;
    }
    label
}
