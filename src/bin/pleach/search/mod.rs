//! `pleach search`: finds the matches of a Tregex pattern.

mod args;
mod formatter;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use pleach::query::{Matcher, Pattern, expand_macros};
use pleach::tree::{FunctionTags, ReadOptions, Tree};
use pleach::{Error, Result};

pub use self::args::{Args, translate_tregex_flags};
use self::args::{OutputFormat, SelectionArgs};
use self::formatter::MatchFormatter;
use crate::console;
use crate::corpus::{Corpus, FunctionTagMode, InputFormat, TreeLocation, TreeProcessor};
use crate::file_check::{FileCheck, format_input_name};
use crate::output::RecordWriter;
use crate::parse::InputLayout;

const MAX_PATTERN_FILE_BYTES: u64 = 1 << 20;

/// The records of one tree are buffered, and their number can be exponential in the pattern's size.
const MAX_OUTPUT_BYTES_PER_TREE: usize = 1 << 28;

/// One thread's matcher.
struct Searcher {
    matcher: Matcher,
    selection: SelectionArgs,
    formatter: MatchFormatter,
    prints_matches: bool,
    /// The number of matches of all threads.
    total_count: Arc<AtomicU64>,
}

impl TreeProcessor for Searcher {
    fn process_tree(
        &mut self,
        tree: &Tree,
        location: TreeLocation,
        output: &mut String,
    ) -> Result<()> {
        let (mode, output_start) = (self.selection.get_match_mode(), output.len());
        let mut match_count = 0;
        if self.prints_matches {
            for found in self.matcher.find_iter(tree, mode) {
                self.formatter.write_match(&found?, location, output);
                match_count += 1;
                if output.len() - output_start > MAX_OUTPUT_BYTES_PER_TREE {
                    return Err(Error::limit(format!(
                        "the output for one tree is above the limit of {MAX_OUTPUT_BYTES_PER_TREE} \
                         bytes after {match_count} matches; -o keeps one match for each root"
                    )));
                }
            }
        } else {
            match_count = self.matcher.count(tree, mode)?;
        }
        if match_count > 0 {
            self.total_count.fetch_add(match_count, Ordering::Relaxed);
        } else if self.selection.invert {
            self.formatter.write_unmatched_tree(tree, location, output);
        }
        Ok(())
    }
}

pub fn run(mut args: Args) -> Result<()> {
    // With a pattern file, the first positional argument is a path.
    if let Some(path) = args.pattern.take_if(|_| args.pattern_file.is_some()) {
        args.paths.insert(0, path.into());
    }
    if args.paths.is_empty() {
        args.paths.push(PathBuf::from("-"));
    }
    let option_files =
        [&args.pattern_file, &args.macros, &args.heads, &args.corpus.grammar.grammar];
    FileCheck::with_stdout()
        .inputs(&args.paths)
        .inputs(option_files.into_iter().flatten())
        .run()?;
    let (pattern, source) = compile_pattern(&args)?;
    for name in &args.penn.node_names {
        pattern.require_name(name).map_err(|error| error.at("-h"))?;
    }
    args.warn_ineffective_options();
    let head_rules = args.heads.as_deref().map(|path| args.corpus.encoding.read_head_rules(path));
    let head_rules = head_rules.transpose()?.map(Arc::new);

    let selection = args.selection;
    let prints_numbers = args.penn.node_numbers && args.format == OutputFormat::Penn;
    let prints_matches = !selection.invert && (!selection.count || prints_numbers);
    let formatter = MatchFormatter::new(&args, &pattern);
    let mut writer = RecordWriter::new(console::stdout());
    if prints_matches || selection.invert {
        writer.write_records(&formatter.format_header())?;
    }
    let corpus = Corpus {
        args: &args.corpus,
        paths: &args.paths,
        select_format: &|path| {
            let implied_format = InputLayout::from_extension(path).map(InputFormat::Sentences);
            args.input.or(implied_format).unwrap_or(InputFormat::Penn)
        },
        read_options: ReadOptions { verbatim: true, keep_failures: true, ..ReadOptions::default() },
        head_rules: head_rules.clone(),
        function_tags: match (args.function_tags, names_function_tag(&source)) {
            (true, _) => FunctionTagMode::Required,
            (false, true) => FunctionTagMode::IfSupported,
            (false, false) => FunctionTagMode::Off,
        },
    };
    let total_count = Arc::new(AtomicU64::new(0));
    let shared_count = Arc::clone(&total_count);
    let create_searcher = move || {
        let matcher =
            head_rules.iter().cloned().fold(Matcher::new(&pattern), Matcher::with_head_rules);
        let (formatter, total_count) = (formatter.clone(), Arc::clone(&shared_count));
        Ok(Searcher { matcher, selection, formatter, prints_matches, total_count })
    };
    let mut result = corpus.process(create_searcher, &mut writer, |_, _| Ok(()));
    if selection.count && result.is_ok() {
        result = writer.write_records(&format!("{}\n", total_count.load(Ordering::Relaxed)));
    }
    writer.finish(result)
}

/// Whether a pattern has a hyphen followed by a function tag, as in `NP-SBJ` and `/-TMP/`.
fn names_function_tag(source: &str) -> bool {
    let mut suffixes = source.split('-').skip(1);
    suffixes.any(|suffix| {
        let name = suffix.split(|c: char| !c.is_alphanumeric()).next();
        name.and_then(FunctionTags::from_name).is_some()
    })
}

/// Returns the pattern, and its text with the macros expanded.
fn compile_pattern(args: &Args) -> Result<(Pattern, String)> {
    let read_text = |path| args.corpus.encoding.open(path)?.read_to_string(MAX_PATTERN_FILE_BYTES);
    let mut source = match &args.pattern_file {
        Some(path) => read_text(path)?,
        None => (args.pattern.clone().unwrap_or_default().into_string())
            .map_err(|pattern| Error::argument(format!("the pattern is not UTF-8: {pattern:?}")))?,
    };
    if let Some(path) = &args.macros {
        source = expand_macros(&source, &read_text(path)?, &format_input_name(path))?;
    }
    let pattern = Pattern::new(&source).map_err(|error| match &args.pattern_file {
        Some(path) => error.at(format_input_name(path)),
        None => error,
    })?;
    Ok((pattern, source))
}
