//! Reads the cues of a SubRip or WebVTT file as timed words, with their styles and speakers.

use std::ops::Range;

use super::SubtitleFormat;
use super::markup::CueText;
use super::scanner::{detect_format, scan_cues};
use super::speaker_markers::{starts_with_dash, starts_with_label};
use crate::memory::{Grow, try_join};
use crate::speech::words::{self, MAX_WORD_COLUMNS};
use crate::speech::{SpeakerTurn, Style, StyleSpan, Transcript, Word};
use crate::{Error, Result};

/// Roll-up captions scroll in a cue of at most this many seconds, which repeats a line.
const MAX_SCROLL_DURATION: f64 = 0.02;
/// In characters per second. A cue that is overlapped before it can be read at this speed is
/// simultaneous with the next.
const MAX_SEQUENTIAL_RATE: f64 = 40.0;
/// After a timestamp tag, the seconds of speech per character at most. The rest is silence.
const MAX_CHARACTER_DURATION: f64 = 0.2;

/// The words of one cue, or of several simultaneous ones.
struct WordGroup {
    words: Range<usize>,
    times: Range<f64>,
}

/// Until [`Self::finish`], a word's start is that of its timestamp tag, or NaN.
#[derive(Default)]
struct TranscriptBuilder {
    transcript: Transcript,
    groups: Vec<WordGroup>,
    /// The characters of the last group.
    group_weight: usize,
}

fn get_weight(words: &[Word]) -> usize {
    words.iter().map(|word| words::get_weight(&word.text)).sum()
}

impl TranscriptBuilder {
    /// Appends the word `cue.text[bytes]`.
    fn add_word(&mut self, cue: &CueText, bytes: Range<usize>, follows_space: bool) -> Result<()> {
        let Transcript { words, styles, .. } = &mut self.transcript;
        let text = words::create_text(&cue.text[bytes.clone()], follows_space, words.last())?;
        let mut offset = text.len() - bytes.len();
        for run in cue.styles[bytes].chunk_by(PartialEq::eq) {
            if run[0] != Style::default() {
                let bytes = offset..offset + run.len();
                styles.try_push(StyleSpan { index: words.len(), bytes, style: run[0] })?;
            }
            offset += run.len();
        }
        words.try_push(Word { text, start: f64::NAN, end: f64::NAN })
    }

    /// Starts a turn at the next word if it `has_marker`, or if `voice` is another speaker.
    fn update_turn(&mut self, voice: Option<&str>, has_marker: bool) -> Result<()> {
        let Transcript { words, turns, .. } = &mut self.transcript;
        let speaker = turns.last().and_then(|turn| turn.speaker.as_deref());
        // Some files name the speaker only in the first cue of a sentence.
        let continues_sentence = voice.is_none()
            && words
                .last()
                .is_some_and(|word| word.text.ends_with(|c: char| c.is_alphanumeric() || c == ','));
        if has_marker || voice != speaker && !continues_sentence {
            let speaker = voice.map(|name| try_join([name])).transpose()?;
            turns.try_push(SpeakerTurn { first_word: words.len(), speaker })?;
        }
        Ok(())
    }

    /// Appends the words of `lines`, which are parts of `cue.text`.
    fn add_lines<'a>(&mut self, cue: &CueText, lines: impl Iterator<Item = &'a str>) -> Result<()> {
        let mut timestamps = cue.timestamps.iter().peekable();
        for (line_index, line) in lines.enumerate() {
            let has_dash = starts_with_dash(line);
            let mut has_marker = has_dash || starts_with_label(line, line_index == 0);
            let mut parts = words::split_text(line, MAX_WORD_COLUMNS);
            while let Some((follows_space, part)) = parts.next() {
                // A dialogue dash belongs to the word after it.
                let is_dash = has_marker && has_dash && !part.contains(char::is_alphanumeric);
                let last = is_dash.then(|| parts.next()).flatten().map_or(part, |next| next.1);
                let [start, last_start] =
                    [part, last].map(|part| words::get_offset(&cue.text, part));
                let voices =
                    &cue.voices[..cue.voices.partition_point(|voice| voice.0 <= last_start)];
                self.update_turn(
                    voices.last().map(|voice| &voice.1[..]),
                    std::mem::take(&mut has_marker),
                )?;
                self.add_word(cue, start..last_start + last.len(), follows_space)?;
                while let Some(&(_, time)) = timestamps.next_if(|timestamp| timestamp.0 <= start) {
                    self.transcript.words.last_mut().expect("a word was added").start = time;
                }
            }
        }
        Ok(())
    }

    /// Makes the words from `first_word` on a cue that is shown during `times`.
    fn finish_cue(&mut self, first_word: usize, times: Range<f64>) -> Result<()> {
        let words = first_word..self.transcript.words.len();
        if words.is_empty() {
            return Ok(());
        }
        self.transcript.cue_starts.try_push(first_word)?;
        let weight = get_weight(&self.transcript.words[first_word..]);
        if let Some(last) = self.groups.last_mut().filter(|last| last.times.end > times.start) {
            if (times.start - last.times.start) * MAX_SEQUENTIAL_RATE < self.group_weight as f64 {
                (last.words.end, last.times.end) = (words.end, last.times.end.max(times.end));
                self.group_weight += weight;
                return Ok(());
            }
            last.times.end = times.start;
        }
        self.group_weight = weight;
        self.groups.try_push(WordGroup { words, times })
    }

    /// Divides the time between each two timestamps among the words, by their lengths.
    fn finish(mut self) -> Transcript {
        for WordGroup { words, times } in self.groups {
            let mut rest = &mut self.transcript.words[words];
            let has_timestamps = rest.iter().any(|word| !word.start.is_nan());
            let mut min_start = times.start;
            while !rest.is_empty() {
                let run;
                let run_length =
                    1 + rest[1..].iter().take_while(|word| word.start.is_nan()).count();
                (run, rest) = rest.split_at_mut(run_length);
                // `max` ignores NaN.
                let start = run[0].start.max(min_start).min(times.end);
                let mut end =
                    rest.first().map_or(times.end, |next| next.start.clamp(start, times.end));
                min_start = end;
                let (total, mut done) = (get_weight(run), 0);
                if has_timestamps {
                    let max_end =
                        words::round_seconds(start + total as f64 * MAX_CHARACTER_DURATION);
                    end = end.min(max_end);
                }
                for word in run {
                    word.start = words::interpolate(start, end, done, total);
                    done += words::get_weight(&word.text);
                    word.end = words::interpolate(start, end, done, total);
                }
            }
        }
        self.transcript
    }
}

/// Returns the words of a file in `format`, without a recording or a channel.
pub(in crate::speech) fn read_cues(
    text: &str,
    name: &str,
    format: SubtitleFormat,
) -> Result<Transcript> {
    let mut file = scan_cues(text, name, format)?;
    file.cues.sort_unstable_by(|a, b| {
        a.times.start.total_cmp(&b.times.start).then(a.line_number.cmp(&b.line_number))
    });
    let (mut builder, mut cue) = (TranscriptBuilder::default(), CueText::default());
    let (mut previous_line, mut previous_times) = (String::new(), f64::MIN..f64::MIN);
    for raw_cue in file.cues {
        cue.fill(&file.lines[raw_cue.lines], format)?;
        let lines = cue.text.split('\n').map(str::trim).filter(|line| !line.is_empty());
        // YouTube's automatic captions repeat each line in the two cues after its own.
        let times = raw_cue.times;
        let is_scrolling = (times.start - previous_times.end).abs() <= MAX_SCROLL_DURATION
            && [&times, &previous_times]
                .iter()
                .any(|times| times.end - times.start <= MAX_SCROLL_DURATION);
        let is_repeated = is_scrolling && lines.clone().next() == Some(&previous_line);
        let first_word = builder.transcript.words.len();
        builder.add_lines(&cue, lines.clone().skip(usize::from(is_repeated)))?;
        builder.finish_cue(first_word, times.clone())?;
        (previous_line, previous_times) = (try_join(lines.clone().next_back())?, times);
    }
    Ok(builder.finish())
}

/// Reads the text of a SubRip or WebVTT file, so that it can be parsed and broken into new cues.
/// `name` is the location in error messages. The transcript's recording and channel are empty.
///
/// ```
/// let text = "1\n00:00:01,000 --> 00:00:02,000\n<i>Owls</i> hunt.\n";
/// let transcript = pleach::speech::read_subtitles(text, "talk.srt")?;
/// assert_eq!((transcript.words.len(), transcript.words[0].start), (2, 1.0));
/// assert!(transcript.styles[0].style.italic);
/// # Ok::<(), pleach::Error>(())
/// ```
pub fn read_subtitles(text: &str, name: &str) -> Result<Transcript> {
    if let Some(offset) = text.find('\0') {
        let line_number = text[..offset].matches('\n').count() + 1;
        return Err(Error::input(format!("{name}:{line_number}: the line is not UTF-8 text")));
    }
    read_cues(text, name, detect_format(text).unwrap_or(SubtitleFormat::Srt))
}
