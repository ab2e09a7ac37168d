//! Timed words: their trees, break costs and subtitles.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use super::boundary::{
    CallResult, Failure, borrow_array, borrow_c_string, borrow_str, catch_panic, construct_handle,
    export_array, require_non_null,
};
use super::grammar::pleach_grammar;
use super::options::pleach_options;
use super::result::{pleach_result, write_to_buffer};
use super::status::pleach_status;
use super::views::pleach_string;
use crate::Options;
use crate::memory::{Grow, try_join};
use crate::speech::{
    CueLimits, Parser, SpeakerTurn, Speech, SubtitleFormat, Transcript, Word, read_subtitles,
    write_subtitles,
};

/// A word from a speech recogniser.
#[repr(C)]
pub struct pleach_timed_word {
    /// Its text, with any punctuation that is attached to it.
    pub text: *const c_char,
    /// The length of the text in bytes.
    pub length: usize,
    /// The start time in seconds.
    pub start: f64,
    /// The end time in seconds.
    pub end: f64,
}

/// The start of one speaker's consecutive words.
#[repr(C)]
pub struct pleach_speaker_turn {
    /// The index of the turn's first word.
    pub first_word: usize,
    /// The speaker's name, for WebVTT's voice tags. It may be NULL.
    pub name: *const c_char,
    /// The length of the name in bytes; 0 if there is none.
    pub name_length: usize,
}

/// The label of a node, the words under it, and their times.
#[repr(C)]
pub struct pleach_timing {
    /// The name of the label, which is valid as long as the parser.
    pub label: pleach_string,
    /// The first word, among all that were parsed.
    pub word_start: usize,
    /// One past the last word.
    pub word_end: usize,
    /// The start time of the first word, in seconds.
    pub start: f64,
    /// The end time of the last word.
    pub end: f64,
}

/// The limits of a subtitle. Only a single word may exceed them.
#[repr(C)]
pub struct pleach_cue_limits {
    /// The maximum columns of a line, from 1 to 200.
    pub width: usize,
    /// The maximum lines of a cue, from 1 to 4.
    pub lines: usize,
    /// The maximum duration of a cue, in seconds.
    pub duration: f64,
}

/// The timing rules of subtitles. A cue is extended into the silence around it to meet the first two.
#[repr(C)]
pub struct pleach_cue_timing {
    /// The minimum duration of a cue, from 0 to 60 seconds; 5/6 by default.
    pub min_duration: f64,
    /// The maximum characters per second; 20 by default, and INFINITY for no limit.
    pub reading_speed: f64,
    /// The minimum gap between two cues, from 0 to 60 seconds; 2/24 by default.
    pub min_gap: f64,
}

/// A kind of subtitle file: a PLEACH_SUBTITLES_ value.
pub type pleach_subtitles = u32;

/// SubRip.
pub const PLEACH_SUBTITLES_SRT: pleach_subtitles = 0;
/// WebVTT.
pub const PLEACH_SUBTITLES_VTT: pleach_subtitles = 1;

/// A parser of timed words, and its last result. It serves one thread at a time, and allocates as
/// it parses.
pub struct pleach_speech {
    parser: Parser,
    speech: Speech,
    /// The timing rules, with the default limits of size and duration.
    limits: CueLimits,
}

impl pleach_speech {
    /// Clears the last result, and replaces it with the parse of the transcript from `read`.
    fn parse_with(
        speech: Option<&mut Self>,
        one_sentence: bool,
        mut result: Option<&mut pleach_result>,
        read: impl FnOnce() -> CallResult<Transcript>,
    ) -> CallResult {
        result.iter_mut().for_each(|result| result.parses.truncate(0));
        let Self { parser, speech, .. } = require_non_null(speech, "speech")?;
        *speech = Speech::default();
        parser.set_sentence_segmentation(!one_sentence);
        let parsed = parser.parse_transcript(&read()?)?;
        if let Some(result) = result {
            result.parses.append(parsed.sentences().len(), |parses| {
                let mut pairs = parses.iter_mut().zip(parsed.sentences());
                pairs.try_for_each(|(parse, sentence)| {
                    parse.adopt(sentence.tree().try_clone()?, sentence.status())
                })
            })?;
        }
        *speech = parsed;
        Ok(())
    }
}

/// Creates a parser of timed words. NULL as the options means the defaults. NULL as the grammar means
/// the bundled ones: written English for words with case and punctuation, and spoken for others.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_speech_new(
    grammar: Option<&pleach_grammar>,
    options: Option<&pleach_options>,
    out: Option<&mut MaybeUninit<Box<pleach_speech>>>,
) -> pleach_status {
    construct_handle(out, || {
        let options = options.map_or_else(Options::default, |options| options.0.clone());
        let parser = match grammar {
            #[cfg(feature = "english")]
            None => Parser::english(&options)?,
            _ => Parser::new(&require_non_null(grammar, "grammar")?.grammar, &options)?,
        };
        Ok(pleach_speech { parser, speech: Speech::default(), limits: CueLimits::default() })
    })
}

/// Frees a parser of timed words.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_speech_free(speech: Option<Box<pleach_speech>>) {
    drop(speech);
}

/// Sets the language of the words: "auto", or a tag such as "en" or "pt-BR". Sentences that are not
/// English are not parsed: they get flat trees, and break at punctuation and pauses. The default is
/// "auto" with the bundled grammars. A grammar that was given to pleach_speech_new() parses all words.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pleach_speech_set_language(
    speech: Option<&mut pleach_speech>,
    language: *const c_char,
) -> pleach_status {
    catch_panic(|| {
        // SAFETY: the header requires a string that ends in a NUL.
        let language = String::from_utf8_lossy(unsafe { borrow_c_string(language, "language") }?);
        require_non_null(speech, "speech")?.parser.set_language(language.parse()?);
        Ok(())
    })
}

/// Sets the timing rules of pleach_speech_write_subtitles(). NULL restores the defaults.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_speech_set_cue_timing(
    speech: Option<&mut pleach_speech>,
    timing: Option<&pleach_cue_timing>,
) -> pleach_status {
    catch_panic(|| {
        let mut limits = CueLimits::default();
        if let Some(&pleach_cue_timing { min_duration, reading_speed, min_gap }) = timing {
            limits = CueLimits { min_duration, reading_speed, min_gap, ..limits };
        }
        limits.check()?;
        require_non_null(speech, "speech")?.limits = limits;
        Ok(())
    })
}

/// Parses one speaker's `count` words, which are in order of their starts. Unless `one_sentence`
/// they are first segmented into sentences. Unless NULL, `result` gets each sentence's tree, with NaN for
/// its scores. A failure leaves no words and no trees.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pleach_speech_parse(
    speech: Option<&mut pleach_speech>,
    words: *const pleach_timed_word,
    count: usize,
    one_sentence: bool,
    result: Option<&mut pleach_result>,
) -> pleach_status {
    // SAFETY: the caller upholds the same contract, and there are no turns.
    unsafe {
        pleach_speech_parse_turns(speech, words, count, std::ptr::null(), 0, one_sentence, result)
    }
}

/// As pleach_speech_parse(), for several speakers. `turns` are in order of their first words. A
/// sentence and a subtitle line end where the speaker changes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pleach_speech_parse_turns(
    speech: Option<&mut pleach_speech>,
    words: *const pleach_timed_word,
    count: usize,
    turns: *const pleach_speaker_turn,
    turn_count: usize,
    one_sentence: bool,
    result: Option<&mut pleach_result>,
) -> pleach_status {
    let read = || {
        let mut transcript = Transcript::default();
        // SAFETY: the header requires `count` words.
        for (index, word) in unsafe { borrow_array(words, count, "words") }?.iter().enumerate() {
            // SAFETY: the header requires that each has `length` readable bytes.
            let text = unsafe { borrow_str(word.text, word.length, format_args!("word {index}")) }?;
            let text = try_join([text])?;
            transcript.words.try_push(Word { text, start: word.start, end: word.end })?;
        }
        // SAFETY: the header requires `turn_count` turns.
        for (index, turn) in unsafe { borrow_array(turns, turn_count, "turns") }?.iter().enumerate()
        {
            let &pleach_speaker_turn { first_word, name, name_length } = turn;
            // SAFETY: the header requires that each name has `name_length` readable bytes.
            let name = unsafe { borrow_str(name, name_length, format_args!("turn {index}")) }?;
            let speaker = (!name.is_empty()).then(|| try_join([name])).transpose()?;
            transcript.turns.try_push(SpeakerTurn { first_word, speaker })?;
        }
        Ok(transcript)
    };
    catch_panic(|| pleach_speech::parse_with(speech, one_sentence, result, read))
}

/// Reads the `length` bytes of a SubRip or WebVTT file in UTF-8, and parses its words as
/// pleach_speech_parse() does. pleach_speech_write_subtitles() then keeps their styles and speakers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pleach_speech_parse_subtitles(
    speech: Option<&mut pleach_speech>,
    text: *const c_char,
    length: usize,
    result: Option<&mut pleach_result>,
) -> pleach_status {
    // SAFETY: the header requires `length` readable bytes.
    let read = || Ok(read_subtitles(unsafe { borrow_str(text, length, "text") }?, "text")?);
    catch_panic(|| pleach_speech::parse_with(speech, false, result, read))
}

/// Stores one of the last words. Its text has no NUL, and is valid until the next parse.
/// pleach_speech_break_costs() gives their number.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_speech_get_word(
    speech: Option<&pleach_speech>,
    index: usize,
    out: Option<&mut MaybeUninit<pleach_timed_word>>,
) -> pleach_status {
    catch_panic(|| {
        let words = require_non_null(speech, "speech")?.speech.words();
        let &Word { ref text, start, end } =
            words.get(index).ok_or_else(|| Failure::index("index", index, words.len()))?;
        let word = pleach_timed_word { text: text.as_ptr().cast(), length: text.len(), start, end };
        require_non_null(out, "out")?.write(word);
        Ok(())
    })
}

/// Stores the label, words and times of a node of one of the last sentences. Tokens of one word, such as
/// "do" and "n't", each have the whole word.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_speech_timing(
    speech: Option<&pleach_speech>,
    sentence: usize,
    node: usize,
    out: Option<&mut MaybeUninit<pleach_timing>>,
) -> pleach_status {
    catch_panic(|| {
        let sentences = require_non_null(speech, "speech")?.speech.sentences();
        let timed = sentences
            .get(sentence)
            .ok_or_else(|| Failure::index("sentence", sentence, sentences.len()))?;
        let nodes = timed.tree().nodes();
        let node = nodes.get(node).ok_or_else(|| Failure::index("node", node, nodes.len()))?;
        let (words, times) = (timed.words(node), timed.times(node));
        require_non_null(out, "out")?.write(pleach_timing {
            label: Some(timed.tree().label(node)).into(),
            word_start: words.start,
            word_end: words.end,
            start: times.start,
            end: times.end,
        });
        Ok(())
    })
}

/// For each of the last words, the number of constituents that a break after it is expected to split:
/// 0 after a sentence, and at least 1 within one. Their number is always stored in `count`.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_speech_break_costs(
    speech: Option<&pleach_speech>,
    count: Option<&mut MaybeUninit<usize>>,
) -> *const f32 {
    export_array(speech.map(|speech| speech.speech.break_costs()), count)
}

/// Writes the last words as a subtitle file, in the way of pleach_result_write(). NULL as the limits
/// means 42 columns, 2 lines and 7 seconds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pleach_speech_write_subtitles(
    speech: Option<&pleach_speech>,
    format: pleach_subtitles,
    limits: Option<&pleach_cue_limits>,
    buffer: *mut c_char,
    capacity: usize,
    length: Option<&mut MaybeUninit<usize>>,
) -> pleach_status {
    catch_panic(|| -> CallResult {
        let format = match format {
            PLEACH_SUBTITLES_SRT => SubtitleFormat::Srt,
            PLEACH_SUBTITLES_VTT => SubtitleFormat::Vtt,
            _ => return Err(Failure::unknown_constant("format", "PLEACH_SUBTITLES_", format)),
        };
        let handle = require_non_null(speech, "speech")?;
        let limits =
            limits.map_or(handle.limits, |&pleach_cue_limits { width, lines, duration }| {
                CueLimits { width, lines, duration, ..handle.limits }
            });
        let cues = handle.speech.cues(limits)?;
        // SAFETY: the header requires `capacity` writable bytes.
        unsafe {
            write_to_buffer(buffer, capacity, length, |out| write_subtitles(&cues, format, out))
        }
    })
}
