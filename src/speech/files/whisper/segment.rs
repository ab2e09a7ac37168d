//! A segment of a recognizer's output, and the repair of its pieces' spacing and times.

use std::mem;

use crate::Result;
use crate::memory::Grow;
use crate::speech::script::is_unspaced_boundary;
use crate::speech::words::{interpolate, round_seconds};

/// The bytes of a segment's text that are skipped in search of the next piece, and the most that
/// unmatched pieces add.
const SEARCH_BYTES: usize = 48;
const MAX_EXTRA_SEARCH_BYTES: usize = 1024;
/// The seconds by which tokens may precede their segment if both are on one timeline.
const TIMELINE_TOLERANCE: f64 = 0.2;
/// The assumed duration of a character where an end time is missing, in seconds.
const CHARACTER_DURATION: f64 = 0.08;

/// A word, a token or a character. As in Whisper, white space before it starts a new word.
#[derive(Default)]
pub(super) struct Piece {
    pub text: String,
    pub start: Option<f64>,
    pub end: Option<f64>,
    pub speaker: Option<String>,
}

#[derive(Default)]
pub(super) struct Segment {
    /// The index in the file, for error messages.
    pub index: usize,
    /// The whole segment.
    pub whole: Piece,
    pub pieces: Vec<Piece>,
    /// Whether another speaker follows.
    pub ends_turn: bool,
}

fn is_punctuation(c: char) -> bool {
    !c.is_alphanumeric() && !c.is_whitespace()
}

/// Finds `word` in the first `max_offset` bytes of `text`, ignoring ASCII case. After skipped
/// letters or digits, it must be a whole word.
fn find_word(text: &str, word: &str, max_offset: usize) -> Option<usize> {
    let offsets = text.char_indices().map(|(offset, _)| offset);
    offsets.take_while(|&offset| offset <= max_offset).find(|&offset| {
        let (before, rest) = text.split_at(offset);
        rest.split_at_checked(word.len()).is_some_and(|(found, after)| {
            let is_whole = |c: Option<char>| c.is_none_or(|c| !c.is_ascii_alphanumeric());
            found.eq_ignore_ascii_case(word)
                && (!before.contains(char::is_alphanumeric)
                    || is_whole(before.chars().next_back()) && is_whole(after.chars().next()))
        })
    })
}

/// Adds the text that was `skipped` before a matched piece to `pieces`, and returns its part that
/// starts the matched piece. If `is_replaced`, unmatched pieces stand for the skipped words.
fn append_skipped<'a>(
    pieces: &mut Vec<Piece>,
    skipped: &'a str,
    is_replaced: bool,
) -> Result<&'a str> {
    let (mut body, prefix) = match skipped.trim_end_matches(is_punctuation) {
        spaced if spaced.ends_with(char::is_whitespace) || pieces.is_empty() => {
            skipped.split_at(spaced.trim_end().len())
        }
        _ => (skipped, ""),
    };
    if is_replaced && body.contains(char::is_alphanumeric) {
        body = &body[body.trim_end_matches(is_punctuation).len()..];
    }
    if let Some(last) = pieces.last_mut() {
        let punctuation;
        (punctuation, body) = match body.contains(char::is_alphanumeric) {
            true => body.split_at(body.len() - body.trim_start_matches(is_punctuation).len()),
            false => (body, ""),
        };
        if !(is_replaced && last.text.ends_with(punctuation)) {
            last.text.push_str(punctuation);
        }
    }
    if !body.is_empty() {
        pieces.try_push(Piece { text: body.into(), ..Piece::default() })?;
    }
    Ok(prefix)
}

impl Segment {
    /// The time by which segments are sorted.
    pub fn get_start(&self) -> Option<f64> {
        self.whole.start.or_else(|| self.pieces.iter().find_map(|piece| piece.start))
    }

    /// Gives the pieces the white space and punctuation of the segment's text, which WhisperX and
    /// OpenAI's API omit from them. Words that only the text has become untimed pieces. A piece that
    /// the text lacks replaces the text in its position.
    pub fn align_pieces(&mut self) -> Result<()> {
        let has_leading_spaces = self.pieces.iter().any(|piece| piece.text.starts_with(' '));
        let (mut rest, mut unmatched_bytes) = (&self.whole.text[..], 0);
        for mut piece in mem::take(&mut self.pieces) {
            let word = piece.text.trim();
            let max_offset = SEARCH_BYTES + MAX_EXTRA_SEARCH_BYTES.min(2 * unmatched_bytes);
            if word.is_empty() && !rest.is_empty() {
                continue;
            } else if let Some(offset) = find_word(rest, word, max_offset) {
                let is_replaced = mem::take(&mut unmatched_bytes) > 0;
                let prefix = append_skipped(&mut self.pieces, &rest[..offset], is_replaced)?;
                let matched;
                (matched, rest) = rest[offset..].split_at(word.len());
                piece.text = [prefix, matched].concat();
            } else {
                let after_punctuation = rest.trim_start_matches(is_punctuation);
                if let Some(last) = self.pieces.last_mut()
                    && after_punctuation.starts_with(char::is_whitespace)
                {
                    last.text.push_str(&rest[..rest.len() - after_punctuation.len()]);
                    rest = after_punctuation;
                }
                unmatched_bytes += word.len() + 1;
                let previous = self.pieces.last().map_or(word, |last| &last.text);
                if !has_leading_spaces && !is_unspaced_boundary(previous, word) {
                    piece.text.insert(0, ' ');
                }
            }
            self.pieces.try_push(piece)?;
        }
        let suffix = append_skipped(&mut self.pieces, rest, unmatched_bytes > 0)?;
        if let Some(last) = self.pieces.last_mut() {
            last.text.push_str(suffix);
        }
        Ok(())
    }

    /// Maps the pieces' times linearly onto the segment's, if they are on another timeline. With
    /// `--vad`, whisper.cpp's token times refer to the audio without its silences.
    pub fn map_piece_times(&mut self, is_whisper_cpp: bool) {
        let first = self.pieces.iter().filter_map(|piece| piece.start).reduce(f64::min);
        let last = self.pieces.iter().filter_map(|piece| piece.end).reduce(f64::max);
        let (Some(start), Some(end), Some(first), Some(last)) =
            (self.whole.start, self.whole.end, first, last)
        else {
            return;
        };
        let is_early = |time: f64, bound: f64| time < bound - TIMELINE_TOLERANCE;
        if is_early(last, start) || is_whisper_cpp && is_early(first, start) && is_early(last, end)
        {
            let map = |time: f64| {
                let fraction = ((time - first) / (last - first)).clamp(0.0, 1.0);
                (first < last).then(|| round_seconds(start + fraction * (end - start)))
            };
            for piece in &mut self.pieces {
                (piece.start, piece.end) = (piece.start.and_then(map), piece.end.and_then(map));
            }
        }
    }

    /// Gives each run of untimed pieces the time between its neighbors, or else the segment's
    /// bounds. `previous_end` and `next_start` are those of the adjacent segments.
    pub fn fill_missing_times(&mut self, previous_end: f64, next_start: Option<f64>) {
        let get_weight = |piece: &Piece| piece.text.chars().count().max(1);
        let (mut index, mut reached) = (0, self.whole.start.unwrap_or(previous_end));
        while let Some(piece) = self.pieces.get(index) {
            let start = piece.start.unwrap_or(reached);
            let later = self.pieces[index + 1..].iter();
            let run_end = match (piece.start, piece.end) {
                (_, Some(_)) => index + 1,
                _ => index + 1 + later.take_while(|piece| piece.start.is_none()).count(),
            };
            let total = self.pieces[index..run_end].iter().map(get_weight).sum();
            let next = self.pieces.get(run_end).map_or(self.whole.end, |next| next.start);
            let estimate = round_seconds(start + total as f64 * CHARACTER_DURATION);
            let end = piece.end.or(next).unwrap_or(estimate.min(next_start.unwrap_or(estimate)));
            // Token times are estimates, which may run backwards a little.
            let (end, mut done) = (end.max(start), 0);
            for piece in &mut self.pieces[index..run_end] {
                piece.start = Some(interpolate(start, end, done, total));
                done += get_weight(piece);
                piece.end = Some(interpolate(start, end, done, total));
            }
            (index, reached) = (run_end, end);
        }
    }
}
