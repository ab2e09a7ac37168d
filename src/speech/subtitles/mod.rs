//! Subtitles: reading SubRip and WebVTT, breaking speech into cues and lines, and timing the cues.

mod function_words;
mod layout;
mod limits;
mod markup;
mod reader;
mod scanner;
mod segments;
mod speaker_markers;
mod timing;
mod writer;

use std::ops::Range;

use self::layout::{CueLayout, find_best_layout};
pub use self::limits::CueLimits;
#[cfg(feature = "transcripts")]
pub(super) use self::reader::read_cues;
pub use self::reader::read_subtitles;
#[cfg(feature = "transcripts")]
pub(super) use self::scanner::detect_format;
use self::segments::{Segment, create_segments};
use self::timing::{SpokenCue, TimingRules};
pub use self::writer::{SubtitleFormat, write_subtitles};
use super::script::count_columns;
use super::words::is_breaking_space;
use super::{Speech, Style, StyleSpan};
use crate::Result;
use crate::memory::{Grow, try_collect, try_join};

/// One subtitle.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cue {
    /// When it is shown, in seconds.
    pub times: Range<f64>,
    /// Its lines, without markup. Words are joined by spaces, except in scripts that have none.
    /// Where two speakers share the cue, each line starts with a hyphen.
    pub lines: Vec<String>,
    /// The styled parts of the lines, in order.
    pub styles: Vec<StyleSpan>,
    /// The name of each line's speaker, if it is known.
    pub speakers: Vec<Option<String>>,
}

impl Cue {
    /// Whether the cue is shown long enough for the `min_duration` and `reading_speed` of `limits`.
    /// One that lasts the maximum `duration` is.
    pub fn is_readable(&self, limits: CueLimits) -> bool {
        let duration = timing::convert_to_milliseconds(self.times.end - self.times.start);
        duration >= TimingRules::new(limits).compute_required_duration(self.count_columns())
    }

    fn count_columns(&self) -> usize {
        self.lines.iter().map(|line| count_columns(line)).sum()
    }

    /// Appends `c` to the last line. `is_spaced` inserts a space before it, which has the style that
    /// both its neighbors have.
    fn push_character(&mut self, c: char, style: Style, is_spaced: bool) -> Result<()> {
        let index = self.lines.len() - 1;
        let line = &mut self.lines[index];
        let previous_end = line.len();
        line.try_reserve(1 + c.len_utf8())?;
        line.extend(is_spaced.then_some(' ').into_iter().chain([c]));
        let bytes = line.len() - c.len_utf8()..line.len();
        let adjacent = self
            .styles
            .last_mut()
            .filter(|span| span.index == index && span.bytes.end == previous_end);
        match adjacent {
            Some(span) if span.style == style => span.bytes.end = bytes.end,
            _ if style == Style::default() => {}
            adjacent => {
                let common = adjacent.map(|span| span.style.intersect(style)).unwrap_or_default();
                if is_spaced && common != Style::default() {
                    let bytes = previous_end..bytes.start;
                    self.styles.try_push(StyleSpan { index, bytes, style: common })?;
                }
                self.styles.try_push(StyleSpan { index, bytes, style })?;
            }
        }
        Ok(())
    }
}

impl Speech {
    /// The word indices of each line of each cue, with the breaks of minimum total cost. Unlike
    /// [`Self::cues`], it keeps a long word of a script without spaces on one line.
    pub fn cue_lines(&self, limits: CueLimits) -> Result<Vec<Vec<Range<usize>>>> {
        limits.check()?;
        let segments = create_segments(self, limits, false, &[])?;
        try_collect(find_best_layout(&segments, limits)?.into_iter().map(|cue| Ok(cue.lines)))
    }

    /// The subtitles of the words. Their times are whole milliseconds, each lasts at least 1 ms,
    /// and each ends at least `limits.min_gap` before the next starts.
    pub fn cues(&self, limits: CueLimits) -> Result<Vec<Cue>> {
        merge_cues([self], limits)
    }

    /// Returns the text, styles and speakers of a cue, without its times.
    fn format_cue(&self, segments: &[Segment], layout: &CueLayout) -> Result<Cue> {
        let mut cue = Cue::default();
        for line in &layout.lines {
            let line = &segments[line.clone()];
            let speaker = self.find_turn(line[0].word).and_then(|turn| turn.speaker.as_deref());
            cue.speakers.try_push(speaker.map(|name| try_join([name])).transpose()?)?;
            cue.lines.try_push(try_join(layout.needs_hyphens.then_some("-"))?)?;
            for (index, segment) in line.iter().enumerate() {
                let mut is_spaced = index > 0 && segment.follows_space;
                let text = &self.words[segment.word].text[segment.bytes.clone()];
                for (offset, c) in text.char_indices() {
                    if is_breaking_space(c) {
                        is_spaced = true;
                    } else {
                        let style = self.find_style(segment.word, segment.bytes.start + offset);
                        cue.push_character(c, style, std::mem::take(&mut is_spaced))?;
                    }
                }
            }
        }
        Ok(cue)
    }
}

/// Returns the cues of several channels of one recording, in order of their starts. Cues overlap
/// only where their speech does.
pub fn merge_cues<'a>(
    channels: impl IntoIterator<Item = &'a Speech>,
    limits: CueLimits,
) -> Result<Vec<Cue>> {
    limits.check()?;
    let channels = try_collect(channels.into_iter().map(Ok))?;
    let words = channels.iter().filter(|_| channels.len() > 1).flat_map(|speech| &speech.words);
    let mut word_starts = try_collect(words.map(|word| Ok(word.start)))?;
    word_starts.sort_unstable_by(f64::total_cmp);

    let mut cues = Vec::new();
    for (channel, speech) in channels.iter().enumerate() {
        let segments = create_segments(speech, limits, true, &word_starts)?;
        for layout in find_best_layout(&segments, limits)? {
            let range = layout.lines[0].start..layout.lines[layout.lines.len() - 1].end;
            cues.try_push(SpokenCue {
                cue: speech.format_cue(&segments, &layout)?,
                channel,
                index: cues.len(),
                next_start: segments.get(range.end).map(|next| next.times.start),
                times: timing::get_speech_times(&segments[range]),
            })?;
        }
    }
    TimingRules::new(limits).schedule_channels(cues, channels.len())
}
