//! Reads and parses a batch of records.

use pleach::tree::ConlluSentence;
use pleach::{Error, Grammar, Input, Parse, Parser, Result, Status};

use super::args::InputLayout;
use super::jsonl;
use crate::stream::{Batch, Layout, Record, Segmentation};

/// The buffers of a longer sentence are freed, so that not every slot grows to its size.
const MAX_RETAINED_SENTENCE_BYTES: usize = 1 << 12;

/// What a record holds besides its sentence and constraints.
#[derive(Default)]
pub struct RecordMetadata {
    /// The `id` member of a JSONL record, as JSON text.
    pub id: Option<String>,
    /// The lines of a CoNLL-U record.
    pub conllu: ConlluSentence,
}

/// One thread's parser and buffers. The vectors are indexed by record.
pub struct BatchParser {
    parser: Parser,
    pub layout: InputLayout,
    /// Whether to count each sentence's parses instead of finding its tree.
    pub counts_parses: bool,
    inputs: Vec<Input>,
    parses: Vec<Parse>,
    read_errors: Vec<Option<Error>>,
    metadata: Vec<RecordMetadata>,
}

impl BatchParser {
    pub fn new(parser: Parser, layout: InputLayout) -> Self {
        Self {
            parser,
            layout,
            counts_parses: false,
            inputs: Vec::new(),
            parses: Vec::new(),
            read_errors: Vec::new(),
            metadata: Vec::new(),
        }
    }

    /// Parses the records and adds their warnings to `batch`. Calls `visit` with each record's
    /// index, its parse or the reason that it cannot be read, and its metadata.
    pub fn parse_records(
        &mut self,
        batch: &mut Batch,
        mut visit: impl FnMut(&mut Batch, usize, Result<&Parse, &Error>, &RecordMetadata) -> Result<()>,
    ) -> Result<()> {
        let record_count = batch.records.len();
        self.read_records(&batch.records);
        let (inputs, parses) = (&self.inputs[..record_count], &mut self.parses[..record_count]);
        if self.counts_parses {
            std::iter::zip(inputs, parses)
                .try_for_each(|(input, parse)| self.parser.count(input, parse))?;
        } else {
            self.parser.parse_batch(inputs, parses)?;
        }
        for index in 0..record_count {
            let parse = self.read_errors[index].as_ref().map_or(Ok(&self.parses[index]), Err);
            if parse.is_ok() {
                self.add_warnings(batch, index);
            }
            visit(batch, index, parse, &self.metadata[index])?;
            if batch.records[index].byte_count() > MAX_RETAINED_SENTENCE_BYTES {
                (self.inputs[index], self.parses[index], self.metadata[index]) = Default::default();
            }
        }
        Ok(())
    }

    fn read_records(&mut self, records: &[Record]) {
        if self.inputs.len() < records.len() {
            self.inputs.resize_with(records.len(), Input::default);
            self.parses.resize_with(records.len(), Parse::default);
            self.metadata.resize_with(records.len(), RecordMetadata::default);
        }
        self.read_errors.clear();
        for ((record, input), metadata) in
            records.iter().zip(&mut self.inputs).zip(&mut self.metadata)
        {
            let result = read_input(record, self.layout, self.parser.grammar(), input, metadata);
            if result.is_err() {
                *input = Input::default();
            }
            self.read_errors.push(result.err());
        }
    }

    fn add_warnings(&self, batch: &mut Batch, index: usize) {
        let parse = &self.parses[index];
        if self.layout.get_segmentation() == Segmentation::Lines
            && batch.records[index].text().is_ok_and(|line| line.trim_ascii().contains('\r'))
        {
            let message = "a carriage return was read as a space; lines end in LF or CRLF";
            batch.add_warning(index, message.into(), false);
        }
        if !matches!(parse.status(), Status::Parsed | Status::Empty) {
            let message = format!("{}: {}", parse.status().name(), parse.message());
            batch.add_warning(index, message, parse.status() == Status::InvalidConstraint);
        }
    }
}

/// Replaces `input` with the sentence and constraints of a record.
fn read_input(
    record: &Record,
    layout: InputLayout,
    grammar: &Grammar,
    input: &mut Input,
    RecordMetadata { id, conllu }: &mut RecordMetadata,
) -> Result<()> {
    *id = None;
    input.constraints.clear();
    let layout = match layout {
        InputLayout::Text | InputLayout::Markdown => Layout::Text,
        InputLayout::Lines => Layout::Lines,
        InputLayout::Tokens => Layout::Tokens,
        InputLayout::Tagged => return read_tagged_line(record.text()?, input),
        InputLayout::Jsonl => return jsonl::read_record(record.text()?, grammar, input, id),
        InputLayout::Conllu => {
            return record
                .read_conllu(conllu)
                .and_then(|()| conllu.copy_words_to(&mut input.sentence));
        }
    };
    layout.read_sentence(record, grammar.conventions(), &mut input.sentence)
}

fn read_tagged_line(line: &str, input: &mut Input) -> Result<()> {
    input.sentence.clear();
    line.split_whitespace().enumerate().try_for_each(|(index, token)| {
        let (word, tag) = token
            .rsplit_once('/')
            .filter(|(word, tag)| !word.is_empty() && !tag.is_empty())
            .ok_or_else(|| Error::input(format!("{token:?} is not of the form word/TAG")))?;
        input.sentence.push_word(word)?;
        input.constraints.tag(index, tag)
    })
}
