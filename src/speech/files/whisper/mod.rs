//! The JSON of Whisper and its ports.
//!
//! | writer | segments | pieces | times |
//! |---|---|---|---|
//! | openai-whisper, WhisperX | `segments` | their `words` | `start` and `end` |
//! | OpenAI's API | `segments` | the top-level `words` | `start` and `end` |
//! | whisper.cpp | `transcription` | their `tokens` | `offsets`, in milliseconds |
//! | transformers | `chunks` | none | `timestamp` |

mod segment;
mod syntax;

use serde_json::Value;

use self::segment::{Piece, Segment};
use self::syntax::Utf8Joiner;
pub(super) use self::syntax::parse_json;
use crate::memory::{Grow, try_collect, try_join};
use crate::speech::script::{allows_break, is_unspaced_boundary};
use crate::speech::words::{append_words, is_silence};
use crate::speech::{SpeakerTurn, Transcript, Word};
use crate::{Error, Result};

/// The longest pause within a word that whisper.cpp splits between segments, in seconds.
const MAX_PAUSE_IN_WORD: f64 = 0.5;

pub(super) fn is_whisper_cpp(json: &Value) -> bool {
    json["transcription"].is_array()
}

fn get_list<'a>(json: &'a Value, key: &str) -> &'a [Value] {
    json[key].as_array().map_or(&[], Vec::as_slice)
}

/// Removes special tokens such as `<|endoftext|>`, `[_BEG_]` and `[_TT_150]`.
fn remove_special_tokens(mut text: String) -> String {
    for (open, close) in [("<|", "|>"), ("[_", "]")] {
        let mut parts = text.split(open);
        let mut kept = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            match part.split_once(close) {
                Some((name, rest)) if !name.contains(' ') => kept.push_str(rest),
                _ => kept.extend([open, part]),
            }
        }
        text = kept;
    }
    text
}

fn read_piece(json: &Value, joiner: &mut Utf8Joiner) -> Result<Piece> {
    let text = json["word"].as_str().or(json["text"].as_str()).unwrap_or_default();
    let [start, end] = [(0, "start", "from"), (1, "end", "to")].map(|(index, key, offset_key)| {
        let milliseconds = json["offsets"][offset_key].as_f64();
        json[key].as_f64().or(json["timestamp"][index].as_f64()).or(milliseconds.map(|ms| ms / 1e3))
    });
    let speaker = match &json["speaker"] {
        // whisper.cpp's `--diarize` writes `?` where it cannot tell.
        Value::String(name) if name != "?" => Some(name.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    };
    Ok(Piece { text: remove_special_tokens(joiner.decode(text)?), start, end, speaker })
}

fn require_text(json: &Value) -> Result<()> {
    let has_text = json["word"].is_string() || json["text"].is_string();
    has_text.then_some(()).ok_or_else(|| Error::input("the object has no `text` or `word`"))
}

fn read_pieces(list: &[Value], joiner: &mut Utf8Joiner) -> Result<Vec<Piece>> {
    let mut pieces = Vec::new();
    for json in list {
        require_text(json)?;
        let piece = read_piece(json, joiner)?;
        // Where a program has decoded each token alone, only the segment's text is intact.
        if !piece.text.is_empty() && !piece.text.contains(char::REPLACEMENT_CHARACTER) {
            pieces.try_push(piece)?;
        }
    }
    Ok(pieces)
}

fn read_segments(list: &[Value], key: &str, pieces_key: &str) -> Result<Vec<Segment>> {
    let (mut text_joiner, mut piece_joiner) = Default::default();
    try_collect(list.iter().enumerate().map(|(index, json)| {
        let mut read_segment = || {
            let whole = read_piece(json, &mut text_joiner)?;
            let mut pieces = read_pieces(get_list(json, pieces_key), &mut piece_joiner)?;
            if pieces.iter().all(|piece| piece.start.is_none()) {
                pieces.clear();
                require_text(json)?;
                if ["start", "offsets", "timestamp"].iter().all(|key| json.get(key).is_none()) {
                    let message = "the segment has no `start` and `end`, `offsets` or `timestamp`";
                    return Err(Error::input(message));
                }
            }
            Ok(Segment { index, whole, pieces, ends_turn: json["speaker_turn_next"] == true })
        };
        read_segment().map_err(|error| error.at(format_args!("{key}[{index}]")))
    }))
}

/// Returns the segments, and the key of their list.
fn find_segments(json: &Value) -> Result<(Vec<Segment>, &'static str)> {
    let read_single_segment = |text: &str, list: &[Value], key: &'static str| {
        let pieces =
            read_pieces(list, &mut Utf8Joiner::default()).map_err(|error| error.at(key))?;
        if pieces.iter().all(|piece| piece.start.is_none()) && !pieces.is_empty() {
            return Err(Error::input("no element has a start time").at(key));
        }
        let whole = Piece { text: remove_special_tokens(text.into()), ..Piece::default() };
        Ok((vec![Segment { whole, pieces, ..Segment::default() }], key))
    };
    let [segments, words, chunks] = ["segments", "words", "chunks"].map(|key| get_list(json, key));
    let text = json["text"].as_str();
    let is_character =
        |chunk: &Value| chunk["text"].as_str().is_some_and(|t| t.chars().count() == 1);
    if let Some(list) = json.as_array() {
        Ok((read_segments(list, "", "words")?, ""))
    } else if is_whisper_cpp(json) {
        let key = "transcription";
        Ok((read_segments(get_list(json, key), key, "tokens")?, key))
    } else if !words.is_empty() && segments.iter().all(|json| get_list(json, "words").is_empty()) {
        let joined = try_join(segments.iter().filter_map(|segment| segment["text"].as_str()))?;
        read_single_segment(text.filter(|text| !text.is_empty()).unwrap_or(&joined), words, "words")
    } else if let Some(text) =
        text.filter(|_| !chunks.is_empty() && chunks.iter().all(is_character))
    {
        // transformers with `return_timestamps="char"`.
        read_single_segment(text, chunks, "chunks")
    } else if let Some(key) =
        ["segments", "chunks", "words"].into_iter().find(|k| json[k].is_array())
    {
        Ok((read_segments(get_list(json, key), key, "words")?, key))
    } else {
        Err(Error::input(
            "the JSON has no timed text: expected a list of segments, or an object with \
             `segments`, `transcription`, `chunks` or `words`",
        ))
    }
}

/// Joins pieces into the words and speaker turns of a transcript.
#[derive(Default)]
struct TranscriptBuilder {
    transcript: Transcript,
    /// Whether the next piece may continue the last word.
    is_word_open: bool,
    /// The speaker of the next word, and whether that word starts a turn.
    speaker: Option<String>,
    starts_turn: bool,
}

impl TranscriptBuilder {
    /// Ends the last word, and removes it if it marks silence.
    fn close_word(&mut self) {
        let Transcript { words, turns, .. } = &mut self.transcript;
        if words.pop_if(|word| is_silence(&word.text)).is_some() {
            self.starts_turn |= turns.pop_if(|turn| turn.first_word == words.len()).is_some();
        }
        self.is_word_open = false;
    }

    fn add_piece(&mut self, piece: Piece) -> Result<()> {
        let Piece { text, start, end, speaker } = piece;
        let (start, end) = start.zip(end).expect("missing times have been filled");
        Word::check_times(start, end)?;
        if speaker.is_some() && speaker != self.speaker {
            (self.speaker, self.starts_turn) = (speaker, true);
        }
        let continues_word = self.is_word_open
            && text.starts_with(|c: char| !c.is_whitespace())
            && self.transcript.words.last().is_some_and(|last| !allows_break(&last.text, &text));
        if !continues_word {
            self.close_word();
        }
        let Transcript { words, turns, .. } = &mut self.transcript;
        let start = words.last().map_or(start, |last| last.start.max(start));
        let first = words.len();
        append_words(&text, start, end.max(start), words)?;
        if continues_word {
            let suffix = words.remove(first);
            let last = &mut words[first - 1];
            last.text.try_reserve(suffix.text.len())?;
            last.text.push_str(&suffix.text);
            last.end = last.end.max(suffix.end);
        }
        // The last word may be the start of a silence label, so `close_word` checks it.
        let last = words.len().saturating_sub(1).max(first);
        words.extract_if(first..last, |word| is_silence(&word.text)).for_each(drop);
        if first < words.len() && std::mem::take(&mut self.starts_turn) {
            turns.try_push(SpeakerTurn { first_word: first, speaker: self.speaker.clone() })?;
        }
        self.is_word_open = text.ends_with(|c: char| !c.is_whitespace());
        Ok(())
    }

    /// Adds a segment whose times are filled. With `may_continue_word`, a segment that does not
    /// start with white space continues the last word.
    fn add_segment(&mut self, mut segment: Segment, may_continue_word: bool) -> Result<()> {
        if let (Some(last), Some(first)) = (self.transcript.words.last(), segment.pieces.first()) {
            let is_adjacent =
                first.start.is_some_and(|start| start - last.end <= MAX_PAUSE_IN_WORD);
            let is_unspaced = is_unspaced_boundary(&last.text, &first.text);
            if !(is_adjacent && (may_continue_word || is_unspaced)) {
                self.close_word();
            }
        }
        if let Some(first) = segment.pieces.first_mut() {
            first.speaker = first.speaker.take().or(segment.whole.speaker);
        }
        segment.pieces.into_iter().try_for_each(|piece| self.add_piece(piece))?;
        if segment.ends_turn {
            self.close_word();
            (self.speaker, self.starts_turn) = (None, true);
        }
        Ok(())
    }
}

/// Returns the words and speaker turns, without a recording or a channel.
pub(super) fn read_transcript(json: &Value) -> Result<Transcript> {
    let ((segments, key), is_cpp) = (find_segments(json)?, is_whisper_cpp(json));
    // A segment without a start stays after its predecessor.
    let mut segments = try_collect(segments.into_iter().scan(0.0, |start, segment| {
        *start = segment.get_start().unwrap_or(*start);
        Some(Ok((*start, segment)))
    }))?;
    segments.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.index.cmp(&b.1.index)));

    let (mut builder, mut has_leading_spaces) = (TranscriptBuilder::default(), false);
    let mut segments = segments.into_iter().map(|(_, segment)| segment).peekable();
    while let Some(mut segment) = segments.next() {
        let index = segment.index;
        if is_silence(&segment.whole.text) {
            segment.pieces.clear();
        } else if segment.pieces.is_empty() {
            let text = std::mem::take(&mut segment.whole.text);
            segment.pieces.try_push(Piece { text, ..Piece::default() })?;
        } else {
            segment.map_piece_times(is_cpp);
            segment.align_pieces()?;
        }
        let previous_end = builder.transcript.words.last().map_or(0.0, |word| word.end);
        segment.fill_missing_times(previous_end, segments.peek().and_then(Segment::get_start));
        // With `--max-len`, whisper.cpp may end a segment within a word. Programs that trim the
        // segments give only whole words.
        has_leading_spaces |= segment.pieces.first().is_some_and(|p| p.text.starts_with(' '));
        builder
            .add_segment(segment, is_cpp && has_leading_spaces)
            .map_err(|error| error.at(format_args!("{key}[{index}]")))?;
    }
    builder.close_word();
    Ok(builder.transcript)
}
