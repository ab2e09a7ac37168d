//! Groups the lines of a CoNLL-U file into one record for each sentence.

use std::collections::VecDeque;

use pleach::Result;
use pleach::tree::ConlluSentence;

use super::blocks::{Block, BlockLine};
use super::records::{MAX_SENTENCE_BYTES, Record};
use crate::source::LineError;

/// The lines of a sentence whose blank line has not been read yet.
#[derive(Default)]
pub struct PendingSentence {
    text: String,
    line_number: u64,
    offset: usize,
    has_row: bool,
    /// The first line that cannot be used, and why. It makes the whole sentence unusable.
    error: Option<(u64, LineError)>,
}

impl PendingSentence {
    pub fn push_line(&mut self, block: &Block, line: &BlockLine, queue: &mut VecDeque<Record>) {
        let text = line.range.clone().map(|range| &block.text[range]);
        let is_empty = self.text.is_empty() && self.error.is_none();
        // Comments before a blank line belong to the next sentence.
        if text.is_ok_and(|text| text.trim().is_empty()) && (self.has_row || is_empty) {
            return self.finish(queue);
        }
        if is_empty {
            (self.line_number, self.offset) = (line.number, line.offset);
        }
        self.has_row |= !text.is_ok_and(|text| text.starts_with('#') || text.trim().is_empty());
        let error = match text {
            Ok(text) if self.text.len() + text.len() <= MAX_SENTENCE_BYTES => {
                return self.text.push_str(text);
            }
            Ok(_) => LineError::SentenceTooLong { max_bytes: MAX_SENTENCE_BYTES },
            Err(error) => error,
        };
        self.error.get_or_insert((line.number, error));
    }

    /// Moves the sentence to `queue`, if there is one.
    pub fn finish(&mut self, queue: &mut VecDeque<Record>) {
        let Self { text, line_number, offset, has_row, error } = std::mem::take(self);
        match error {
            Some((line_number, error)) => {
                queue.push_back(Record::from_text(Err(error), line_number, offset));
            }
            None if has_row => queue.push_back(Record::from_text(Ok(&text), line_number, offset)),
            None => {}
        }
    }
}

impl Record {
    /// Replaces `sentence` with the record's lines.
    pub fn read_conllu(&self, sentence: &mut ConlluSentence) -> Result<()> {
        sentence.clear();
        let lines = self.text()?.lines().map(str::trim_end).zip(self.line_number..);
        for (line, line_number) in lines.filter(|(line, _)| !line.is_empty()) {
            (sentence.push_line(line, line_number))
                .map_err(|error| error.at(format_args!("line {line_number}")))?;
        }
        sentence.validate_ids()
    }
}
