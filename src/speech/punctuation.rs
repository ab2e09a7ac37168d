//! Sentence segmentation by punctuation, and detection of the ranges of words that lack it.
//!
//! Whisper sometimes stops writing case and punctuation partway through a recording.

use std::ops::Range;

use super::segmentation::MAX_SENTENCE_WORDS;
use super::{Word, tokens};
use crate::memory::Grow;
use crate::{Result, text};

/// The most consecutive words without any punctuation mark in punctuated text.
const MAX_UNPUNCTUATED_WORDS: usize = 50;
/// In seconds: a pause that nearly always ends a sentence, and the shortest that may.
const LONG_PAUSE: f64 = 1.0;
const SHORT_PAUSE: f64 = 0.25;

const TERMINATORS: &str = ".?!。｡？！।؟۔";
const SEPARATORS: &str = ",、，،";

/// Consecutive words that are one punctuated sentence, or are unpunctuated.
pub(super) struct Passage {
    pub words: Range<usize>,
    pub is_written: bool,
}

/// Whether one of `marks` follows the last letter or digit of `word`.
fn ends_with_mark(word: &Word, marks: &str) -> bool {
    word.text.chars().rev().take_while(|c| !c.is_alphanumeric()).any(|c| marks.contains(c))
}

pub(super) fn ends_with_terminator(word: &Word) -> bool {
    ends_with_mark(word, TERMINATORS)
}

fn has_punctuation(word: &Word) -> bool {
    ends_with_terminator(word) || ends_with_mark(word, SEPARATORS)
}

fn get_initial(word: &Word) -> char {
    word.text.chars().find(|c| c.is_alphanumeric()).unwrap_or(' ')
}

/// Whether `words` have punctuation, and either both cases or a script without case.
pub(super) fn has_written_style(words: &[Word]) -> bool {
    let contains = |class: fn(char) -> bool| words.iter().any(|word| word.text.contains(class));
    let is_caseless = |c: char| c.is_alphabetic() && !c.is_uppercase() && !c.is_lowercase();
    words.iter().any(has_punctuation)
        && (contains(char::is_uppercase) && contains(char::is_lowercase) || contains(is_caseless))
}

/// Whether `words`, which punctuation does not split, are too long for one sentence, or have two
/// of these properties: a lower-case start, no terminator, and a long pause.
fn is_unpunctuated(words: &[Word]) -> bool {
    let indicators = [
        words.first().is_some_and(|word| get_initial(word).is_lowercase()),
        words.last().is_some_and(|word| !ends_with_terminator(word)),
        words.array_windows().any(|[left, right]| right.start - left.end >= LONG_PAUSE),
    ];
    words.len() > 2 * MAX_SENTENCE_WORDS
        || words.split(has_punctuation).any(|run| run.len() > MAX_UNPUNCTUATED_WORDS)
        || indicators.into_iter().filter(|&holds| holds).count() >= 2
}

/// Finds where punctuation resumes at the end of unpunctuated `words`: the index of the last
/// capitalized word after a pause, if a punctuated sentence starts there.
fn find_resumption(words: &[Word]) -> Option<usize> {
    let is_pronoun = |word: &Word| word.text.trim().split(['\'', '’']).next() == Some("I");
    let index = words.array_windows().rposition(|[left, right]| {
        right.start - left.end >= SHORT_PAUSE
            && get_initial(right).is_uppercase()
            && !is_pronoun(right)
    })? + 1;
    (ends_with_terminator(words.last()?) && !is_unpunctuated(&words[index..])).then_some(index)
}

/// Appends the passages of `words[range]`, which the text splitter takes for one sentence.
fn append_passages(words: &[Word], range: Range<usize>, passages: &mut Vec<Passage>) -> Result<()> {
    // The splitter does not end a sentence before a lower-case word, so each terminator is checked
    // again. An inner period marks an abbreviation or an ellipsis, and a later mark, as in `etc.,`
    // and `"Stop!" he said`, a sentence that continues.
    let is_sentence_final = |word: &Word| {
        word.text.trim_end().ends_with(|c| TERMINATORS.contains(c))
            && word.text.matches('.').nth(1).is_none()
    };
    let (first_passage, mut start) = (passages.len(), range.start);
    for chunk in words[range].split_inclusive(is_sentence_final) {
        let end = start + chunk.len();
        let written_start = match is_unpunctuated(chunk) {
            true => find_resumption(chunk).map_or(end, |index| start + index),
            false => start,
        };
        for (words, is_written) in [(start..written_start, false), (written_start..end, true)] {
            match passages[first_passage..].last_mut() {
                _ if words.is_empty() => {}
                Some(last) if is_written && last.is_written => last.words.end = words.end,
                _ => passages.try_push(Passage { words, is_written })?,
            }
        }
        start = end;
    }
    Ok(())
}

/// Splits `words` into punctuated sentences and unpunctuated passages.
pub(super) fn split_passages(words: &[Word]) -> Result<Vec<Passage>> {
    let (text, word_offsets) = tokens::join_words(words)?;
    let ends = text::sentences(&text)
        .map(|bytes| word_offsets.partition_point(|&offset| offset < bytes.end));
    let (mut passages, mut start) = (Vec::new(), 0);
    for end in ends.chain([words.len()]) {
        append_passages(words, start..end, &mut passages)?;
        start = end;
    }
    for passage in &mut passages {
        passage.is_written &= passage.words.len() <= 2 * MAX_SENTENCE_WORDS;
    }
    Ok(passages)
}
