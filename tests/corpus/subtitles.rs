//! Subtitles of LJ Speech's word times, and language detection on treebanks.
#![cfg(feature = "english")]

use std::io::Read;

use pleach::speech::{CueLimits, Parser, Word, read_transcripts};

use crate::markov::trees;
use crate::shared;

/// Articles, possessives, prepositions and conjunctions, whatever their use in the sentence.
const FUNCTION_WORDS: &str = "a an the my your his her its our their whose about above across after \
    against along among around as at before behind below beneath beside between beyond by despite \
    down during except for from in inside into like near of off on onto out outside over past since \
    than through throughout till to toward towards under until up upon with within without and or \
    but nor so yet that because although though if unless whereas whether while when where";

/// Returns the words of each chapter. A clip starts where the last word before it ends, so there is
/// less silence than in the recordings.
fn read_chapters() -> Vec<Vec<Word>> {
    let file = std::fs::File::open(shared("data/speech/ljspeech/all-words.ctm.gz")).unwrap();
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(file).read_to_end(&mut bytes).unwrap();
    let clips = read_transcripts(&bytes, "all-words.ctm", None).unwrap();
    let chapters = clips.chunk_by(|a, b| a.recording[..5] == b.recording[..5]).map(|clips| {
        let mut words = Vec::<Word>::new();
        for clip in clips {
            let offset = words.last().map_or(0.0, |word| word.end);
            words.extend(clip.words.iter().map(|Word { text, start, end }| Word {
                text: text.clone(),
                start: offset + start,
                end: offset + end,
            }));
        }
        words
    });
    chapters.collect()
}

#[test]
#[ignore = "needs the corpora"]
fn lj_speech_meets_the_timing_rules_and_avoids_function_words() {
    let (mut parser, limits) =
        (Parser::english(&Default::default()).unwrap(), CueLimits::default());
    let [mut cue_count, mut short_count, mut fast_count, mut line_count, mut function_count] =
        [0; 5];
    for words in read_chapters() {
        let speech = parser.parse(&words).unwrap();
        assert!(!speech.sentences().iter().any(|sentence| sentence.is_other_language()));
        let cues = speech.cues(limits).unwrap();
        let lines = || cues.iter().flat_map(|cue| &cue.lines);
        assert!(lines().flat_map(|line| line.split(' ')).eq(words.iter().map(|word| &word.text)));
        for line in lines() {
            let last_word = line.rsplit(' ').next().unwrap();
            assert!(line.chars().count() <= limits.width, "{line}");
            line_count += 1;
            function_count += usize::from(FUNCTION_WORDS.split(' ').any(|word| word == last_word));
        }
        for (index, cue) in cues.iter().enumerate() {
            let (start, end) = (cue.times.start, cue.times.end);
            let before =
                start - index.checked_sub(1).map_or(-limits.min_gap, |index| cues[index].times.end);
            let after = cues.get(index + 1).map_or(f64::INFINITY, |next| next.times.start - end);
            assert!(before.min(after) >= limits.min_gap && end - start <= limits.duration + 1e-9);
            let character_count: usize = cue.lines.iter().map(|line| line.chars().count()).sum();
            let is_short = end - start < limits.min_duration;
            let is_fast = character_count as f64 / (end - start) > limits.reading_speed + 1e-6;
            assert!(!(is_short || is_fast) || before.max(after) < limits.min_gap + 1e-3, "{cue:?}");
            cue_count += 1;
            short_count += usize::from(is_short);
            fast_count += usize::from(is_fast);
        }
    }
    println!(
        "{cue_count} cues: {short_count} too short, {fast_count} too fast; \
         {line_count} lines: {function_count} end on a function word"
    );
    assert!(cue_count > 10_000 && short_count < 5 && 400 * fast_count < cue_count);
    assert!(100 * function_count < line_count);
}

#[test]
#[ignore = "needs the corpora"]
fn english_is_told_from_other_languages() {
    let mut parser = Parser::english(&Default::default()).unwrap();
    let corpora = [
        ("gum", false),
        ("craft", false),
        ("mctb", false),
        ("greynir", true),
        ("icon", true),
        ("keyaki", true),
    ];
    for (corpus, is_other) in corpora {
        let trees = trees(corpus, "dev");
        let mut count_errors = |sentence_count: usize| {
            let mut error_count = 0;
            for trees in trees[..400].chunks(sentence_count) {
                let texts = trees.iter().flat_map(|tree| tree.sentence().words());
                let words = texts.map(|text| Word { text: text.into(), ..Word::default() });
                let speech = parser.parse(&Vec::from_iter(words)).unwrap();
                let errors =
                    speech.sentences().iter().filter(|tree| tree.is_other_language() != is_other);
                error_count += errors.map(|tree| tree.all_words().len()).sum::<usize>();
            }
            let word_count: usize = trees[..400].iter().map(|tree| tree.sentence().len()).sum();
            100.0 * error_count as f64 / word_count as f64
        };
        let (alone, running) = (count_errors(1), count_errors(400));
        println!("{corpus}: {alone:.2}% of words wrong by sentence, {running:.2}% in running text");
        assert!(alone < 1.0 && running < 0.1, "{corpus}");
    }
}
