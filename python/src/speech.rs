//! Parsing timed words, and writing subtitles.

use pleach::Options;
use pleach::speech::{
    self, CueLimits, Language, SpeakerTurn, Style, StyleSpan, SubtitleFormat, Transcript, Word,
};
use pyo3::prelude::*;

use crate::arguments::{convert_timeout, select_choice};
use crate::error::{Result, call_detached, call_library, write_string};
use crate::grammar::Grammar;
use crate::interrupt::{Cancel, InterruptibleCall};
use crate::tree::Tree;

/// A word's text, start and end.
type WordFields = (String, f64, f64);

/// A speaker turn's first word and speaker.
type TurnFields = (usize, Option<String>);

/// A style span's word or line, its range in code points, and its italic, bold and underline flags.
type StyleFields = (usize, usize, usize, bool, bool, bool);

/// A transcript's recording, channel, words, speaker turns, styles and cue starts.
type TranscriptFields =
    (String, String, Vec<WordFields>, Vec<TurnFields>, Vec<StyleFields>, Vec<usize>);

/// A cue's start, end, lines, styles and speakers.
type CueFields = (f64, f64, Vec<String>, Vec<StyleFields>, Vec<Option<String>>);

/// A sentence's tree, status and speaker, whether it is in another language, and the timing of each
/// node.
type SentenceFields<'a> = (Tree, &'static str, Option<&'a str>, bool, Vec<Timing>);

/// The range of a node's words, and their start and end time.
type Timing = (usize, usize, f64, f64);

fn get_word_fields(words: &[Word]) -> Vec<WordFields> {
    words.iter().map(|word| (word.text.clone(), word.start, word.end)).collect()
}

/// Converts a span in `text` from bytes to code points.
fn get_style_fields(span: &StyleSpan, text: &str) -> StyleFields {
    let [start, end] =
        [span.bytes.start, span.bytes.end].map(|offset| text[..offset].chars().count());
    (span.index, start, end, span.style.italic, span.style.bold, span.style.underline)
}

/// Converts a span of `words` from code points to bytes. The library rejects one that is out of range.
fn create_style_span(fields: StyleFields, words: &[Word]) -> StyleSpan {
    let (index, start, end, italic, bold, underline) = fields;
    let text = words.get(index).map_or("", |word| &word.text);
    let [start, end] = [start, end].map(|position| {
        let mut offsets = text.char_indices().map(|(offset, _)| offset).chain([text.len()]);
        offsets.nth(position).unwrap_or(position.max(text.len() + 1))
    });
    StyleSpan { index, bytes: start..end, style: Style { italic, bold, underline } }
}

fn create_transcript(fields: TranscriptFields) -> Transcript {
    let (recording, channel, words, turns, styles, cue_starts) = fields;
    let words =
        Vec::from_iter(words.into_iter().map(|(text, start, end)| Word { text, start, end }));
    let turns = turns.into_iter().map(|(first_word, speaker)| SpeakerTurn { first_word, speaker });
    let styles = styles.into_iter().map(|fields| create_style_span(fields, &words)).collect();
    Transcript { recording, channel, words, turns: turns.collect(), styles, cue_starts }
}

#[pyfunction]
pub fn read_transcripts(
    py: Python<'_>,
    data: &[u8],
    name: &str,
    tier: Option<&str>,
) -> Result<Vec<TranscriptFields>> {
    call_detached(py, || {
        let transcripts = speech::read_transcripts(data, name, tier)?.into_iter();
        let convert = |Transcript { recording, channel, words, turns, styles, cue_starts }| {
            let turns = turns.into_iter().map(|turn| (turn.first_word, turn.speaker));
            let styles = styles.iter().map(|span| get_style_fields(span, &words[span.index].text));
            (
                recording,
                channel,
                get_word_fields(&words),
                turns.collect(),
                styles.collect(),
                cue_starts,
            )
        };
        Ok(transcripts.map(convert).collect())
    })
}

/// The keyword arguments of `pleach.speech.parse`. None selects the library's default.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct SpeechArguments {
    language: Option<String>,
    one_sentence: bool,
    speed: Option<u32>,
    time_limit: Option<f64>,
}

#[pyclass(frozen, module = "pleach._pleach")]
pub struct Speech(speech::Speech);

#[pymethods]
impl Speech {
    /// Parses `transcript`. With `written_grammar`, for words with case and punctuation, the
    /// grammars are the English ones, and other languages are detected.
    #[new]
    fn new(
        py: Python<'_>,
        transcript: TranscriptFields,
        grammar: &Grammar,
        written_grammar: Option<&Grammar>,
        arguments: SpeechArguments,
        cancel: Option<&Cancel>,
    ) -> Result<Self> {
        let (mut options, call) = (Options::default(), InterruptibleCall::new(cancel));
        options.speed = arguments.speed.unwrap_or(options.speed);
        options.time_limit = convert_timeout("time_limit", arguments.time_limit)?;
        options.cancel = Some(call.cancel.clone());
        let mut parser = call_library(|| match written_grammar {
            Some(written) => speech::Parser::with_grammars(&written.0, &grammar.0, &options),
            None => speech::Parser::new(&grammar.0, &options),
        })?;
        parser.set_sentence_segmentation(!arguments.one_sentence);
        if written_grammar.is_some() {
            let language = arguments.language.as_deref().map_or(Ok(Language::Auto), str::parse);
            parser.set_language(call_library(|| language)?);
        }
        let transcript = create_transcript(transcript);
        call.run(py, || parser.parse_transcript(&transcript).map(Self))
    }

    fn words(&self) -> Vec<WordFields> {
        get_word_fields(self.0.words())
    }

    fn sentences(&self) -> Result<Vec<SentenceFields<'_>>> {
        let sentences = self.0.sentences().iter().map(|sentence| {
            let timings = sentence.tree().nodes().iter().map(|node| {
                let (words, times) = (sentence.words(node), sentence.times(node));
                (words.start, words.end, times.start, times.end)
            });
            let tree = Tree::new(sentence.tree().clone(), 0);
            (
                tree,
                sentence.status().name(),
                sentence.speaker(),
                sentence.is_other_language(),
                timings.collect(),
            )
        });
        call_library(|| Ok(sentences.collect()))
    }

    fn break_costs(&self) -> Vec<f32> {
        self.0.break_costs().to_vec()
    }

    fn cues(&self, py: Python<'_>, limits: LimitArguments) -> Result<Vec<CueFields>> {
        let convert = |speech::Cue { times, lines, styles, speakers }| {
            let styles = styles.iter().map(|span| get_style_fields(span, &lines[span.index]));
            let styles = styles.collect();
            (times.start, times.end, lines, styles, speakers)
        };
        Ok(self.create_cues(py, limits)?.into_iter().map(convert).collect())
    }

    fn write_subtitles(
        &self,
        py: Python<'_>,
        format: &str,
        limits: LimitArguments,
    ) -> Result<String> {
        let formats = [("srt", SubtitleFormat::Srt), ("vtt", SubtitleFormat::Vtt)];
        let format = select_choice("format", format, &formats)?;
        let cues = self.create_cues(py, limits)?;
        write_string(|text| speech::write_subtitles(&cues, format, text))
    }

    fn write_json(&self, recording: &str, channel: &str) -> Result<String> {
        write_string(|text| self.0.write_json(recording, channel, text))
    }

    fn write_textgrid(&self) -> Result<String> {
        write_string(|text| speech::write_textgrid(&[("1", &self.0)], text))
    }
}

/// The keyword arguments of `Speech.cues`. None selects the library's default.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct LimitArguments {
    width: Option<usize>,
    lines: Option<usize>,
    duration: Option<f64>,
    min_duration: Option<f64>,
    reading_speed: Option<f64>,
    min_gap: Option<f64>,
}

impl Speech {
    fn create_cues(&self, py: Python<'_>, arguments: LimitArguments) -> Result<Vec<speech::Cue>> {
        let default = CueLimits::default();
        let limits = CueLimits {
            width: arguments.width.unwrap_or(default.width),
            lines: arguments.lines.unwrap_or(default.lines),
            duration: arguments.duration.unwrap_or(default.duration),
            min_duration: arguments.min_duration.unwrap_or(default.min_duration),
            reading_speed: arguments.reading_speed.unwrap_or(default.reading_speed),
            min_gap: arguments.min_gap.unwrap_or(default.min_gap),
        };
        call_detached(py, || self.0.cues(limits))
    }
}
