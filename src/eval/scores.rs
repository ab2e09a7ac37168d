//! Totals over sentences, and the percentages that follow from them.

use std::collections::{BTreeMap, BTreeSet};

/// Numbers of brackets, or of the items of a dependency metric.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Brackets in the gold trees.
    pub gold: u64,
    /// Brackets in the test trees.
    pub test: u64,
    /// Brackets in both.
    pub matched: u64,
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.gold += other.gold;
        self.test += other.test;
        self.matched += other.matched;
    }
}

impl Counts {
    /// Compares distinct test spans with the gold ones.
    pub(crate) fn of_sets<T: Ord>(
        gold: &BTreeSet<T>,
        test: impl Iterator<Item = T> + Clone,
    ) -> Self {
        let matched = test.clone().filter(|span| gold.contains(span)).count() as u64;
        Self { gold: gold.len() as u64, test: test.count() as u64, matched }
    }

    /// The percentage of test brackets that are correct.
    pub fn precision(&self) -> f64 {
        to_percent(self.matched, self.test)
    }

    /// The percentage of gold brackets that were found.
    pub fn recall(&self) -> f64 {
        to_percent(self.matched, self.gold)
    }

    /// The harmonic mean of precision and recall.
    pub fn f1(&self) -> f64 {
        to_percent(2 * self.matched, self.gold + self.test)
    }
}

/// Totals over the sentences scored. A percentage with a zero denominator is 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Scores {
    /// Sentences scored, failed parses among them.
    pub sentences: u64,
    /// Sentences without a test tree.
    pub failed: u64,
    /// Sentences whose brackets are all and only the gold ones.
    pub exact: u64,
    /// Test brackets that cross a gold one.
    pub crossing: u64,
    /// Sentences with a test tree that has no crossing bracket.
    pub uncrossed: u64,
    /// Words other than punctuation.
    pub words: u64,
    /// Those of the words that have the gold tag.
    pub correct_tags: u64,
    /// Brackets of all labels.
    pub brackets: Counts,
    /// Brackets by label.
    pub labels: BTreeMap<String, Counts>,
}

impl Scores {
    /// Labelled precision, in per cent.
    pub fn precision(&self) -> f64 {
        self.brackets.precision()
    }

    /// Labelled recall, in per cent.
    pub fn recall(&self) -> f64 {
        self.brackets.recall()
    }

    /// Labelled F1, in per cent.
    pub fn f1(&self) -> f64 {
        self.brackets.f1()
    }

    /// The percentage of sentences whose brackets are all and only the gold ones.
    pub fn exact_match(&self) -> f64 {
        to_percent(self.exact, self.sentences)
    }

    /// The mean number of crossing brackets in a test tree.
    pub fn average_crossing(&self) -> f64 {
        self.crossing as f64 / (self.sentences - self.failed).max(1) as f64
    }

    /// The percentage of sentences with a test tree that has no crossing bracket.
    pub fn no_crossing(&self) -> f64 {
        to_percent(self.uncrossed, self.sentences)
    }

    /// The percentage of words, other than punctuation, that have the gold tag.
    pub fn tagging_accuracy(&self) -> f64 {
        to_percent(self.correct_tags, self.words)
    }
}

fn to_percent(numerator: u64, denominator: u64) -> f64 {
    100.0 * numerator as f64 / denominator.max(1) as f64
}
