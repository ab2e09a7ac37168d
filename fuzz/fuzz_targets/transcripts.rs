//! Reads CTM, TextGrid or Whisper's JSON, parses the words, and writes every format.
#![no_main]

use std::cell::RefCell;

use libfuzzer_sys::fuzz_target;
use pleach::speech::{self, CueLimits, Parser, SubtitleFormat, read_transcripts};

const MAX_WORDS: usize = 48;

thread_local! {
    static PARSER: RefCell<Parser> = Parser::new(&pleach_fuzz::create_grammars()[1], &Default::default()).unwrap().into();
}

fuzz_target!(|data: &[u8]| {
    for mut transcript in read_transcripts(data, "input", None).unwrap_or_default() {
        transcript.words.truncate(MAX_WORDS);
        transcript.turns.retain(|turn| turn.first_word < MAX_WORDS);
        transcript.styles.retain(|span| span.index < MAX_WORDS);
        transcript.cue_starts.retain(|&index| index < MAX_WORDS);
        let words = &transcript.words;
        // The parser must accept every transcript that a reader returns.
        let speech = PARSER.with_borrow_mut(|parser| parser.parse_transcript(&transcript)).unwrap();
        let covered = speech.sentences().iter().flat_map(|sentence| sentence.all_words());
        assert!(covered.eq(0..words.len()) && speech.break_costs().len() == words.len());
        speech.sentences().iter().for_each(|sentence| pleach_fuzz::check_tree(sentence.tree()));

        let (cues, mut text) = (speech.cues(CueLimits::default()).unwrap(), String::new());
        let shown = cues.iter().flat_map(|cue| &cue.lines).flat_map(|line| line.chars());
        let expected = words.iter().flat_map(|word| word.text.trim().chars());
        // Two speakers in one cue get hyphens.
        let is_kept = |c: &char| !c.is_whitespace() && *c != '-';
        assert!(shown.filter(is_kept).eq(expected.filter(is_kept)));
        assert!(cues.is_sorted_by(|a, b| a.times.end <= b.times.start));
        speech::write_subtitles(&cues, SubtitleFormat::Srt, &mut text).unwrap();
        assert_eq!(text.matches("-->").count(), cues.len());
        speech.write_json("a", "1", &mut text).unwrap();

        text.clear();
        speech::write_textgrid(&[("1", &speech)], &mut text).unwrap();
        assert!(read_transcripts(text.as_bytes(), "output", None).is_ok());
    }
});
