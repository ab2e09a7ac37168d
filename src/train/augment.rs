//! Data augmentation: copies of trees without case or punctuation.

use crate::Result;
use crate::dependencies::train::{Target, retain_targets};
use crate::random::Random;
use crate::tree::{NO_NODE, Sentence, Tree, TreeBuilder, is_punctuation_tag};

/// The probability of each kind of copy. A tree gets at most one.
const COPIES: [(Variant, f64); 4] = [
    (Variant::Spoken, 0.15),
    (Variant::Informal { is_lower_case: true, keeps_final_punctuation: true }, 0.02),
    (Variant::Informal { is_lower_case: true, keeps_final_punctuation: false }, 0.02),
    (Variant::Informal { is_lower_case: false, keeps_final_punctuation: false }, 0.03),
];

#[derive(Clone, Copy)]
enum Variant {
    /// As a speech recogniser writes.
    Spoken,
    /// As in chat text and headlines.
    Informal { is_lower_case: bool, keeps_final_punctuation: bool },
}

/// Returns an altered copy of `tree` with the total probability of [`COPIES`].
pub(super) fn sample_copy(tree: &Tree, random: &mut Random) -> Result<Option<Tree>> {
    let mut remainder = random.fraction();
    let chosen = COPIES.into_iter().find(|(_, probability)| {
        remainder -= probability;
        remainder < 0.0
    });
    let create_copy = |(variant, _)| match variant {
        Variant::Spoken => tree.spoken(),
        Variant::Informal { is_lower_case, keeps_final_punctuation } => {
            create_informal_copy(tree, is_lower_case, keeps_final_punctuation)
        }
    };
    chosen.map(create_copy).transpose()
}

/// The dependency targets of `copy`, a spoken or informal copy of `tree`, given those of `tree`.
pub(super) fn project_targets(tree: &Tree, targets: &[Target], copy: &Tree) -> Vec<Target> {
    let mut is_kept = vec![true; tree.sentence().len()];
    // A copy lacks no token, the last punctuation mark, or all of them.
    let preterminals = tree.nodes().iter().rev().filter(|node| node.is_tag());
    let punctuation = preterminals.filter(|node| is_punctuation_tag(tree.label(node)));
    for node in punctuation.take(is_kept.len() - copy.sentence().len()) {
        is_kept[node.token_start as usize] = false;
    }
    retain_targets(targets, &is_kept)
}

fn create_informal_copy(
    tree: &Tree,
    is_lower_case: bool,
    keeps_final_punctuation: bool,
) -> Result<Tree> {
    let ends_in_punctuation = tree.nodes().last().is_some_and(|node| {
        // Removing one bracket or quote of a pair would leave text that nobody writes.
        matches!(tree.label(node), "." | "PU")
    });
    let removed_count = usize::from(ends_in_punctuation && !keeps_final_punctuation);
    let mut sentence = Sentence::default();
    for word in tree.sentence().words().take(tree.sentence().len() - removed_count) {
        sentence.push_word(&if is_lower_case { word.to_lowercase() } else { word.to_owned() })?;
    }
    let mut copy = Tree::default();
    let Some(labels) = tree.labels() else { return Ok(copy) };
    copy.reset(&sentence, labels)?;
    let (mut builder, mut previous) = (TreeBuilder::new(&mut copy), None);
    for node in tree.nodes() {
        let span = node.token_start..node.token_end.min(sentence.len() as u32);
        let is_repeated =
            previous.replace((node.label, span.clone())) == Some((node.label, span.clone()));
        if !span.is_empty() && (!is_repeated || node.first_child == NO_NODE) {
            builder.add_node(node.label, span)?;
        }
    }
    Ok(copy)
}
