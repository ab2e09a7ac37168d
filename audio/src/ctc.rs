//! Greedy CTC decoding, and the joining of windows between words.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use crate::config::read_json;
use crate::windows::frame_to_seconds;
use crate::{Error, Result, Word};

/// The model's best label for a frame.
#[derive(Clone, Copy, PartialEq)]
pub enum Label {
    Blank,
    Space,
    Letter(u32),
}

pub struct Vocabulary {
    tokens: Vec<String>,
    blank: usize,
}

impl Vocabulary {
    pub fn read(path: &Path, size: usize, blank: usize) -> Result<Self> {
        let mut tokens = vec![String::new(); size];
        for (token, index) in read_json::<HashMap<String, usize>>(path)? {
            if let Some(slot) = tokens.get_mut(index) {
                *slot = token;
            }
        }
        if tokens.iter().all(String::is_empty) {
            return Err(Error::new(path, "no token is among the model's outputs"));
        }
        Ok(Self { tokens, blank })
    }

    pub fn get_label(&self, index: u32) -> Label {
        match self.tokens[index as usize].as_str() {
            _ if index as usize == self.blank => Label::Blank,
            "" | "<pad>" | "<s>" | "</s>" => Label::Blank,
            "|" | " " => Label::Space,
            _ => Label::Letter(index),
        }
    }

    pub fn decode_words(&self, labels: &[Label]) -> Vec<Word> {
        let word = |span: Range<usize>| {
            let (start, end) = (frame_to_seconds(span.start), frame_to_seconds(span.end));
            let letters = labels[span].chunk_by(|a, b| a == b).filter_map(|run| match run[0] {
                Label::Letter(index) => Some(self.tokens[index as usize].as_str()),
                _ => None,
            });
            Word { text: letters.collect(), start, end }
        };
        find_word_spans(labels).into_iter().map(word).collect()
    }
}

/// The frames of each word, from its first letter to its last.
fn find_word_spans(labels: &[Label]) -> Vec<Range<usize>> {
    let (mut spans, mut start) = (Vec::new(), 0);
    for piece in labels.split(|&label| label == Label::Space) {
        let mut letters = (0..piece.len()).filter(|&frame| piece[frame] != Label::Blank);
        if let Some(first) = letters.next() {
            spans.push(start + first..start + letters.next_back().unwrap_or(first) + 1);
        }
        start += piece.len() + 1;
    }
    spans
}

/// Adds a window that begins at the frame `start`. Two windows may place a letter a frame apart,
/// so they are joined in the longest pause that both contain, or failing that between letters.
pub fn merge_window(labels: &mut Vec<Label>, start: usize, window: &[Label]) {
    let earlier = &labels[start..];
    let overlap = earlier.len();
    // Labels are least accurate at the edges of a window.
    let middle = overlap / 4..overlap - overlap / 4;
    let words = [find_word_spans(earlier), find_word_spans(window)].concat();
    let pause = find_longest_run_center(middle.clone(), |frame| {
        !words.iter().any(|word| word.contains(&frame))
    });
    let is_blank = |frame: usize| earlier[frame] == Label::Blank && window[frame] == Label::Blank;
    let split = pause.or_else(|| find_longest_run_center(middle, is_blank)).unwrap_or(overlap / 2);
    labels.truncate(start + split);
    labels.extend(&window[split..]);
    if pause.is_some() {
        // The windows' own spaces may each be on the side that is dropped.
        labels[start + split] = Label::Space;
    }
}

/// The middle of the longest run of frames that satisfy `predicate`.
fn find_longest_run_center(
    frames: Range<usize>,
    predicate: impl Fn(usize) -> bool,
) -> Option<usize> {
    let (mut best, mut start) = (0..0, frames.start);
    for frame in frames {
        if !predicate(frame) {
            start = frame + 1;
        } else if frame + 1 - start > best.len() {
            best = start..frame + 1;
        }
    }
    (!best.is_empty()).then(|| best.start + best.len() / 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The transcript of two windows, written with a character for each frame.
    fn transcribe_windows(earlier: &str, start: usize, later: &str) -> String {
        let tokens = (0..128u8).map(|byte| char::from(byte).to_string()).collect();
        let vocabulary = Vocabulary { tokens, blank: usize::from(b'.') };
        let mut labels = Vec::new();
        for (start, text) in [(0, earlier), (start, later)] {
            let window: Vec<_> =
                text.bytes().map(|byte| vocabulary.get_label(byte.into())).collect();
            merge_window(&mut labels, start, &window);
        }
        assert_eq!(labels.len(), start + later.len());
        let words: Vec<_> =
            vocabulary.decode_words(&labels).into_iter().map(|word| word.text).collect();
        words.join(" ")
    }

    #[test]
    fn a_letter_that_moves_across_the_middle_is_neither_doubled_nor_lost() {
        assert_eq!(
            transcribe_windows("a|so.|..b..e|.....", 2, "so.|....b.e|...al.l"),
            "a so be all"
        );
        assert_eq!(
            transcribe_windows("a|so.|....be|.....", 2, "so.|..b...e|...al.l"),
            "a so be all"
        );
    }

    #[test]
    fn a_space_that_moves_across_the_split_is_kept() {
        assert_eq!(transcribe_windows("abb......|cc", 0, "abb|......ccd"), "ab cd");
    }

    #[test]
    fn a_word_that_fills_the_overlap_stays_whole() {
        assert_eq!(transcribe_windows("ab.c....d.ef", 0, "ab..c..d..efg"), "abcdefg");
    }
}
