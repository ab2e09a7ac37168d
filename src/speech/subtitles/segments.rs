//! The units of line breaking, and the cost of a break after each.

use std::ops::Range;

use super::CueLimits;
use super::function_words::compute_function_word_costs;
use super::speaker_markers::{MAX_LABEL_WORDS, starts_with_dash};
use super::timing::{Milliseconds, TimingRules, convert_to_milliseconds, get_speech_times};
use crate::Result;
use crate::memory::Grow;
use crate::speech::language::compute_text_break_cost;
use crate::speech::script::{self, count_columns};
use crate::speech::words::{self, MAX_WORD_COLUMNS};
use crate::speech::{Speech, Word};

/// The cost of a break that the Unicode line breaking algorithm prohibits.
const PROHIBITED_BREAK_COST: f32 = 200.0;
/// The seconds of silence that end a cue, and of a pause that does if another channel speaks in it.
const MAX_SILENCE: f64 = 1.5;
const MAX_INTERRUPTED_PAUSE: f64 = 0.3;
/// An input cue with fewer characters per second than this is a title, and not continuous speech.
const MIN_SPEECH_RATE: f64 = 5.0;

/// What separates a segment from its predecessor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Boundary {
    None,
    /// A sentence and a cue of the input file end, so the speaker may have changed.
    InputCue,
    /// The speaker changes.
    Turn,
    /// The speaker changes within a cue of the input file.
    TurnInInputCue,
    /// A long silence, or another channel's speech. No cue spans it.
    Silence,
}

/// A word, or a part of a long word of a script without spaces. No line ends within it.
pub(super) struct Segment {
    pub word: usize,
    /// Its range in the word's text.
    pub bytes: Range<usize>,
    pub columns: usize,
    pub times: Range<Milliseconds>,
    pub follows_space: bool,
    pub boundary: Boundary,
    /// Whether it starts a turn whose text has a dash or a speaker's label.
    pub has_speaker_marker: bool,
    /// The cost of a break after it.
    pub break_cost: f32,
    pub ends_sentence: bool,
}

/// Returns the boundary before the word `index`, which is not 0.
fn find_boundary(speech: &Speech, index: usize, word_starts: &[f64]) -> Boundary {
    let (previous, word) = (&speech.words[index - 1], &speech.words[index]);
    let pause = word.start - previous.end;
    let is_interrupted = || {
        let next = word_starts.partition_point(|&start| start <= previous.end);
        word_starts.get(next).is_some_and(|&start| start < word.start)
    };
    let starts_cue = speech.cue_starts.binary_search(&index).is_ok();
    // Descriptions of sounds and lyrics have no terminator.
    let is_description = || {
        previous.text.ends_with([']', ')', '♪', '♫']) || word.text.starts_with(['[', '(', '♪', '♫'])
    };
    if pause >= MAX_SILENCE || pause >= MAX_INTERRUPTED_PAUSE && is_interrupted() {
        Boundary::Silence
    } else if speech.starts_turn(index) {
        let is_in_cue = !starts_cue && !speech.cue_starts.is_empty();
        if is_in_cue { Boundary::TurnInInputCue } else { Boundary::Turn }
    } else if starts_cue && (speech.break_costs[index - 1] == 0.0 || is_description()) {
        Boundary::InputCue
    } else {
        Boundary::None
    }
}

fn has_speaker_marker(words: &[Word]) -> bool {
    starts_with_dash(words[0].text.trim_start())
        || words.iter().take(MAX_LABEL_WORDS).any(|word| word.text.ends_with(':'))
}

/// Returns the cost that the characters on both sides add to a break between `left` and `right`.
fn compute_character_cost(left: &str, right: &str, is_spaced: bool) -> f32 {
    match is_spaced {
        true if script::allows_break_at_space(left, right) => 0.0,
        false if script::allows_break(left, right) => script::compute_break_cost(left, right),
        _ => PROHIBITED_BREAK_COST,
    }
}

/// Shortens each input cue that has little text and exceeds the maximum duration, so that it is
/// not split into cues of single words.
fn shorten_titles(speech: &Speech, limits: CueLimits, segments: &mut [Segment]) {
    let max_duration = TimingRules::new(limits).max_duration;
    let is_same_cue = |left: &Segment, right: &Segment| {
        left.word == right.word || speech.cue_starts.binary_search(&right.word).is_err()
    };
    for cue in segments.chunk_by_mut(is_same_cue).filter(|_| !speech.cue_starts.is_empty()) {
        let Range { start, end } = get_speech_times(cue);
        let columns: usize = cue.iter().map(|segment| segment.columns + 1).sum();
        let is_continuous = cue.is_sorted_by(|left, right| left.times.end == right.times.start);
        let is_slow = (columns as f64) < MIN_SPEECH_RATE * (end - start) as f64 / 1e3;
        if end - start > max_duration && is_slow && is_continuous {
            let factor = max_duration as f64 / (end - start) as f64;
            let scale = |time| start + ((time - start) as f64 * factor).round() as Milliseconds;
            for segment in cue {
                segment.times = scale(segment.times.start)..scale(segment.times.end);
            }
        }
    }
}

/// Returns the segments of `speech`: one for each word, unless `splits_words`. `word_starts` has the
/// sorted start times of the words of all channels, or is empty if there is one channel.
pub(super) fn create_segments(
    speech: &Speech,
    limits: CueLimits,
    splits_words: bool,
    word_starts: &[f64],
) -> Result<Vec<Segment>> {
    let function_word_costs = compute_function_word_costs(speech)?;
    let max_columns = limits.width.min(MAX_WORD_COLUMNS);
    let (mut segments, mut parts) = (Vec::<Segment>::new(), Vec::new());
    segments.try_reserve_total(speech.words.len())?;
    let mut previous_text = "";
    for (index, word) in speech.words.iter().enumerate() {
        let text = word.text.trim();
        parts.clear();
        if splits_words && text.contains(script::is_unspaced) && count_columns(text) > max_columns {
            words::split_text(text, max_columns).try_for_each(|part| parts.try_push(part))?;
        } else {
            parts.try_push((false, text))?;
        }
        let total_columns = parts.iter().map(|part| count_columns(part.1)).sum();
        let get_time = |columns| {
            convert_to_milliseconds(words::interpolate(
                word.start,
                word.end,
                columns,
                total_columns,
            ))
        };
        let mut done_columns = 0;
        for (part_index, &(follows_space, part)) in parts.iter().enumerate() {
            let (is_first, is_last) = (part_index == 0, part_index + 1 == parts.len());
            let follows_space = match is_first {
                true => !script::is_unspaced_boundary(previous_text, &word.text),
                false => follows_space,
            };
            if let Some(previous) = segments.last_mut() {
                if !is_first {
                    previous.break_cost =
                        compute_text_break_cost(previous_text, follows_space, 0.0);
                }
                previous.break_cost += compute_character_cost(previous_text, part, follows_space);
            }
            let (offset, columns) = (words::get_offset(&word.text, part), count_columns(part));
            segments.try_push(Segment {
                word: index,
                bytes: offset..offset + part.len(),
                columns,
                times: get_time(done_columns)..get_time(done_columns + columns),
                follows_space,
                boundary: match is_first && index > 0 {
                    true => find_boundary(speech, index, word_starts),
                    false => Boundary::None,
                },
                has_speaker_marker: is_first
                    && speech.starts_turn(index)
                    && has_speaker_marker(&speech.words[index..]),
                break_cost: speech.break_costs[index] + function_word_costs[index],
                ends_sentence: is_last && speech.break_costs[index] == 0.0,
            })?;
            (previous_text, done_columns) = (part, done_columns + columns);
        }
    }
    // The parts of a word that overlaps the next word must not start after it.
    let mut next_start = Milliseconds::MAX;
    for segment in segments.iter_mut().rev() {
        next_start = next_start.min(segment.times.start);
        segment.times.start = next_start;
    }
    shorten_titles(speech, limits, &mut segments);
    Ok(segments)
}
