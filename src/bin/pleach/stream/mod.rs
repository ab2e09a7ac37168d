//! Streams sentences through parsing threads.
//!
//! One thread reads `blocks` of lines. Each worker takes a `batch` of `records`, and tokenizes,
//! parses and formats it. The main thread writes the batches in order (`pipeline`).

mod batch;
mod blocks;
mod conllu;
mod pipeline;
mod records;

use std::io;

use clap::ValueEnum;
use pleach::Result;
use pleach::text::{self, Conventions};
use pleach::tree::Sentence;

use self::batch::Warning;
pub use self::batch::{Batch, BatchProcessor};
pub use self::records::{MAX_SENTENCE_BYTES, Record, RecordReader};
use crate::console;
use crate::output::RecordWriter;
use crate::source::Source;

/// The layouts of unannotated sentences.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Layout {
    /// Running text
    Text,
    /// One untokenized sentence per line
    Lines,
    /// One sentence per line, with whitespace between tokens
    Tokens,
}

impl Layout {
    /// Replaces `sentence` with the tokens of `record`.
    pub fn read_sentence(
        self,
        record: &Record,
        conventions: Conventions,
        sentence: &mut Sentence,
    ) -> Result<()> {
        if let Some((document, index)) = &record.markdown_sentence {
            return document.tokenize_sentence(*index, conventions, sentence);
        }
        match self {
            Self::Text => text::tokenize(record.text()?, record.offset, conventions, sentence),
            Self::Lines => text::tokenize(record.text()?, 0, conventions, sentence),
            Self::Tokens => sentence.set_tokens(record.text()?.split_whitespace()),
        }
    }
}

/// How the input is divided into records.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Segmentation {
    /// Each line is a record.
    Lines,
    /// Each sentence of running text is a record.
    Text,
    /// Each sentence of a Markdown document is a record.
    Markdown,
    /// Each sentence of a CoNLL-U file is a record.
    Conllu,
}

pub struct Stream {
    pub source: Source,
    pub segmentation: Segmentation,
    pub thread_count: usize,
    /// The maximum number of trees that are written for a sentence.
    pub trees_per_sentence: usize,
}

impl Stream {
    /// As [`Self::write_batches`] for a command's only input: it then finishes `writer`.
    pub fn run<P: BatchProcessor>(
        self,
        create_processor: impl Fn() -> Result<P> + Clone + Send + 'static,
        mut writer: RecordWriter<impl io::Write>,
        visit: impl FnMut(&Batch) -> Result<()>,
    ) -> Result<()> {
        let result = self.write_batches(create_processor, &mut writer, visit);
        writer.finish(result)
    }

    /// Writes each batch's output to `writer` and its warnings to standard error, and then calls
    /// `visit` with it, in input order.
    pub fn write_batches<P: BatchProcessor>(
        self,
        create_processor: impl Fn() -> Result<P> + Clone + Send + 'static,
        writer: &mut RecordWriter<impl io::Write>,
        mut visit: impl FnMut(&Batch) -> Result<()>,
    ) -> Result<()> {
        let Self { source, segmentation, thread_count, trees_per_sentence } = self;
        let bar = console::create_streaming_progress_bar("parsing", source.size);
        let (name, mut sentence_count) = (source.name.clone(), 0);
        let records = if segmentation == Segmentation::Markdown {
            RecordReader::from_markdown(source, thread_count, trees_per_sentence)?
        } else if segmentation == Segmentation::Conllu {
            RecordReader::from_conllu(source, thread_count, trees_per_sentence)?
        } else {
            let is_running_text = segmentation == Segmentation::Text;
            RecordReader::new(source, is_running_text, thread_count, trees_per_sentence)?
        };
        pipeline::process_records(records, thread_count, create_processor, |batch| {
            writer.write_records(&batch.output)?;
            writer.flush()?;
            for Warning { line_number, message, is_skipped } in &batch.warnings {
                let report = if *is_skipped { console::report_skipped } else { console::warn };
                report(format!("{name}:{line_number}: {message}"));
            }
            sentence_count += batch.records.len();
            bar.set_message(format!("{sentence_count} sentences"));
            bar.set_position(batch.records.last().map_or(0, |record| record.offset as u64));
            visit(batch)
        })
    }
}
