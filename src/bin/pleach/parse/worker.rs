//! Parses and formats a batch of records.

use std::fmt::Write;

use pleach::tree::Tree;
use pleach::{Alternative, Format, Parse, Parser, Result};

use super::args::{InputLayout, OutputMode};
use super::batch_parser::{BatchParser, RecordMetadata};
use super::location::add_location;
use crate::output::TreeFormatter;
use crate::stream::{Batch, BatchProcessor};

/// One thread's parser and formatter.
pub struct Worker {
    parser: BatchParser,
    formatter: TreeFormatter,
    mode: OutputMode,
    /// The name of the input, if records name their location.
    file: Option<String>,
    /// The number of records in the earlier files.
    earlier_record_count: u64,
}

impl Worker {
    pub fn new(
        parser: Parser,
        layout: InputLayout,
        formatter: TreeFormatter,
        mode: OutputMode,
        file: Option<String>,
        earlier_record_count: u64,
    ) -> Self {
        let mut parser = BatchParser::new(parser, layout);
        parser.counts_parses = mode == OutputMode::Count;
        Self { parser, formatter, mode, file, earlier_record_count }
    }
}

impl BatchProcessor for Worker {
    fn process_batch(&mut self, batch: &mut Batch) -> Result<()> {
        let (format, layout) = (self.formatter.format, self.parser.layout);
        // A skipped record keeps its line in the output, except in CoNLL-U, where that is invalid.
        let is_line = !layout.is_running_text() && format != Format::Conllu;
        self.parser.parse_records(batch, |batch, index, parse, metadata| {
            let record_start = batch.output.len();
            match parse {
                Ok(parse) if format == Format::Conllu => {
                    let sent_id =
                        self.earlier_record_count + batch.first_record_index + index as u64 + 1;
                    write_conllu(parse.tree(), layout, metadata, sent_id, &mut batch.output);
                }
                Ok(parse) => {
                    if let Some(message) = self.formatter.check_chart_length(parse.tree()) {
                        batch.add_warning(index, message, false);
                    }
                    write_result(parse, &self.formatter, self.mode, &mut batch.output)?;
                    batch.output.push('\n');
                }
                Err(error) => batch.skip_record(index, error, is_line, format),
            }
            if let Some(file) = &self.file {
                let is_list = matches!(self.mode, OutputMode::KBest | OutputMode::Samples);
                let location = (file.as_str(), batch.records[index].line_number);
                add_location(&mut batch.output, record_start, location, format, is_list);
            }
            if let (Some(id), Format::Json) = (&metadata.id, format) {
                // The id becomes the first member of the object.
                batch.output.insert_str(record_start + "{".len(), &format!("\"id\":{id},"));
            }
            Ok(())
        })
    }
}

/// Writes a sentence with its final blank line. An empty sentence writes nothing.
fn write_conllu(
    tree: &Tree,
    layout: InputLayout,
    metadata: &RecordMetadata,
    sent_id: u64,
    output: &mut String,
) {
    let result = match (layout, &metadata.id) {
        (InputLayout::Conllu, _) => metadata.conllu.write_with_tree(tree, sent_id, output),
        (_, Some(id)) if !tree.sentence().is_empty() => {
            writeln!(output, "# id = {id}").and_then(|()| tree.write_conllu(sent_id, output))
        }
        _ => tree.write_conllu(sent_id, output),
    };
    result.expect("writing to a String is infallible");
}

/// Writes a sentence's record, without the final line ending.
fn write_result(
    parse: &Parse,
    formatter: &TreeFormatter,
    mode: OutputMode,
    output: &mut String,
) -> Result<()> {
    let format = formatter.format;
    let write_line = |Alternative { tree, .. }| {
        formatter.write_with(tree, output, |output| parse.write_tree(tree, format, output))?;
        output.push('\n');
        Ok(())
    };
    match (mode, format) {
        (OutputMode::KBest, Format::Json) => {
            formatter.write_with(parse.tree(), output, |output| parse.write_ranked_json(output))
        }
        (OutputMode::Tree, _) | (_, Format::Json) => formatter.write_parse(parse, output),
        (OutputMode::KBest, _) => parse.alternatives().try_for_each(write_line),
        (OutputMode::Samples, _) => parse.samples().try_for_each(write_line),
        (OutputMode::Count, _) => {
            output.push_str(&parse.count().map_or("unknown".into(), |count| count.to_string()));
            Ok(())
        }
    }
}
