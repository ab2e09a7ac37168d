//! The times at which cues are shown. They are whole milliseconds, so that the limits hold exactly
//! in the written file.

use std::ops::Range;

use super::segments::Segment;
use super::{Cue, CueLimits};
use crate::Result;
use crate::memory::{Grow, try_collect};
use crate::speech::Word;

pub(super) type Milliseconds = i64;

/// The rounding error that is ignored when a limit is converted to milliseconds.
const ROUNDING_TOLERANCE: f64 = 1e-6;

pub(super) fn convert_to_milliseconds(seconds: f64) -> Milliseconds {
    (seconds * 1e3).round() as Milliseconds
}

fn ceil_to_milliseconds(seconds: f64) -> Milliseconds {
    (seconds * 1e3 - ROUNDING_TOLERANCE).ceil() as Milliseconds
}

/// Returns the times from the first start to the last end of `segments`, which is not empty.
pub(super) fn get_speech_times(segments: &[Segment]) -> Range<Milliseconds> {
    let start = segments[0].times.start;
    start..segments.iter().fold(start, |end, segment| end.max(segment.times.end))
}

/// A cue before it is scheduled.
pub(super) struct SpokenCue {
    pub cue: Cue,
    pub channel: usize,
    /// Its index among all cues, which breaks ties in sorting.
    pub index: usize,
    /// The times of its words.
    pub times: Range<Milliseconds>,
    /// The start of the channel's next word.
    pub next_start: Option<Milliseconds>,
}

/// The timing limits of [`CueLimits`].
#[derive(Clone, Copy)]
pub(super) struct TimingRules {
    pub min_duration: Milliseconds,
    pub max_duration: Milliseconds,
    min_gap: Milliseconds,
    reading_speed: f64,
}

impl TimingRules {
    pub fn new(limits: CueLimits) -> Self {
        let max_duration = (limits.duration.min(Word::MAX_TIME) * 1e3 + ROUNDING_TOLERANCE).floor();
        let max_duration = (max_duration as Milliseconds).max(1);
        Self {
            min_duration: ceil_to_milliseconds(limits.min_duration).clamp(1, max_duration),
            max_duration,
            min_gap: ceil_to_milliseconds(limits.min_gap),
            reading_speed: limits.reading_speed,
        }
    }

    /// Returns how long a cue of `columns` should be shown.
    pub fn compute_required_duration(&self, columns: usize) -> Milliseconds {
        ceil_to_milliseconds(columns as f64 / self.reading_speed)
            .clamp(self.min_duration, self.max_duration)
    }

    /// Returns the times of a cue whose words take `speech`. To last `required_duration`, it ends
    /// later, and if the cue at `next_start` prevents that, it also starts earlier.
    pub fn schedule_cue(
        &self,
        speech: Range<Milliseconds>,
        required_duration: Milliseconds,
        previous_end: Option<Milliseconds>,
        next_start: Option<Milliseconds>,
    ) -> Range<Milliseconds> {
        let min_start = previous_end.map_or(0, |end| end + self.min_gap);
        let max_end = next_start.map_or(Milliseconds::MAX, |start| start - self.min_gap);
        let end = speech.end.max(speech.start.max(min_start) + required_duration).min(max_end);
        let start = speech.start.min(end - required_duration).max(min_start);
        start..end.max(start + 1)
    }

    /// Sets the times of the cues of `channel_count` channels, and returns them in order.
    pub fn schedule_channels(
        &self,
        mut cues: Vec<SpokenCue>,
        channel_count: usize,
    ) -> Result<Vec<Cue>> {
        cues.sort_unstable_by_key(|cue| (cue.times.start, cue.index));
        let mut channel_ends = Vec::new();
        channel_ends.try_fill(channel_count, None)?;
        // Of the earlier cues: the last end on screen, and the last end of speech with its channel.
        let (mut last_end, mut last_speech) = (None, (0, 0));
        for index in 0..cues.len() {
            let (current, later) = cues[index..].split_first_mut().expect("index is in range");
            let (speech, channel) = (current.times.clone(), current.channel);
            let following = later.get(later.partition_point(|cue| cue.times.start < speech.end));
            let next_starts = [current.next_start, following.map(|cue| cue.times.start)];
            let previous_end = match last_speech.0 > speech.start && last_speech.1 != channel {
                // Another channel is speaking, so there is no silence before this cue.
                true => channel_ends[channel].max(Some(speech.start - self.min_gap)),
                false => last_end,
            };
            last_speech = last_speech.max((speech.end, channel));
            let Range { start, end } = self.schedule_cue(
                speech,
                self.compute_required_duration(current.cue.count_columns()),
                previous_end,
                next_starts.into_iter().flatten().min(),
            );
            current.cue.times = start as f64 / 1e3..end as f64 / 1e3;
            (channel_ends[channel], last_end) = (Some(end), last_end.max(Some(end)));
        }
        cues.sort_unstable_by_key(|cue| (convert_to_milliseconds(cue.cue.times.start), cue.index));
        try_collect(cues.into_iter().map(|cue| Ok(cue.cue)))
    }
}
