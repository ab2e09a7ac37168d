//! `pleach complexity`: the syntactic complexity measures of L2SCA, for each file.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use pleach::Result;
use pleach::query::{ComplexityAnalyzer, ComplexityCounts};
use pleach::tree::{JsonFixed, JsonWriter, ReadOptions, Tree};

use crate::console;
use crate::corpus::{
    Corpus, CorpusArgs, FunctionTagMode, InputFormat, TreeLocation, TreeProcessor,
};
use crate::csv::CsvRow;
use crate::file_check::FileCheck;
use crate::output::RecordWriter;
use crate::parse::InputLayout;

const DECIMAL_PLACES: usize = 4;
const TREEBANK_EXTENSIONS: [&str; 7] = ["mrg", "ptb", "psd", "penn", "parsed", "tree", "trees"];

/// Measure the syntactic complexity of English texts, as L2SCA does
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pleach complexity essays/ > measures.csv
  pleach complexity essay.txt --format json
  pleach complexity treebank/ --input penn")]
pub struct Args {
    /// Files of text or of Penn trees, or directories of them; `-` is standard input
    #[arg(value_name = "PATH", default_value = "-")]
    paths: Vec<PathBuf>,
    /// The format of the input [default: penn for .mrg, .ptb, .psd, .penn, .parsed, .tree and .trees, markdown for .md and .markdown, else text]
    #[arg(long, value_enum)]
    input: Option<InputFormat>,
    /// The output format
    #[arg(long, value_enum, default_value_t = OutputFormat::Csv)]
    format: OutputFormat,
    #[command(flatten)]
    corpus: CorpusArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum OutputFormat {
    /// A header, and one row for each file
    Csv,
    /// One JSON object per line, for each file
    Json,
}

/// Adds the counts of trees to those of the current file, which all threads share.
struct CountAccumulator {
    analyzer: ComplexityAnalyzer,
    file_counts: Arc<Mutex<ComplexityCounts>>,
}

impl TreeProcessor for CountAccumulator {
    fn process_tree(&mut self, tree: &Tree, _: TreeLocation, _: &mut String) -> Result<()> {
        let counts = self.analyzer.analyze(tree)?;
        *self.file_counts.lock().expect("addition does not panic") += counts;
        Ok(())
    }
}

pub fn run(args: Args) -> Result<()> {
    FileCheck::with_stdout().inputs(&args.paths).inputs(&args.corpus.grammar.grammar).run()?;
    let corpus = Corpus {
        args: &args.corpus,
        paths: &args.paths,
        select_format: &|path| args.input.unwrap_or_else(|| detect_format(path)),
        read_options: ReadOptions { keep_function_tags: false, ..ReadOptions::ALL },
        head_rules: None,
        function_tags: FunctionTagMode::Off,
    };
    let file_counts = Arc::new(Mutex::new(ComplexityCounts::default()));
    let shared_counts = Arc::clone(&file_counts);
    let create_accumulator = move || {
        let file_counts = Arc::clone(&shared_counts);
        Ok(CountAccumulator { analyzer: ComplexityAnalyzer::new()?, file_counts })
    };
    let mut writer = RecordWriter::new(console::stdout());
    let mut needs_header = args.format == OutputFormat::Csv;
    let result = corpus.process(create_accumulator, &mut writer, |file, writer| {
        let counts = std::mem::take(&mut *file_counts.lock().expect("addition does not panic"));
        let mut record = String::new();
        if std::mem::take(&mut needs_header) {
            write_csv_header(&counts, &mut record);
        }
        match args.format {
            OutputFormat::Csv => write_csv_row(file, &counts, &mut record),
            OutputFormat::Json => write_json_line(file, &counts, &mut record),
        }
        writer.write_records(&record)?;
        writer.flush()
    });
    writer.finish(result)
}

/// The format that a file's extension implies, after `.gz` or `.xz`.
fn detect_format(path: &Path) -> InputFormat {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let extension = name.trim_end_matches(".gz").trim_end_matches(".xz").rsplit_once('.');
    match extension.is_some_and(|(_, extension)| TREEBANK_EXTENSIONS.contains(&extension)) {
        true => InputFormat::Penn,
        false => {
            InputFormat::Sentences(InputLayout::from_extension(path).unwrap_or(InputLayout::Text))
        }
    }
}

fn write_csv_header(counts: &ComplexityCounts, output: &mut String) {
    let mut row = CsvRow::new(output);
    row.add_text("file");
    let count_names = counts.counts().map(|(name, _)| name);
    for name in count_names.into_iter().chain(counts.measures().map(|(name, _)| name)) {
        row.add_text(name);
    }
    row.finish();
}

fn write_csv_row(file: &str, counts: &ComplexityCounts, output: &mut String) {
    let mut row = CsvRow::new(output);
    row.add_text(file);
    for (_, count) in counts.counts() {
        row.add_number(count);
    }
    for (_, ratio) in counts.measures() {
        match ratio {
            Some(ratio) => row.add_number(format_args!("{ratio:.DECIMAL_PLACES$}")),
            None => row.add_text(""),
        };
    }
    row.finish();
}

fn write_json_line(file: &str, counts: &ComplexityCounts, output: &mut String) {
    let result = JsonWriter::new(output).write_object(|json| {
        json.write_member("file", file)?;
        counts.counts().into_iter().try_for_each(|(name, count)| json.write_member(name, count))?;
        counts.measures().into_iter().try_for_each(|(name, ratio)| {
            json.write_member(name, ratio.map(|ratio| JsonFixed(ratio, DECIMAL_PLACES)))
        })
    });
    result.expect("writing to a String is infallible");
    output.push('\n');
}
