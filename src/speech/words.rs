//! Splits timed text into words, for the readers of all formats.

use unicode_width::UnicodeWidthStr;

use super::Word;
use super::script::{allows_break, is_unspaced_boundary};
use crate::Result;
#[cfg(feature = "transcripts")]
use crate::memory::Grow;
use crate::memory::try_join;

/// Unspaced text of more columns than this is taken for several words.
pub(super) const MAX_WORD_COLUMNS: usize = 20;

/// The silence labels of Kaldi, the Montreal Forced Aligner, Sphinx, WebMAUS and Whisper.
#[cfg(feature = "transcripts")]
const SILENCE_LABELS: [&str; 8] =
    ["<eps>", "<sil>", "!sil", "<s>", "</s>", "<p:>", "[blank_audio]", "[silence]"];

/// Whether `text` is a silence label, ignoring case and white space.
#[cfg(feature = "transcripts")]
pub(super) fn is_silence(text: &str) -> bool {
    let characters = text.chars().filter(|c| !c.is_whitespace()).map(|c| c.to_ascii_lowercase());
    SILENCE_LABELS.iter().any(|label| label.chars().eq(characters.clone()))
}

/// Rounds to nanoseconds, so that 0.1 + 0.2 is 0.3.
pub(super) fn round_seconds(seconds: f64) -> f64 {
    (seconds * 1e9).round() / 1e9 + 0.0
}

/// Returns the time at which `done` of `total` equal parts of `start..end` have passed.
pub(super) fn interpolate(start: f64, end: f64, done: usize, total: usize) -> f64 {
    match done {
        0 => start + 0.0,
        _ if done == total => end + 0.0,
        _ => round_seconds(start + (end - start) * done as f64 / total as f64).max(start).min(end),
    }
}

/// Whether `c` is white space other than a no-break space.
pub(super) fn is_breaking_space(c: char) -> bool {
    c.is_whitespace() && !matches!(c, '\u{a0}' | '\u{2007}' | '\u{202f}')
}

/// Returns the byte offset of `part`, which is a slice of `text`.
pub(super) fn get_offset(text: &str, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}

/// Returns the share of a word in the duration of its text.
pub(super) fn get_weight(word: &str) -> usize {
    word.trim_start().chars().count() + 1
}

/// Splits `text` at white space. Some editors write every space as a no-break space, so one is kept
/// only after a digit and at French punctuation.
fn split_at_spaces(text: &str) -> impl Iterator<Item = &str> {
    let separators = text.match_indices(char::is_whitespace).filter(|&(offset, space)| {
        let (left, right) = (&text[..offset], &text[offset + space.len()..]);
        space.starts_with(is_breaking_space)
            || !left.ends_with(|c: char| c.is_ascii_digit() || matches!(c, '«' | '‹'))
                && !right.starts_with(['!', '?', ':', ';', '»', '›'])
    });
    separators.chain([(text.len(), "")]).scan(0, |start, (offset, space)| {
        Some(text[std::mem::replace(start, offset + space.len())..offset].trim())
    })
}

/// Splits `text` at white space, after CJK punctuation, and within unspaced text of more than
/// `max_columns`. Each word comes with whether white space precedes it.
pub(super) fn split_text(text: &str, max_columns: usize) -> impl Iterator<Item = (bool, &str)> {
    let chunks = split_at_spaces(text).enumerate();
    chunks.flat_map(move |(index, chunk)| {
        let is_long = chunk.len() > max_columns && chunk.width() > max_columns;
        let is_boundary = move |&offset: &usize| {
            let (left, right) = chunk.split_at(offset);
            right.is_empty()
                || (is_long || left.ends_with(['。', '！', '？', '、', '，']))
                    && allows_break(left, right)
        };
        let ends = chunk.char_indices().map(|(offset, c)| offset + c.len_utf8());
        ends.filter(is_boundary).scan(0, move |start, end| {
            Some((index > 0 && *start == 0, &chunk[std::mem::replace(start, end)..end]))
        })
    })
}

/// Returns the text of a [`Word`]. It starts with a space if one precedes `word` in a script that
/// would otherwise have none after `previous`.
pub(super) fn create_text(
    word: &str,
    follows_space: bool,
    previous: Option<&Word>,
) -> Result<String> {
    let keeps_space = follows_space
        && previous.is_some_and(|previous| is_unspaced_boundary(&previous.text, word));
    try_join(keeps_space.then_some("").into_iter().chain([word]))
}

/// Appends the words of `text`, which divide `start..end` in proportion to their lengths.
#[cfg(feature = "transcripts")]
pub(super) fn append_words(text: &str, start: f64, end: f64, words: &mut Vec<Word>) -> Result<()> {
    Word::check_times(start, end)?;
    let parts = || split_text(text, MAX_WORD_COLUMNS);
    let (total, mut done) = (parts().map(|(_, word)| get_weight(word)).sum(), 0);
    parts().try_for_each(|(follows_space, word)| {
        let word_start = interpolate(start, end, done, total);
        done += get_weight(word);
        words.try_push(Word {
            text: create_text(word, follows_space, words.last())?,
            start: word_start,
            end: interpolate(start, end, done, total),
        })
    })
}
