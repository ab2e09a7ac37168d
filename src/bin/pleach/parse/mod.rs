//! `pleach parse`: parses sentences and writes their trees.

mod args;
mod batch_parser;
mod jsonl;
mod location;
mod worker;

use std::sync::Arc;

use pleach::{Parser, Result};

pub use self::args::{Args, InputLayout, ParserArgs};
pub use self::batch_parser::BatchParser;
use self::worker::Worker;
use crate::file_check::{FileCheck, format_input_name};
use crate::source::for_each_input_file;
use crate::stream::Stream;

pub fn run(args: Args) -> Result<()> {
    FileCheck::with_stdout()
        .inputs(&args.paths)
        .inputs(args.grammar.grammar.iter().chain(&args.output.heads))
        .run()?;
    let thread_count = pleach::train::thread_count(args.parser.threads)?;
    let (format, mode) = (args.format(), args.select_output_mode()?);
    let heads = args.output.read_head_rules(args.encoding)?.map(Arc::new);
    let grammar = args.grammar.load()?;
    let mut options = args.to_options(&grammar);
    options.heads = heads;
    args.output.check_grammar_labels(grammar.labels(), options.function_tags)?;
    // Invalid options are reported before the command blocks on input.
    Parser::new(&grammar, &options)?;
    args.warn_ineffective_options(&grammar);
    let formatter = args.output.create_formatter(format)?;

    let writes_locations = args.writes_locations();
    let mut writer = args.output.create_writer(format, std::io::stdout().lock());
    let mut record_count = 0;
    let result = for_each_input_file(&args.paths, |path, _| {
        let layout = args.input.or(InputLayout::from_extension(path)).unwrap_or(InputLayout::Text);
        let stream = Stream {
            source: args.encoding.open(path)?,
            segmentation: layout.get_segmentation(),
            thread_count,
            trees_per_sentence: options.k_best + options.samples,
        };
        let (grammar, options, formatter) = (grammar.clone(), options.clone(), formatter.clone());
        let file = writes_locations.then(|| format_input_name(path));
        let earlier_record_count = record_count;
        let create_worker = move || {
            let parser = Parser::new(&grammar, &options)?;
            Ok(Worker::new(
                parser,
                layout,
                formatter.clone(),
                mode,
                file.clone(),
                earlier_record_count,
            ))
        };
        stream.write_batches(create_worker, &mut writer, |batch| {
            record_count += batch.records.len() as u64;
            Ok(())
        })?;
        Ok(true)
    });
    writer.finish(result)
}
