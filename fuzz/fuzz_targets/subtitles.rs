//! Reads SubRip or WebVTT, breaks it into new cues, and reads those back in both formats.
#![no_main]

use std::cell::RefCell;

use libfuzzer_sys::fuzz_target;
use pleach::speech::{self, CueLimits, Language, Parser, Style, SubtitleFormat, Transcript};

/// Longer transcripts are not given to the grammar.
const MAX_PARSED_WORDS: usize = 48;

thread_local! {
    static PARSER: RefCell<Parser> = Parser::new(&pleach_fuzz::create_grammars()[1], &Default::default()).unwrap().into();
}

/// Returns the characters with their styles, except those that a writer may add or replace.
fn list_characters(transcript: &Transcript) -> Vec<(char, Style)> {
    let (mut characters, mut spans) = (Vec::new(), transcript.styles.iter().peekable());
    for (index, word) in transcript.words.iter().enumerate() {
        for (offset, c) in word.text.char_indices() {
            while spans.next_if(|span| (span.index, span.bytes.end) <= (index, offset)).is_some() {}
            let span =
                spans.peek().filter(|span| span.index == index && span.bytes.start <= offset);
            if !c.is_whitespace() && !c.is_control() && !"-\u{2060}\u{feff}\u{fffd}".contains(c) {
                characters.push((c, span.map_or_default(|span| span.style)));
            }
        }
    }
    characters
}

fuzz_target!(|data: &[u8]| {
    let Ok(transcript) = speech::read_subtitles(&String::from_utf8_lossy(data), "input") else {
        return;
    };
    let speech = PARSER.with_borrow_mut(|parser| {
        parser.set_language(match transcript.words.len() {
            count if count > MAX_PARSED_WORDS => Language::Other,
            _ => [Language::Auto, Language::English][data.len() % 2],
        });
        parser.parse_transcript(&transcript).unwrap()
    });
    let limits =
        CueLimits { width: 1 + data.len() % 50, lines: 1 + data.len() % 3, ..Default::default() };
    let cues = speech.cues(limits).unwrap();
    assert!(
        cues.iter().all(|cue| cue.times.start < cue.times.end && cue.lines.len() <= limits.lines)
    );
    assert!(cues.is_sorted_by(|a, b| a.times.end + limits.min_gap <= b.times.start));
    if cues.last().is_some_and(|cue| cue.times.end > speech::Word::MAX_TIME) {
        return;
    }
    for format in [SubtitleFormat::Srt, SubtitleFormat::Vtt] {
        let mut text = String::new();
        speech::write_subtitles(&cues, format, &mut text).unwrap();
        assert_eq!(text.matches("-->").count(), cues.len());
        let copy = speech::read_subtitles(&text, "output").unwrap();
        assert_eq!(list_characters(&copy), list_characters(&transcript), "{text}");
    }
});
