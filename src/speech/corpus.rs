//! The timed trees of many recordings, and their time-aligned F1.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Speech, Transcript, Word};
use crate::eval::{Counts, TimedSpans, score_timed};
use crate::memory::{Grow, try_collect};
use crate::tree::Tree;
use crate::{Error, Result, text};

#[derive(Clone, Debug, Default)]
struct Channel {
    timed_spans: TimedSpans,
    /// The leaves of each sentence.
    sentences: Vec<Range<usize>>,
}

/// Unlabeled spans over timed words, by recording and channel.
#[derive(Clone, Debug, Default)]
pub struct TimedCorpus {
    channels: BTreeMap<(String, String), Channel>,
}

/// The result of [`TimedCorpus::score`].
#[derive(Clone, Copy, Debug, Default)]
pub struct TimedScores {
    /// The counts of the test trees.
    pub test: Counts,
    /// The counts of left-branching trees over the test sentences.
    pub left_branching: Counts,
    /// The counts of right-branching trees over the test sentences.
    pub right_branching: Counts,
}

/// Returns the letters and digits of a token or a word, in lower case.
pub(super) fn normalize_spelling(text: &str) -> String {
    let normalized = text::normal_form(text);
    normalized.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Aligns the next of the numbered `trees` with the words of `transcript`, character by character.
fn align_transcript(
    transcript: &Transcript,
    trees: &mut impl Iterator<Item = (usize, Tree)>,
) -> Result<Channel> {
    let (Transcript { recording, words, .. }, mut channel) = (transcript, Channel::default());
    let (mut spelling, mut word_ends) = (String::new(), Vec::new());
    for word in words {
        let letters = normalize_spelling(&word.text);
        if !letters.is_empty() {
            spelling.try_reserve(letters.len())?;
            spelling.push_str(&letters);
            word_ends.try_push(spelling.len())?;
            channel.timed_spans.leaves.try_push(word.start..word.end)?;
        }
    }
    let find_word = |offset: usize| word_ends.partition_point(|&end| end <= offset);
    let (mut offset, mut token_offsets) = (0, Vec::new());
    while offset < spelling.len() {
        let Some((number, tree)) = trees.next() else {
            return Err(Error::input(format!("no tree is left for recording {recording:?}")));
        };
        token_offsets.try_fill(1, offset)?;
        for token in tree.sentence().words() {
            let letters = normalize_spelling(token);
            if !spelling[offset..].starts_with(&letters) {
                return Err(Error::input(format!(
                    "tree {number} has {token:?}, which is not word {} of {}",
                    find_word(offset) + 1,
                    recording.escape_debug()
                )));
            }
            offset += letters.len();
            token_offsets.try_push(offset)?;
        }
        for (index, node) in tree.nodes().iter().enumerate() {
            let [start, end] =
                [node.token_start, node.token_end].map(|i| token_offsets[i as usize]);
            if start < end {
                let span = find_word(start)..find_word(end - 1) + 1;
                if index == 0 {
                    channel.sentences.try_push(span.clone())?;
                }
                channel.timed_spans.spans.try_push(span)?;
            }
        }
    }
    Ok(channel)
}

impl TimedCorpus {
    /// Aligns `trees` with the words of `transcripts`, both in order. Only letters and digits are
    /// compared, in any case, so clitics and punctuation may be tokenized differently.
    pub fn align(
        transcripts: &[Transcript],
        trees: impl IntoIterator<Item = Tree>,
    ) -> Result<Self> {
        let (mut corpus, mut trees) = (Self::default(), (1..).zip(trees));
        for transcript in transcripts {
            let Transcript { recording, channel, words, .. } = transcript;
            Word::check_all(words).map_err(|error| error.at(recording.escape_debug()))?;
            let aligned = align_transcript(transcript, &mut trees)?;
            if corpus.channels.insert((recording.clone(), channel.clone()), aligned).is_some() {
                return Err(Error::input(format!(
                    "recording {recording:?} with channel {channel:?} has two transcripts"
                )));
            }
        }
        let has_letters = |token: &str| !normalize_spelling(token).is_empty();
        match trees.find(|(_, tree)| tree.sentence().words().any(has_letters)) {
            Some((number, _)) => {
                Err(Error::input(format!("no timed word is left for tree {number}")))
            }
            None => Ok(corpus),
        }
    }

    /// Appends one sentence to a channel. Its spans are ranges of its own leaves.
    pub fn add_sentence(
        &mut self,
        recording: &str,
        channel: &str,
        sentence: &TimedSpans,
    ) -> Result<()> {
        let word_count = sentence.leaves.len();
        let is_invalid = |span: &&Range<usize>| span.is_empty() || span.end > word_count;
        if let Some(span) = sentence.spans.iter().find(is_invalid) {
            return Err(Error::input(format!(
                "a span must be a non-empty range within 0..{word_count}, got {span:?}"
            )));
        }
        let Channel { timed_spans: TimedSpans { leaves, spans }, sentences } =
            self.channels.entry((recording.into(), channel.into())).or_default();
        if !leaves.last().into_iter().chain(&sentence.leaves).map(|leaf| leaf.start).is_sorted() {
            return Err(Error::input("a word starts before the previous word of its recording"));
        }
        let offset = leaves.len();
        sentence.leaves.iter().try_for_each(|leaf| leaves.try_push(leaf.clone()))?;
        for span in &sentence.spans {
            spans.try_push(offset + span.start..offset + span.end)?;
        }
        sentences.try_push(offset..offset + word_count)
    }

    /// Appends the sentences of `speech` to a channel.
    pub fn add_speech(&mut self, recording: &str, channel: &str, speech: &Speech) -> Result<()> {
        speech.sentences().iter().try_for_each(|sentence| {
            let words = sentence.all_words();
            let spans = sentence.tree().nodes().iter().map(|node| sentence.words(node));
            let spans = spans.map(|span| Ok(span.start - words.start..span.end - words.start));
            let leaves = speech.words()[words.clone()].iter().map(|word| Ok(word.start..word.end));
            let spans = TimedSpans { leaves: try_collect(leaves)?, spans: try_collect(spans)? };
            self.add_sentence(recording, channel, &spans)
        })
    }

    /// The number of channels over all recordings.
    pub fn channel_count(&self) -> usize {
        self.channels.len()
    }

    /// Scores `test` against these gold trees; see [`score_timed`] for `strict`. The spans of a
    /// channel that `test` lacks are misses. A channel that only `test` has is an error.
    pub fn score(&self, test: &Self, strict: bool) -> Result<TimedScores> {
        let mut test_keys = test.channels.keys();
        if let Some((recording, channel)) = test_keys.find(|key| !self.channels.contains_key(key)) {
            return Err(Error::input(format!(
                "the gold trees have no recording {recording:?} with channel {channel:?}"
            )));
        }
        let (mut scores, empty) = (TimedScores::default(), Channel::default());
        for (key, gold) in &self.channels {
            let Channel { timed_spans, sentences } = test.channels.get(key).unwrap_or(&empty);
            let score_baseline = |get_span: fn(&Range<usize>, usize) -> Range<usize>| {
                let spans = sentences.iter().flat_map(|sentence| {
                    sentence.clone().map(move |leaf| Ok(get_span(sentence, leaf)))
                });
                let leaves = try_collect(timed_spans.leaves.iter().cloned().map(Ok))?;
                try_collect(spans).map(|spans| {
                    score_timed(&gold.timed_spans, &TimedSpans { leaves, spans }, strict)
                })
            };
            scores.test += score_timed(&gold.timed_spans, timed_spans, strict);
            scores.left_branching += score_baseline(|sentence, last| sentence.start..last + 1)?;
            scores.right_branching += score_baseline(|sentence, first| first..sentence.end)?;
        }
        Ok(scores)
    }
}
