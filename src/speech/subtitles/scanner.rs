//! Splits a SubRip or WebVTT file into cues: their times, and their lines with markup.

use std::ops::Range;

use super::SubtitleFormat;
use crate::memory::Grow;
use crate::speech::Word;
use crate::{Error, Result};

/// The maximum size of a cue's text.
const MAX_CUE_BYTES: usize = 1 << 16;
/// The maximum bytes of a line that an error message quotes.
const MAX_QUOTED_BYTES: usize = 80;

pub(super) struct RawCue {
    /// In seconds.
    pub times: Range<f64>,
    /// Its range in [`RawFile::lines`].
    pub lines: Range<usize>,
    pub line_number: usize,
}

#[derive(Default)]
pub(super) struct RawFile<'a> {
    pub cues: Vec<RawCue>,
    /// The lines of all cues' text. None is blank.
    pub lines: Vec<&'a str>,
}

/// Returns the trimmed lines, which end in LF, CRLF or CR, each with whether it was empty before.
fn split_lines(text: &str) -> impl Iterator<Item = (&str, bool)> {
    // Concatenated files have byte-order marks on later lines, and DOS files end in Ctrl-Z.
    let is_padding = |c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{1a}');
    let lines = text.split('\n').flat_map(|line| line.trim_end_matches('\r').split('\r'));
    lines.map(move |line| (line.trim_matches(is_padding), line.is_empty()))
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn starts_with_keyword(line: &str, keyword: &str) -> bool {
    line.strip_prefix(keyword).is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\t']))
}

/// Parses `[hours:]minutes:seconds[.fraction]`. A comma, or a third colon, may replace the period.
pub(super) fn parse_timestamp(text: &str) -> Option<f64> {
    let (clock, fraction) = text
        .split_once([',', '.'])
        .or_else(|| text.rsplit_once(':').filter(|_| text.matches(':').count() == 3))
        .unwrap_or((text, "0"));
    if !(1..=2).contains(&clock.matches(':').count()) || !is_number(fraction) {
        return None;
    }
    let mut seconds = 0.0;
    for (index, field) in clock.split(':').enumerate() {
        let value: u32 = field.parse().ok().filter(|_| is_number(field))?;
        seconds = (index == 0 || value < 60).then_some(60.0 * seconds + f64::from(value))?;
    }
    let digits = &fraction[..fraction.len().min(9)];
    let scale = 10f64.powi(digits.len() as i32);
    Some((seconds * scale + digits.parse::<f64>().ok()?) / scale)
}

/// Parses `START --> END`, which cue settings or coordinates may follow.
fn parse_timing_line(line: &str) -> Option<Range<f64>> {
    let (start, rest) = line.split_once("-->")?;
    Some(parse_timestamp(start.trim())?..parse_timestamp(rest.split_whitespace().next()?)?)
}

/// Whether `line` is meant as a timing line, even if it is malformed.
fn resembles_timing_line(line: &str, follows_cue_number: bool) -> bool {
    let starts_with_time = |text: &str| {
        text.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit()) && text.contains(':')
    };
    line.split_once("-->").is_some_and(|(start, _)| starts_with_time(start))
        || follows_cue_number && starts_with_time(line) && line.matches(':').count() > 1
}

/// Returns the subtitle format that the start of `text` indicates, if any.
pub(in crate::speech) fn detect_format(text: &str) -> Option<SubtitleFormat> {
    let mut lines = split_lines(text).map(|line| line.0).filter(|line| !line.is_empty());
    let first = lines.next()?;
    if starts_with_keyword(first, "WEBVTT") {
        return Some(SubtitleFormat::Vtt);
    }
    let timing_line = if is_number(first) { lines.next()? } else { first };
    resembles_timing_line(timing_line, is_number(first)).then_some(SubtitleFormat::Srt)
}

fn create_timing_error(line: &str) -> Error {
    let quoted = line[..line.floor_char_boundary(MAX_QUOTED_BYTES)].escape_debug();
    Error::input(format!(
        "expected a timing line such as `00:01:02,500 --> 00:01:04,000`, got `{quoted}`"
    ))
}

/// The last line of text, which may turn out to be the next cue's number or identifier.
#[derive(Clone, Copy)]
struct LastLine {
    line_number: usize,
    follows_blank: bool,
    is_number: bool,
}

/// Returns the cues in the order of the file. Text after a blank line belongs to the cue before it.
pub(super) fn scan_cues<'a>(
    text: &'a str,
    name: &str,
    format: SubtitleFormat,
) -> Result<RawFile<'a>> {
    let (mut file, is_vtt) = (RawFile::default(), format == SubtitleFormat::Vtt);
    let (mut last_line, mut first_text_line) = (None::<LastLine>, 0);
    let (mut follows_blank, mut follows_empty, mut is_in_comment) = (true, true, false);
    let check_no_leading_text = |file: &RawFile, line_number: usize| match file.lines.first() {
        Some(line) if file.cues.is_empty() => {
            Err(create_timing_error(line).at(format_args!("{name}:{line_number}")))
        }
        _ => Ok(()),
    };
    for (line_number, (line, is_empty)) in (1..).zip(split_lines(text)) {
        let locate = |error: Error| error.at(format_args!("{name}:{line_number}"));
        if line.is_empty() {
            (follows_blank, follows_empty, is_in_comment) =
                (true, follows_empty || is_empty, false);
            continue;
        }
        if let Some(times) = parse_timing_line(line) {
            Word::check_times(times.start, times.end).map_err(locate)?;
            let is_identifier = |last: LastLine| match last.line_number + 1 == line_number {
                true => last.is_number || is_vtt && last.follows_blank,
                false => !is_vtt && last.is_number && last.follows_blank,
            };
            if last_line.take().is_some_and(is_identifier) {
                file.lines.pop();
            }
            check_no_leading_text(&file, first_text_line)?;
            let lines = file.lines.len()..file.lines.len();
            file.cues.try_push(RawCue { times, lines, line_number })?;
            is_in_comment = false;
        } else if is_in_comment
            || is_vtt
                && (follows_empty || file.cues.is_empty())
                && ["WEBVTT", "NOTE", "STYLE", "REGION"]
                    .iter()
                    .any(|k| starts_with_keyword(line, k))
        {
            is_in_comment = true;
        } else {
            let follows_number = last_line.is_some_and(|last| last.is_number && last.follows_blank);
            if resembles_timing_line(line, follows_number) {
                return Err(locate(create_timing_error(line)));
            }
            if file.lines.is_empty() {
                first_text_line = line_number;
            }
            file.lines.try_push(line)?;
            last_line = Some(LastLine { line_number, follows_blank, is_number: is_number(line) });
        }
        (follows_blank, follows_empty) = (false, false);
    }
    check_no_leading_text(&file, first_text_line)?;

    let mut end = file.lines.len();
    for cue in file.cues.iter_mut().rev() {
        cue.lines.end = std::mem::replace(&mut end, cue.lines.start);
        let size: usize = file.lines[cue.lines.clone()].iter().map(|line| line.len() + 1).sum();
        if size > MAX_CUE_BYTES {
            return Err(Error::limit(format!(
                "{name}:{}: the cue has {size} bytes of text, above the limit of {MAX_CUE_BYTES}",
                cue.line_number
            )));
        }
    }
    Ok(file)
}
