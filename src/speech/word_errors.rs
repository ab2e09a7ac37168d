//! The word error rate of transcripts.

use std::collections::{BTreeMap, HashMap};

use super::Transcript;
use super::corpus::normalize_spelling;
use crate::memory::{Grow, try_collect};
use crate::{Error, Result};

/// The result of [`WordCorpus::count_errors`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WordErrors {
    /// The number of gold words.
    pub gold_count: usize,
    /// The minimum number of substitutions, deletions and insertions.
    pub error_count: usize,
}

impl WordErrors {
    /// The errors as a percentage of the gold words, which may exceed 100.
    pub fn rate(&self) -> f64 {
        100.0 * self.error_count as f64 / self.gold_count.max(1) as f64
    }
}

/// The words of each recording and channel. Only their letters and digits count, in any case, and
/// a hyphen separates two words.
#[derive(Clone, Debug, Default)]
pub struct WordCorpus {
    channels: BTreeMap<(String, String), Vec<String>>,
}

/// Returns the Levenshtein distance of two sequences of IDs below `id_count`, with Myers's bit-parallel
/// algorithm. Each bit is the difference between two vertically adjacent cells.
fn compute_edit_distance(rows: &[usize], columns: &[usize], id_count: usize) -> Result<usize> {
    // For each ID, the rows of the block that have it; for each column, the horizontal difference above the block.
    let (mut matches, mut differences) = (Vec::new(), Vec::new());
    matches.try_fill(id_count, 0_u64)?;
    differences.try_fill(columns.len(), 1_i8)?;
    for block in rows.chunks(u64::BITS as usize) {
        block.iter().enumerate().for_each(|(row, &id)| matches[id] |= 1 << row);
        let (mut vertical_plus, mut vertical_minus, last_row) = (u64::MAX, 0, block.len() - 1);
        for (&id, difference) in columns.iter().zip(&mut differences) {
            let (carry_plus, carry_minus) =
                (u64::from(*difference > 0), u64::from(*difference < 0));
            let (vertical, equal) = (matches[id] | vertical_minus, matches[id] | carry_minus);
            let horizontal =
                ((equal & vertical_plus).wrapping_add(vertical_plus) ^ vertical_plus) | equal;
            let (plus, minus) =
                (vertical_minus | !(horizontal | vertical_plus), vertical_plus & horizontal);
            *difference = (plus >> last_row & 1) as i8 - (minus >> last_row & 1) as i8;
            let (plus, minus) = (plus << 1 | carry_plus, minus << 1 | carry_minus);
            (vertical_plus, vertical_minus) = (minus | !(vertical | plus), plus & vertical);
        }
        block.iter().for_each(|&id| matches[id] = 0);
    }
    Ok(rows.len().strict_add_signed(differences.into_iter().map(isize::from).sum()))
}

impl WordCorpus {
    /// Collects the words of `transcripts`.
    pub fn from_transcripts(transcripts: &[Transcript]) -> Result<Self> {
        let mut corpus = Self::default();
        for Transcript { recording, channel, words, .. } in transcripts {
            corpus.add_words(recording, channel, words.iter().map(|word| word.text.as_str()))?;
        }
        Ok(corpus)
    }

    /// Appends `words` to a channel.
    pub fn add_words<'a>(
        &mut self,
        recording: &str,
        channel: &str,
        words: impl IntoIterator<Item = &'a str>,
    ) -> Result<()> {
        let spellings = self.channels.entry((recording.into(), channel.into())).or_default();
        let parts = words.into_iter().flat_map(|word| word.split('-')).map(normalize_spelling);
        parts.filter(|part| !part.is_empty()).try_for_each(|part| spellings.try_push(part))
    }

    /// Compares `test` with these gold words. The words of a channel that `test` lacks are deletions.
    /// A channel that only `test` has is an error.
    pub fn count_errors(&self, test: &Self) -> Result<WordErrors> {
        if let Some((recording, channel)) =
            test.channels.keys().find(|key| !self.channels.contains_key(key))
        {
            return Err(Error::input(format!(
                "the gold words have no recording {recording:?} with channel {channel:?}"
            )));
        }
        let mut errors = WordErrors::default();
        for (key, gold_words) in &self.channels {
            let (test_words, mut ids) =
                (test.channels.get(key).map_or(&[][..], Vec::as_slice), HashMap::new());
            ids.try_reserve(gold_words.len() + test_words.len())?;
            let [rows, columns] = [gold_words, test_words].map(|words| {
                try_collect(words.iter().map(|word| {
                    let next_id = ids.len();
                    Ok(*ids.entry(word).or_insert(next_id))
                }))
            });
            errors.error_count += compute_edit_distance(&rows?, &columns?, ids.len())?;
            errors.gold_count += gold_words.len();
        }
        Ok(errors)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    fn compute_reference_distance(rows: &[usize], columns: &[usize]) -> usize {
        let mut previous = Vec::from_iter(0..=columns.len());
        for row in rows {
            let mut current = vec![previous[0] + 1];
            for (index, column) in columns.iter().enumerate() {
                let substitution = previous[index] + usize::from(row != column);
                current.push(substitution.min(previous[index + 1] + 1).min(current[index] + 1));
            }
            previous = current;
        }
        previous[columns.len()]
    }

    #[test]
    fn the_bit_parallel_distance_equals_the_dynamic_program() {
        let (mut random, lengths) = (Random::new(1), [0, 1, 5, 63, 64, 65, 200]);
        for (row_count, column_count) in lengths.into_iter().flat_map(|a| lengths.map(|b| (a, b))) {
            for id_count in [1, 3, 30] {
                let [rows, columns] = [row_count, column_count]
                    .map(|count| Vec::from_iter((0..count).map(|_| random.below(id_count))));
                assert_eq!(
                    compute_edit_distance(&rows, &columns, id_count).unwrap(),
                    compute_reference_distance(&rows, &columns)
                );
            }
        }
    }
}
