//! The metrics of the CoNLL 2018 shared task on Universal Dependencies.

mod alignment;
mod corpus;

use std::ops::Range;

use self::alignment::align_words;
use self::corpus::{Corpus, Word};
use super::Counts;
use crate::Result;
use crate::tree::ConlluSentence;

/// The relations of content words.
const CONTENT_RELATIONS: &str = "nsubj obj iobj csubj ccomp xcomp obl vocative expl dislocated \
    advcl advmod discourse nmod appos nummod acl amod conj fixed flat compound list parataxis \
    orphan goeswith reparandum root dep";

/// The morphological features that are scored.
const UNIVERSAL_FEATURES: &str = "PronType NumType Poss Reflex Foreign Abbr Gender Animacy Number \
    Case Definite Degree VerbForm Mood Tense Aspect Voice Evident Polarity Person Polite";

/// The counts behind each metric. Relations are compared without their subtypes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DependencyScores {
    /// Surface tokens that cover the same text.
    pub tokens: Counts,
    /// Sentences that cover the same text.
    pub sentences: Counts,
    /// Words that are aligned. Every later metric counts only these as matches.
    pub words: Counts,
    /// Words with the gold UPOS.
    pub upos: Counts,
    /// Words with the gold XPOS.
    pub xpos: Counts,
    /// Words with the gold universal features.
    pub features: Counts,
    /// Words with the gold UPOS, XPOS and universal features.
    pub all_tags: Counts,
    /// Words with the gold lemma, or whose gold lemma is `_`.
    pub lemmas: Counts,
    /// Words with the gold head: the unlabelled attachment score.
    pub uas: Counts,
    /// Words with the gold head and relation: the labelled attachment score.
    pub las: Counts,
    /// As [`Self::las`], for content words only.
    pub clas: Counts,
    /// As [`Self::clas`], with the UPOS and features of the word and of its function words.
    pub mlas: Counts,
    /// As [`Self::clas`], with the lemma.
    pub blex: Counts,
}

impl DependencyScores {
    /// Each metric under the shared task's name for it.
    pub fn list_metrics(&self) -> [(&'static str, Counts); 13] {
        [
            ("Tokens", self.tokens),
            ("Sentences", self.sentences),
            ("Words", self.words),
            ("UPOS", self.upos),
            ("XPOS", self.xpos),
            ("UFeats", self.features),
            ("AllTags", self.all_tags),
            ("Lemmas", self.lemmas),
            ("UAS", self.uas),
            ("LAS", self.las),
            ("CLAS", self.clas),
            ("MLAS", self.mlas),
            ("BLEX", self.blex),
        ]
    }
}

/// Scores test sentences against gold ones. Each side comes with the name that messages give it.
///
/// The sides may differ in tokens and sentence boundaries. It fails if their texts differ in more
/// than spaces, or if a sentence's heads do not form a tree.
pub fn score_dependencies(
    (gold, gold_name): (&[ConlluSentence], &str),
    (test, test_name): (&[ConlluSentence], &str),
) -> Result<DependencyScores> {
    let (gold, test) = (Corpus::new(gold, gold_name)?, Corpus::new(test, test_name)?);
    gold.require_same_text(&test)?;
    let gold_indices = align_words(&gold.words, &test.words)?;
    let create_counts = |is_counted: fn(&Word) -> bool| {
        let count = |words: &[Word]| words.iter().filter(|word| is_counted(word)).count() as u64;
        Counts { gold: count(&gold.words), test: count(&test.words), matched: 0 }
    };
    let (all, content) = (create_counts(|_| true), create_counts(is_content_word));
    let mut scores = DependencyScores {
        tokens: count_equal_spans(&gold.token_spans, &test.token_spans),
        sentences: count_equal_spans(&gold.sentence_spans, &test.sentence_spans),
        words: all,
        upos: all,
        xpos: all,
        features: all,
        all_tags: all,
        lemmas: all,
        uas: all,
        las: all,
        clas: content,
        mlas: content,
        blex: content,
    };
    let is_same_function_word = |(&gold_index, &test_index): (&usize, &usize)| {
        let (expected, actual) = (&gold.words[gold_index], &test.words[test_index]);
        gold_indices[test_index] == Some(gold_index)
            && expected.row.universal_relation() == actual.row.universal_relation()
            && expected.row.upos == actual.row.upos
            && list_features(expected) == list_features(actual)
    };
    for (actual, gold_index) in test.words.iter().zip(&gold_indices) {
        let Some(expected) = gold_index.map(|index| &gold.words[index]) else { continue };
        let has_upos = expected.row.upos == actual.row.upos;
        let has_xpos = expected.row.xpos == actual.row.xpos;
        let has_features = list_features(expected) == list_features(actual);
        let has_lemma = expected.row.lemma == "_" || expected.row.lemma == actual.row.lemma;
        let has_head = expected.head.map(Some) == actual.head.map(|head| gold_indices[head]);
        let has_arc =
            has_head && expected.row.universal_relation() == actual.row.universal_relation();
        let has_content_arc = has_arc && is_content_word(expected);
        let dependents = [&expected.functional_dependents, &actual.functional_dependents];
        let has_function_words = dependents[0].len() == dependents[1].len()
            && std::iter::zip(dependents[0], dependents[1]).all(is_same_function_word);
        for (counts, is_match) in [
            (&mut scores.words, true),
            (&mut scores.upos, has_upos),
            (&mut scores.xpos, has_xpos),
            (&mut scores.features, has_features),
            (&mut scores.all_tags, has_upos && has_xpos && has_features),
            (&mut scores.lemmas, has_lemma),
            (&mut scores.uas, has_head),
            (&mut scores.las, has_arc),
            (&mut scores.clas, has_content_arc),
            (&mut scores.mlas, has_content_arc && has_upos && has_features && has_function_words),
            (&mut scores.blex, has_content_arc && has_lemma),
        ] {
            counts.matched += u64::from(is_match);
        }
    }
    Ok(scores)
}

fn is_listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|entry| entry == name)
}

fn is_content_word(word: &Word) -> bool {
    is_listed(CONTENT_RELATIONS, word.row.universal_relation())
}

/// The word's universal features, sorted.
fn list_features<'a>(word: &Word<'a>) -> Vec<&'a str> {
    let is_universal = |feature: &&str| {
        is_listed(UNIVERSAL_FEATURES, feature.split_once('=').map_or(feature, |(name, _)| name))
    };
    let mut features: Vec<_> = word.row.feats.split('|').filter(is_universal).collect();
    features.sort_unstable();
    features
}

/// Compares two sorted lists of disjoint spans.
fn count_equal_spans(gold: &[Range<usize>], test: &[Range<usize>]) -> Counts {
    let is_gold = |span: &&Range<usize>| {
        gold.get(gold.partition_point(|other| other.start < span.start)) == Some(span)
    };
    let matched = test.iter().filter(is_gold).count() as u64;
    Counts { gold: gold.len() as u64, test: test.len() as u64, matched }
}
