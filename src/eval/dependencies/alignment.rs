//! Aligning the words of two tokenizations of one text.

use std::ops::Range;

use super::corpus::{Word, is_space_separator};
use crate::memory::{Grow, try_collect};
use crate::{Error, Result};

/// The maximum number of words on each side of one region of overlapping multiword tokens.
const MAX_REGION_WORDS: usize = 1000;

/// Returns the index of each test word's gold word, if it has one.
///
/// Outside multiword tokens, words are aligned if they cover the same text. In each smallest
/// region that contains whole multiword tokens, the longest common subsequence of forms is aligned.
pub(super) fn align_words(gold: &[Word], test: &[Word]) -> Result<Vec<Option<usize>>> {
    let mut gold_indices = Vec::new();
    gold_indices.try_fill(test.len(), None)?;
    let (mut gold_index, mut test_index) = (0, 0);
    while let (Some(gold_word), Some(test_word)) = (gold.get(gold_index), test.get(test_index)) {
        if gold_word.is_in_multiword_token || test_word.is_in_multiword_token {
            let (gold_range, test_range) = find_region(gold, test, gold_index, test_index);
            (gold_index, test_index) = (gold_range.end, test_range.end);
            let (gold_start, test_start) = (gold_range.start, test_range.start);
            align_forms(&gold[gold_range], &test[test_range], |gold_offset, test_offset| {
                gold_indices[test_start + test_offset] = Some(gold_start + gold_offset);
            })?;
        } else if gold_word.span == test_word.span {
            gold_indices[test_index] = Some(gold_index);
            (gold_index, test_index) = (gold_index + 1, test_index + 1);
        } else if gold_word.span.start <= test_word.span.start {
            gold_index += 1;
        } else {
            test_index += 1;
        }
    }
    Ok(gold_indices)
}

/// The gold and test words of the region that starts at these indices, of which at least one is
/// in a multiword token.
fn find_region(
    gold: &[Word],
    test: &[Word],
    gold_index: usize,
    test_index: usize,
) -> (Range<usize>, Range<usize>) {
    let (gold_word, test_word) = (&gold[gold_index], &test[test_index]);
    let first_span = &if gold_word.is_in_multiword_token { gold_word } else { test_word }.span;
    let create_range = |index: usize, word: &Word| {
        let start =
            index + usize::from(!word.is_in_multiword_token && word.span.start < first_span.start);
        start..start
    };
    let mut gold_range = create_range(gold_index, gold_word);
    let mut test_range = create_range(test_index, test_word);
    let mut text_end = first_span.end;
    loop {
        let (next_gold, next_test) = (gold.get(gold_range.end), test.get(test_range.end));
        let is_inside = |word: &Word| match word.is_in_multiword_token {
            true => word.span.start < text_end,
            false => word.span.end <= text_end,
        };
        if !next_gold.is_some_and(is_inside) && !next_test.is_some_and(is_inside) {
            return (gold_range, test_range);
        }
        let get_start = |word: Option<&Word>| word.map_or(usize::MAX, |word| word.span.start);
        let (word, range) = match get_start(next_gold) <= get_start(next_test) {
            true => (&gold[gold_range.end], &mut gold_range),
            false => (&test[test_range.end], &mut test_range),
        };
        if word.is_in_multiword_token {
            text_end = text_end.max(word.span.end);
        }
        range.end += 1;
    }
}

/// Calls `add_pair` with the indices of a longest common subsequence of the forms, ignoring case.
fn align_forms(gold: &[Word], test: &[Word], mut add_pair: impl FnMut(usize, usize)) -> Result<()> {
    let word_count = gold.len().max(test.len());
    if word_count > MAX_REGION_WORDS {
        return Err(Error::limit(format!(
            "overlapping multiword tokens must cover at most {MAX_REGION_WORDS} words, got \
             {word_count}"
        )));
    }
    let collect_forms = |words: &[Word]| {
        try_collect(words.iter().map(|word| {
            let mut form = word.row.form.to_lowercase();
            form.retain(|c| word.is_in_multiword_token || !is_space_separator(c));
            Ok(form)
        }))
    };
    let (gold, test) = (collect_forms(gold)?, collect_forms(test)?);
    // The length of the longest common subsequence of each pair of suffixes.
    let (mut lengths, stride) = (Vec::new(), test.len() + 1);
    lengths.try_fill((gold.len() + 1) * stride, 0u16)?;
    for row in (0..gold.len()).rev() {
        for column in (0..test.len()).rev() {
            let cell = row * stride + column;
            lengths[cell] = match gold[row] == test[column] {
                true => lengths[cell + stride + 1] + 1,
                false => lengths[cell + stride].max(lengths[cell + 1]),
            };
        }
    }
    let (mut row, mut column) = (0, 0);
    while row < gold.len() && column < test.len() {
        let cell = row * stride + column;
        if gold[row] == test[column] {
            add_pair(row, column);
            (row, column) = (row + 1, column + 1);
        } else if lengths[cell] == lengths[cell + stride] {
            row += 1;
        } else {
            column += 1;
        }
    }
    Ok(())
}
