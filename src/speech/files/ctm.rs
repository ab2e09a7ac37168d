//! CTM: a word on each line, as `recording channel start duration word [confidence ...]`.

use std::collections::HashMap;

use super::Transcript;
use crate::memory::Grow;
use crate::speech::words::{append_words, is_silence, round_seconds};
use crate::text::for_each_line;
use crate::{Error, Result};

const MAX_LINE_BYTES: usize = 1 << 16;

fn parse_number(field: &str, name: &str) -> Result<f64> {
    field.parse().map_err(|_| {
        Error::input(format!("{name} must be a number, got `{}`", field.escape_debug()))
    })
}

pub(super) fn read_transcripts(text: &str, name: &str) -> Result<Vec<Transcript>> {
    let (mut transcripts, mut indices) = (Vec::<Transcript>::new(), HashMap::new());
    // The line of the alternatives that are open, and whether the first of them has ended.
    let mut alternatives = None;
    for_each_line(text.as_bytes(), name, MAX_LINE_BYTES, |line, line_number| {
        let line = line.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        if line.is_empty() || line.starts_with(";;") {
            return Ok(());
        }
        let fields: Vec<_> = line.split_whitespace().collect();
        let &[recording, channel, start, duration, word, ref rest @ ..] = &fields[..] else {
            return Err(Error::input(
                "a CTM line needs a recording, a channel, a start, a duration and a word",
            ));
        };
        match (&word.to_ascii_uppercase()[..], &mut alternatives) {
            ("<ALT_BEGIN>", None) => alternatives = Some((line_number, false)),
            ("<ALT>", Some((_, has_first_ended))) => *has_first_ended = true,
            ("<ALT_END>", Some(_)) => alternatives = None,
            ("<ALT_BEGIN>", _) => {
                return Err(Error::input(
                    "<ALT_BEGIN> is nested in other alternatives, which need an <ALT_END>",
                ));
            }
            ("<ALT>" | "<ALT_END>", _) => {
                return Err(Error::input(format!("{word} has no <ALT_BEGIN> before it")));
            }
            // `@` is the alternative of saying nothing.
            (_, Some((_, true))) | ("@", Some(_)) => {}
            _ => {
                let (start, duration) =
                    (parse_number(start, "start")?, parse_number(duration, "duration")?);
                if let Some(confidence) =
                    rest.first().filter(|field| !["NA", "<NA>", "-"].contains(field))
                {
                    let hint = "a word may be missing, or have a space in it";
                    parse_number(confidence, "confidence")
                        .map_err(|error| Error::input(format!("{error}; {hint}")))?;
                }
                let key = (recording.to_owned(), channel.to_owned());
                let index = *indices.entry(key).or_insert(transcripts.len());
                if index == transcripts.len() {
                    transcripts.try_push(Transcript {
                        recording: recording.into(),
                        channel: channel.into(),
                        ..Transcript::default()
                    })?;
                }
                let end = if duration < 0.0 {
                    start + duration
                } else {
                    round_seconds(start + duration).max(start)
                };
                let word = if is_silence(word) { "" } else { word };
                append_words(word, start, end, &mut transcripts[index].words)?;
            }
        }
        Ok(())
    })?;
    if let Some((line, _)) = alternatives {
        return Err(Error::input(format!("{name}:{line}: these alternatives have no <ALT_END>")));
    }
    transcripts
        .iter_mut()
        .for_each(|transcript| transcript.words.sort_by(|a, b| a.start.total_cmp(&b.start)));
    Ok(transcripts)
}
