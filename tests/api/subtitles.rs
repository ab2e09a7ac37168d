//! Subtitles: reading files, and breaking and timing cues.
#![cfg(feature = "english")]

mod breaking;
mod properties;
mod reading;

use std::cell::RefCell;

use pleach::speech::{Cue, CueLimits, Parser, Speech, Transcript, Word};

thread_local! {
    static PARSER: RefCell<Parser> = Parser::english(&Default::default()).unwrap().into();
}

fn parse(transcript: &Transcript) -> Speech {
    PARSER.with_borrow_mut(|parser| parser.parse_transcript(transcript)).unwrap()
}

fn create_transcript<'a>(words: impl IntoIterator<Item = (&'a str, f64, f64)>) -> Transcript {
    let words = words.into_iter().map(|(text, start, end)| Word { text: text.into(), start, end });
    Transcript { words: words.collect(), ..Transcript::default() }
}

/// Each cue as `START-END line|line`.
fn format_cues(cues: &[Cue]) -> Vec<String> {
    cues.iter()
        .map(|cue| format!("{}-{} {}", cue.times.start, cue.times.end, cue.lines.join("|")))
        .collect()
}

fn create_default_cues(transcript: &Transcript) -> Vec<String> {
    format_cues(&parse(transcript).cues(CueLimits::default()).unwrap())
}
