//! Segments the input into records, one for each sentence, and groups them into batches.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, TryRecvError};
use std::time::Duration;

use pleach::text::MarkdownDocument;
use pleach::{Error, Result, text};

use super::blocks::{Block, BlockLine, spawn_reader};
use super::conllu::PendingSentence;
use crate::source::{LineError, LineReader, Source};

/// The maximum length of a sentence in bytes, and so of a line in the line layouts.
pub const MAX_SENTENCE_BYTES: usize = 1 << 20;

/// A Markdown document is read whole, because a link may be defined after its use.
const MAX_MARKDOWN_BYTES: usize = 1 << 26;

/// The parser sorts this many sentences by length at a time, so larger batches are no faster.
const MAX_BATCH_SIZE: usize = 256;
/// One thread parses fewer sentences than this faster than several threads.
const MIN_BATCH_SIZE: usize = 16;
/// Limits the batch size when each sentence has many trees.
const MAX_BATCH_TREES: usize = 1 << 13;
const MAX_BATCH_BYTES: usize = 1 << 18;

/// A sentence of running text may continue on the next line. On a terminal, it ends when no input
/// follows a complete line for this long.
const IDLE_TIMEOUT: Duration = Duration::from_secs(1);
/// The idle timeout after a line that ends in sentence-final punctuation.
const IDLE_TIMEOUT_AFTER_TERMINATOR: Duration = Duration::from_millis(20);

/// A sentence, or a line that cannot be used.
pub struct Record {
    /// A part of the input that adjacent records share.
    shared_text: Arc<str>,
    range: Result<Range<usize>, LineError>,
    /// The line on which it starts.
    pub line_number: u64,
    /// Its byte offset in the input.
    pub offset: usize,
    /// The document and the index of a sentence of Markdown.
    pub(super) markdown_sentence: Option<(Arc<MarkdownDocument>, usize)>,
}

impl Record {
    fn from_line(block: &Block, line: &BlockLine) -> Self {
        Self {
            shared_text: Arc::clone(&block.text),
            range: line.range.clone(),
            line_number: line.number,
            offset: line.offset,
            markdown_sentence: None,
        }
    }

    pub(super) fn from_text(
        text: Result<&str, LineError>,
        line_number: u64,
        offset: usize,
    ) -> Self {
        let (shared_text, range) =
            (text.unwrap_or_default().into(), text.map(|text| 0..text.len()));
        Self { shared_text, range, line_number, offset, markdown_sentence: None }
    }

    /// The text without its line ending.
    pub fn text(&self) -> Result<&str> {
        Ok(self.shared_text[self.range.clone()?].trim_ascii_end())
    }

    pub fn byte_count(&self) -> usize {
        self.range.as_ref().map_or(0, Range::len)
    }
}

/// Running text whose last sentence may be incomplete.
#[derive(Default)]
struct PendingText {
    text: String,
    line_number: u64,
    offset: usize,
}

impl PendingText {
    fn push_line(&mut self, text: &str, line: &BlockLine) {
        if self.text.is_empty() {
            (self.line_number, self.offset) = (line.number, line.offset);
        }
        self.text.push_str(text);
    }

    /// Moves the complete sentences to `queue`. With `is_final`, the last sentence is complete too.
    fn drain_sentences(&mut self, is_final: bool, queue: &mut VecDeque<Record>) {
        let text: Arc<str> = self.text[..].into();
        let mut ranges = text::sentences(&text).peekable();
        let (mut previous_start, mut consumed_len) = (0, text.len());
        while let Some(range) = ranges.next() {
            self.line_number += text[previous_start..range.start].matches('\n').count() as u64;
            previous_start = range.start;
            let can_grow = text.len() - range.start < MAX_SENTENCE_BYTES;
            if ranges.peek().is_none() && !is_final && can_grow && !text::is_finished(&text) {
                consumed_len = range.start;
                break;
            }
            queue.push_back(Record {
                shared_text: text.clone(),
                line_number: self.line_number,
                offset: self.offset + range.start,
                range: Ok(range),
                markdown_sentence: None,
            });
        }
        self.text.drain(..consumed_len);
        self.offset += consumed_len;
    }

    /// How long a terminal must be idle before this text is a complete sentence.
    fn idle_timeout(&self) -> Duration {
        let has_terminator = text::sentences(&format!("{}The next ", self.text)).nth(1).is_some();
        if has_terminator { IDLE_TIMEOUT_AFTER_TERMINATOR } else { IDLE_TIMEOUT }
    }
}

/// Reads a whole document as one block, whose offsets are those of the input. A line that cannot be
/// decoded is replaced by blank lines.
fn read_document(source: Source) -> Result<Block> {
    const BYTE_ORDER_MARK: &str = "\u{feff}";
    let name = source.name.clone();
    let mut reader = LineReader::for_running_text(source, MAX_SENTENCE_BYTES);
    let (mut text, mut lines) = (String::new(), Vec::new());
    while let Some(line) = reader.read_line()? {
        let (content, offset) = (line.text.unwrap_or_default(), line.offset);
        if offset + content.len() > MAX_MARKDOWN_BYTES {
            let message = format!("the Markdown is above the limit of {MAX_MARKDOWN_BYTES} bytes");
            return Err(Error::limit(message).at(name));
        }
        text.try_reserve(offset + content.len() - text.len())?;
        // The reader removes the byte-order marks before the first line.
        let padding = if lines.is_empty() { BYTE_ORDER_MARK } else { "\n" };
        text.extend(std::iter::repeat_n(padding, (offset - text.len()) / padding.len()));
        text.push_str(content);
        let range = line.text.map(|_| offset..text.len());
        lines.try_reserve(1)?;
        lines.push(BlockLine { range, number: line.number, offset });
    }
    Ok(Block { text: text.into(), lines, has_partial_line: false })
}

/// Reads the input's records in order.
pub struct RecordReader {
    /// `None` after the end of the input.
    blocks: Option<Receiver<Result<Block>>>,
    /// The read error that ended the input. It is returned after the records before it.
    error: Option<Error>,
    /// `None` in the line layouts.
    pending: Option<PendingText>,
    /// `None` unless the input is CoNLL-U.
    pending_conllu: Option<PendingSentence>,
    /// Whether a read can block indefinitely, as on a pipe whose writer waits for a result.
    can_block: bool,
    /// Whether an idle timeout ends a sentence. Only a terminal's timing affects the output.
    has_idle_timeout: bool,
    has_partial_line: bool,
    queue: VecDeque<Record>,
    thread_count: usize,
    trees_per_sentence: usize,
}

impl RecordReader {
    pub fn new(
        source: Source,
        is_running_text: bool,
        thread_count: usize,
        trees_per_sentence: usize,
    ) -> Result<Self> {
        let (can_block, has_idle_timeout) = (source.size.is_none(), source.is_terminal);
        let reader = match is_running_text {
            true => LineReader::for_running_text(source, MAX_SENTENCE_BYTES),
            false => LineReader::new(source, MAX_SENTENCE_BYTES),
        };
        Ok(Self {
            blocks: Some(spawn_reader(reader, thread_count + 1)?),
            error: None,
            pending: is_running_text.then(PendingText::default),
            pending_conllu: None,
            can_block,
            has_idle_timeout,
            has_partial_line: false,
            queue: VecDeque::new(),
            thread_count,
            trees_per_sentence,
        })
    }

    /// Reads the sentences of a CoNLL-U file.
    pub fn from_conllu(
        source: Source,
        thread_count: usize,
        trees_per_sentence: usize,
    ) -> Result<Self> {
        let reader = Self::new(source, false, thread_count, trees_per_sentence)?;
        Ok(Self { pending_conllu: Some(PendingSentence::default()), ..reader })
    }

    /// Reads a whole Markdown document, and queues its sentences and undecodable lines.
    pub fn from_markdown(
        source: Source,
        thread_count: usize,
        trees_per_sentence: usize,
    ) -> Result<Self> {
        let block = read_document(source)?;
        let document = Arc::new(MarkdownDocument::new(&block.text)?);
        let invalid_lines = block.lines.iter().filter(|line| line.range.is_err());
        let mut records: Vec<_> =
            invalid_lines.map(|line| Record::from_line(&block, line)).collect();
        records.try_reserve(document.sentence_count())?;
        for index in 0..document.sentence_count() {
            let range = document.get_source_range(index);
            let line_index = block.lines.partition_point(|line| line.offset <= range.start) - 1;
            records.push(Record {
                shared_text: Arc::clone(&block.text),
                line_number: block.lines[line_index].number,
                offset: range.start,
                range: Ok(range),
                markdown_sentence: Some((Arc::clone(&document), index)),
            });
        }
        records.sort_by_key(|record| record.offset);
        Ok(Self {
            blocks: None,
            error: None,
            pending: None,
            pending_conllu: None,
            can_block: false,
            has_idle_timeout: false,
            has_partial_line: false,
            queue: records.into(),
            thread_count,
            trees_per_sentence,
        })
    }

    /// Waits for the end of a sentence on a terminal too.
    pub fn without_idle_timeout(self) -> Self {
        Self { has_idle_timeout: false, ..self }
    }

    /// Replaces `batch` with the next records; it is empty at the end of the input. Blocks on a
    /// pipe or a terminal only while no record is available.
    pub fn read_batch(&mut self, batch: &mut Vec<Record>) -> Result<()> {
        batch.clear();
        while !self.is_queue_full() && self.receive_block() {}
        // Batches shrink near the end of the input, so that the threads finish together.
        let batch_size = (self.queue.len().div_ceil(self.thread_count))
            .clamp(MIN_BATCH_SIZE, MAX_BATCH_SIZE)
            .min(MAX_BATCH_TREES.div_ceil(self.trees_per_sentence));
        let mut byte_count = 0;
        while batch.len() < batch_size
            && byte_count < MAX_BATCH_BYTES
            && let Some(record) = self.queue.pop_front()
        {
            byte_count += record.byte_count();
            batch.push(record);
        }
        self.error.take_if(|_| batch.is_empty()).map_or(Ok(()), Err)
    }

    fn is_queue_full(&self) -> bool {
        let ends = self.queue.front().zip(self.queue.back());
        let byte_count = ends.map_or(0, |(first, last)| last.offset - first.offset);
        self.queue.len() >= self.thread_count * MAX_BATCH_SIZE
            || byte_count >= self.thread_count * MAX_BATCH_BYTES
    }

    /// Handles the next block, idle timeout or end of input. Returns whether to call it again.
    fn receive_block(&mut self) -> bool {
        let Some(blocks) = &self.blocks else { return false };
        let received = if self.can_block && !self.queue.is_empty() {
            match blocks.try_recv() {
                Err(TryRecvError::Empty) => return false,
                received => received.map_err(|_| RecvTimeoutError::Disconnected),
            }
        } else if self.has_idle_timeout
            && !self.has_partial_line
            && let Some(pending) = self.pending.as_ref().filter(|pending| !pending.text.is_empty())
        {
            blocks.recv_timeout(pending.idle_timeout())
        } else {
            blocks.recv().map_err(RecvTimeoutError::from)
        };
        match received {
            Ok(Ok(block)) => {
                self.enqueue_block(&block);
                return true;
            }
            Ok(Err(error)) => self.error = Some(error),
            Err(RecvTimeoutError::Disconnected) => self.blocks = None,
            Err(RecvTimeoutError::Timeout) => {}
        }
        if let Some(pending) = &mut self.pending {
            pending.drain_sentences(true, &mut self.queue);
        }
        if let Some(sentence) = self.pending_conllu.as_mut().filter(|_| self.error.is_none()) {
            sentence.finish(&mut self.queue);
        }
        true
    }

    fn enqueue_block(&mut self, block: &Block) {
        self.has_partial_line = block.has_partial_line;
        if let Some(sentence) = &mut self.pending_conllu {
            block.lines.iter().for_each(|line| sentence.push_line(block, line, &mut self.queue));
            return;
        }
        let Some(pending) = &mut self.pending else {
            self.queue.extend(block.lines.iter().map(|line| Record::from_line(block, line)));
            return;
        };
        for line in &block.lines {
            let Ok(range) = &line.range else {
                pending.drain_sentences(true, &mut self.queue);
                self.queue.push_back(Record::from_line(block, line));
                continue;
            };
            pending.push_line(&block.text[range.clone()], line);
            // The length limit applies after each line, because block boundaries depend on timing.
            if pending.text.len() >= MAX_SENTENCE_BYTES {
                pending.drain_sentences(false, &mut self.queue);
            }
        }
        pending.drain_sentences(false, &mut self.queue);
    }
}
