//! Timed words, and the trees over them.

use std::ops::Range;

use crate::memory::{try_collect, try_join};
use crate::tree::{Node, Tree};
use crate::{Error, Result, Status};

/// A word from a speech recognizer or an aligner. Times are in seconds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Word {
    /// Its text, with any attached punctuation. Subtitles join words of a script without spaces,
    /// such as Japanese, directly, unless the text starts with white space.
    pub text: String,
    /// Its start time.
    pub start: f64,
    /// Its end time.
    pub end: f64,
}

impl Word {
    /// The maximum time, which is over 30 years.
    pub const MAX_TIME: f64 = 1e9;

    /// Fails unless `start` and `end` are in range and in order.
    pub(super) fn check_times(start: f64, end: f64) -> Result<()> {
        for (name, time, min) in [("start", start, 0.0), ("end", end, start)] {
            if !(min..=Self::MAX_TIME).contains(&time) {
                return Err(Error::input(format!(
                    "{name} must be between {min} and {:e} seconds, got {time}",
                    Self::MAX_TIME
                )));
            }
        }
        Ok(())
    }

    /// Fails at the first word that has no text or valid times, or starts before its predecessor.
    pub(crate) fn check_all(words: &[Self]) -> Result<()> {
        let mut previous_start = 0.0;
        for (index, Self { text, start, end }) in words.iter().enumerate() {
            let outcome = match Self::check_times(*start, *end) {
                Ok(()) if text.trim().is_empty() => Err(Error::input("text must not be blank")),
                Ok(()) if *start < previous_start => Err(Error::input(format!(
                    "start must be at least the previous word's, {previous_start}, got {start}"
                ))),
                outcome => outcome,
            };
            outcome.map_err(|error| error.at(format_args!("word {index}")))?;
            previous_start = *start;
        }
        Ok(())
    }
}

/// The start of one speaker's consecutive words.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SpeakerTurn {
    /// The index of the turn's first word.
    pub first_word: usize,
    /// The speaker's name, if the file gives one.
    pub speaker: Option<String>,
}

/// The typeface of subtitle text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Style {
    /// `<i>`.
    pub italic: bool,
    /// `<b>`.
    pub bold: bool,
    /// `<u>`.
    pub underline: bool,
}

impl Style {
    pub(super) fn intersect(self, other: Self) -> Self {
        Self {
            italic: self.italic && other.italic,
            bold: self.bold && other.bold,
            underline: self.underline && other.underline,
        }
    }
}

/// A styled part of a transcript's word or of a cue's line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StyleSpan {
    /// The index of the word or of the line.
    pub index: usize,
    /// The range in its text.
    pub bytes: Range<usize>,
    /// The style.
    pub style: Style,
}

/// The words of one channel of one recording, in order of their starts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Transcript {
    /// The name in a CTM file, or else the file's name without its directory and extension.
    pub recording: String,
    /// The channel in a CTM file, the speaker of a TextGrid's tier, or else `1`.
    pub channel: String,
    /// The words.
    pub words: Vec<Word>,
    /// The speaker turns, in order. Empty if the file has no diarization.
    pub turns: Vec<SpeakerTurn>,
    /// The styled parts of the words, in order and without overlap.
    pub styles: Vec<StyleSpan>,
    /// In a subtitle file, the index of each cue's first word. Where a sentence starts there too,
    /// the speaker may have changed, so new subtitles keep that break.
    pub cue_starts: Vec<usize>,
}

/// Fails unless the `indices` of the list `name` increase and are below `word_count`.
fn check_word_indices(
    (name, field): (&str, &str),
    indices: impl Iterator<Item = usize>,
    word_count: usize,
) -> Result<()> {
    let mut min = 0;
    for (position, index) in indices.enumerate() {
        if !(min..word_count).contains(&index) {
            return Err(Error::input(format!(
                "{name} {position}: {field} must be at least {min} and below {word_count}, got {index}"
            )));
        }
        min = index + 1;
    }
    Ok(())
}

impl Transcript {
    /// Fails unless the turns, styles and cue starts are in order and refer to the words.
    fn check_annotations(&self) -> Result<()> {
        let Self { words, turns, styles, cue_starts, .. } = self;
        let turn_starts = turns.iter().map(|turn| turn.first_word);
        check_word_indices(("turn", "first_word"), turn_starts, words.len())?;
        check_word_indices(("cue", "the first word"), cue_starts.iter().copied(), words.len())?;
        let mut previous_end = (0, 0);
        for (position, StyleSpan { index, bytes, .. }) in styles.iter().enumerate() {
            let text = words.get(*index).and_then(|word| word.text.get(bytes.clone()));
            if text.is_none() || (*index, bytes.start) < previous_end {
                return Err(Error::input(format!(
                    "style {position}: the span must be whole characters of a word and follow the \
                     previous span, got bytes {bytes:?} of word {index}"
                )));
            }
            previous_end = (*index, bytes.end);
        }
        Ok(())
    }
}

/// One sentence's tree, and the words and times of its tokens.
#[derive(Clone, Debug)]
pub struct TimedTree {
    pub(super) tree: Tree,
    pub(super) status: Status,
    /// Each token's word index and times.
    pub(super) tokens: Vec<(usize, Range<f64>)>,
    pub(super) speaker: Option<String>,
    pub(super) is_other_language: bool,
}

impl TimedTree {
    /// The tree. Its text is the sentence's words joined by single spaces.
    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// The name of the sentence's speaker, if the transcript gives one.
    pub fn speaker(&self) -> Option<&str> {
        self.speaker.as_deref()
    }

    /// Whether the tree is a full parse or a fallback.
    pub fn status(&self) -> Status {
        self.status
    }

    /// Whether the sentence was not parsed because it is not English. Its tree has the tag `X` for
    /// each word, and its status is [`Status::UnknownWord`].
    pub fn is_other_language(&self) -> bool {
        self.is_other_language
    }

    /// The indices of the words that contain a node's tokens. Tokens of one word, such as `do` and `n't`, each have
    /// the whole word.
    ///
    /// # Panics
    /// If the node is not of this tree.
    pub fn words(&self, node: &Node) -> Range<usize> {
        self.tokens[node.token_start as usize].0..self.tokens[node.token_end as usize - 1].0 + 1
    }

    /// From the start of a node's first word to the end of its last.
    ///
    /// # Panics
    /// If the node is not of this tree.
    pub fn times(&self, node: &Node) -> Range<f64> {
        self.tokens[node.token_start as usize].1.start
            ..self.tokens[node.token_end as usize - 1].1.end
    }

    /// The indices of all its words.
    pub fn all_words(&self) -> Range<usize> {
        self.words(&self.tree.nodes()[0])
    }
}

/// The parsed words of one channel. Each word is in exactly one sentence.
#[derive(Clone, Debug, Default)]
pub struct Speech {
    pub(super) words: Vec<Word>,
    pub(super) sentences: Vec<TimedTree>,
    pub(super) break_costs: Vec<f32>,
    /// As in [`Transcript`].
    pub(super) turns: Vec<SpeakerTurn>,
    pub(super) styles: Vec<StyleSpan>,
    pub(super) cue_starts: Vec<usize>,
}

impl Speech {
    /// Checks and copies the turns, styles and cue starts of `transcript`.
    pub(super) fn copy_annotations(&mut self, transcript: &Transcript) -> Result<()> {
        transcript.check_annotations()?;
        self.turns = try_collect(transcript.turns.iter().map(|turn| {
            let speaker = turn.speaker.as_deref().map(|name| try_join([name])).transpose()?;
            Ok(SpeakerTurn { speaker, ..*turn })
        }))?;
        self.styles = try_collect(transcript.styles.iter().cloned().map(Ok))?;
        self.cue_starts = try_collect(transcript.cue_starts.iter().copied().map(Ok))?;
        Ok(())
    }

    /// Returns the turn that contains the word `index`.
    pub(super) fn find_turn(&self, index: usize) -> Option<&SpeakerTurn> {
        self.turns[..self.turns.partition_point(|turn| turn.first_word <= index)].last()
    }

    pub(super) fn starts_turn(&self, index: usize) -> bool {
        self.find_turn(index).is_some_and(|turn| turn.first_word == index)
    }

    /// Returns the style of the byte at `offset` of the word `index`.
    pub(super) fn find_style(&self, index: usize, offset: usize) -> Style {
        let position =
            self.styles.partition_point(|span| (span.index, span.bytes.end) <= (index, offset));
        let span = self.styles.get(position);
        span.filter(|span| span.index == index && span.bytes.start <= offset)
            .map_or_default(|span| span.style)
    }

    /// The words that were parsed.
    pub fn words(&self) -> &[Word] {
        &self.words
    }

    /// The sentences, in order.
    pub fn sentences(&self) -> &[TimedTree] {
        &self.sentences
    }

    /// For each word, the cost of a break after it: the expected number of constituents that span
    /// the break, under the posteriors. It is 0 after a sentence, and at least 1 within one. In
    /// [another language](TimedTree::is_other_language), punctuation and pauses lower it.
    pub fn break_costs(&self) -> &[f32] {
        &self.break_costs
    }
}
