//! Detection of text that is not English, and its sentences and break costs without a grammar.

use std::ops::Range;
use std::str::FromStr;

use super::punctuation::{ends_with_terminator, has_written_style};
use super::script::is_unspaced;
use super::{Word, tokens};
use crate::memory::{Grow, try_collect};
use crate::text::{self, MAX_LOWERCASE_BYTES};
use crate::{Error, Grammar, Result};

/// The log odds of English at the start of a transcript, and the cost of a change of language.
const ENGLISH_PRIOR: f32 = 3.0;
const SWITCH_COST: f32 = 6.0;
/// In seconds: the shortest pause at which the language may change, and one that ends a sentence
/// without punctuation.
const MIN_SWITCH_PAUSE: f64 = 0.5;
const SENTENCE_PAUSE: f64 = 1.0;

/// Subtitles with more cues than this for each sentence are taken for unpunctuated.
const MAX_CUES_PER_SENTENCE: usize = 4;

/// The cost of a break between two words, and after punctuation or a long pause.
const WORD_BREAK_COST: f32 = 5.0;
const PHRASE_BREAK_COST: f32 = 1.5;
/// What each second of a pause subtracts from the cost.
const PAUSE_WEIGHT: f32 = 10.0;
/// The additional cost after a word of up to three letters, as most articles and prepositions are.
const SHORT_WORD_COST: f32 = 1.5;

/// Which words a [`Parser`](super::Parser) gives to its grammars. Others get flat trees, and their
/// breaks follow punctuation, pauses and the Unicode line breaking algorithm.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    /// The passages that appear to be English, by their script and vocabulary.
    #[default]
    Auto,
    /// All words.
    English,
    /// No word.
    Other,
}

impl FromStr for Language {
    type Err = Error;

    /// Parses `auto`, or a language tag such as `en`, `de` or `pt-BR`.
    fn from_str(tag: &str) -> Result<Self> {
        let primary = tag.split(['-', '_']).next().unwrap_or_default();
        if tag == "auto" {
            Ok(Self::Auto)
        } else if ["en", "eng"].iter().any(|english| primary.eq_ignore_ascii_case(english)) {
            Ok(Self::English)
        } else if matches!(primary.len(), 2 | 3) && primary.bytes().all(|b| b.is_ascii_alphabetic())
        {
            Ok(Self::Other)
        } else {
            Err(Error::argument(format!(
                "language must be \"auto\" or a language tag such as \"en\" or \"pt-BR\", got {tag:?}"
            )))
        }
    }
}

fn is_latin(c: char) -> bool {
    matches!(c, '\0'..='\u{36f}' | '\u{1e00}'..='\u{1eff}' | '\u{fb00}'..='\u{fb06}')
}

/// Whether `word` is frequent in English and rare in other languages.
fn is_english_stop_word(word: &[u8]) -> bool {
    matches!(
        str::from_utf8(word).unwrap_or_default(),
        "the"
            | "and"
            | "that"
            | "this"
            | "with"
            | "you"
            | "your"
            | "they"
            | "their"
            | "there"
            | "were"
            | "what"
            | "which"
            | "would"
            | "from"
            | "she"
            | "his"
            | "him"
            | "it"
            | "not"
            | "been"
            | "who"
            | "when"
            | "about"
            | "could"
            | "should"
            | "these"
            | "those"
            | "because"
    )
}

/// Returns the log likelihood ratio of `word` in English and in another language.
fn score_word(word: &str, grammar: &Grammar) -> f32 {
    let is_marker = tokens::is_marker(word.trim());
    let word = word.trim_start_matches(|c: char| !c.is_alphanumeric());
    let stem = word.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    let mut buffer = [0; MAX_LOWERCASE_BYTES];
    let lowercase = text::lower(stem, &mut buffer).unwrap_or_default();
    let is_known = |key: &[u8]| grammar.tables().lexicon.keys.find(key).is_some();
    // `didn't` is in the lexicon as `did` and `n't`.
    let is_negation = stem.ends_with(['n', 'N']) && word[stem.len()..].starts_with(['\'', '’']);
    let is_name = stem.starts_with(char::is_uppercase) && stem.contains(char::is_lowercase);
    match stem {
        _ if is_marker || stem.is_empty() || stem.contains(char::is_numeric) => 0.0,
        _ if !stem.chars().all(is_latin) => -3.0,
        _ if is_english_stop_word(lowercase) => 3.0,
        _ if stem.is_ascii()
            && (is_known(lowercase)
                || is_negation && is_known(&lowercase[..lowercase.len().saturating_sub(1)])) =>
        {
            if stem.len() > 3 {
                0.8
            } else {
                0.0
            }
        }
        _ => (if stem.is_ascii() { -1.2 } else { -2.5 }) * if is_name { 0.4 } else { 1.0 },
    }
}

/// Returns the log likelihood ratio of `words`. It is practically infinite for another script.
fn score_passage(words: &[Word], grammar: &Grammar) -> f32 {
    let letters = words.iter().flat_map(|word| word.text.chars()).filter(|c| c.is_alphabetic());
    let latin_majority: i64 = letters.map(|c| if is_latin(c) { 1 } else { -1 }).sum();
    match latin_majority < 0 {
        true => -1e3,
        false => words.iter().map(|word| score_word(&word.text, grammar)).sum(),
    }
}

/// Returns the ranges of `words` that are not English, by the Viterbi algorithm over passages.
/// `grammar` is an English one, and `starts_turn` tells where the speaker changes.
pub(super) fn find_other_languages(
    words: &[Word],
    grammar: &Grammar,
    starts_turn: impl Fn(usize) -> bool,
) -> Result<Vec<Range<usize>>> {
    // Each passage, with the best score of English minus that of another language at its end.
    let (mut passages, mut start, mut log_odds) = (Vec::new(), 0, ENGLISH_PRIOR);
    for end in 1..=words.len() {
        let last = &words[end - 1];
        if words.get(end).is_none_or(|next| next.start - last.end >= MIN_SWITCH_PAUSE)
            || ends_with_terminator(last)
            || starts_turn(end)
        {
            log_odds = log_odds.clamp(-SWITCH_COST, SWITCH_COST)
                + score_passage(&words[start..end], grammar);
            passages.try_push((std::mem::replace(&mut start, end)..end, log_odds))?;
        }
    }
    let (mut ranges, mut is_other) = (Vec::<Range<usize>>::new(), log_odds < 0.0);
    for (passage, log_odds) in passages.into_iter().rev() {
        if log_odds.abs() > SWITCH_COST {
            is_other = log_odds < 0.0;
        }
        match ranges.last_mut() {
            _ if !is_other => {}
            Some(next) if next.start == passage.end => next.start = passage.start,
            _ => ranges.try_push(passage)?,
        }
    }
    ranges.reverse();
    Ok(ranges)
}

/// Returns the ends of the sentences of `words`: at their punctuation, or else at long pauses and
/// at the `cue_starts` of a subtitle file.
pub(super) fn find_sentence_ends(
    words: &[Word],
    mut cue_starts: impl ExactSizeIterator<Item = usize>,
) -> Result<Vec<usize>> {
    let (text, word_offsets) = tokens::join_words(words)?;
    let mut ends = try_collect(
        text::sentences(&text)
            .map(|bytes| Ok(word_offsets.partition_point(|&offset| offset < bytes.end))),
    )?;
    // Chinese and Japanese subtitles have question marks, but often no full stops.
    if ends.len().saturating_sub(1) * MAX_CUES_PER_SENTENCE < cue_starts.len()
        && (cue_starts.len() >= MAX_CUES_PER_SENTENCE
            || !words.last().is_some_and(ends_with_terminator))
    {
        cue_starts.try_for_each(|start| ends.try_push(start))?;
    }
    if !has_written_style(words) {
        let mut pauses =
            (1..words.len()).filter(|&end| words[end].start - words[end - 1].end >= SENTENCE_PAUSE);
        pauses.try_for_each(|end| ends.try_push(end))?;
    }
    ends.try_push(words.len())?;
    ends.sort_unstable();
    ends.dedup();
    ends.retain(|&end| end > 0);
    Ok(ends)
}

/// Returns the cost of a break within a sentence, after the text `left` and `pause` seconds.
pub(super) fn compute_text_break_cost(left: &str, is_spaced: bool, pause: f64) -> f32 {
    let left = left.trim();
    // In scripts without spaces, a space separates phrases.
    if left.ends_with(|c| {
        ",;:.!?…)—–»、，；：。！？」』）،؛".contains(c) || is_spaced && is_unspaced(c)
    }) {
        return PHRASE_BREAK_COST;
    }
    let is_short = left.chars().nth(3).is_none() && left.contains(char::is_lowercase);
    let cost = WORD_BREAK_COST + SHORT_WORD_COST * f32::from(is_short);
    (cost - PAUSE_WEIGHT * pause.max(0.0) as f32).max(PHRASE_BREAK_COST)
}
