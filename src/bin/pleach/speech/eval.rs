//! `pleach speech eval`: time-aligned F1 and word error rate.

use std::io::Write;
use std::path::{Path, PathBuf};

use pleach::eval::TimedSpans;
use pleach::speech::{TimedCorpus, TimedScores, TranscriptFormat, WordCorpus, WordErrors};
use pleach::tree::ReadOptions;
use pleach::{Error, Result};
use serde::Deserialize;

use super::inputs::TranscriptArgs;
use crate::console;
use crate::eval::counts_to_json;
use crate::file_check::{FileCheck, format_input_name};
use crate::json::Json;

const MAX_LINE_BYTES: usize = 1 << 24;
const MAX_DEPTH: usize = 500;

/// Score timed trees against gold ones, whose words and times may differ, and give the word error rate
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pleach speech eval gold.jsonl parsed.jsonl
  pleach speech eval gold.mrg parsed.jsonl --gold-words gold.ctm
  pleach speech eval gold.ctm recognized.ctm")]
pub struct Args {
    /// The output of `pleach speech parse --format json`, or Penn trees with --gold-words; a .ctm or .TextGrid file gives only the word error rate
    gold: PathBuf,
    /// The same for the trees to score; `-` is standard input
    test: PathBuf,
    /// The timed words of GOLD's Penn trees, in the same order
    #[arg(long, value_name = "FILE")]
    gold_words: Option<PathBuf>,
    /// The timed words of TEST's Penn trees
    #[arg(long, value_name = "FILE")]
    test_words: Option<PathBuf>,
    #[command(flatten)]
    transcripts: TranscriptArgs,
    /// As in the paper, ignore spans with an unmatched end, and recordings of up to two leaves
    #[arg(long)]
    lenient: bool,
    /// Write one JSON object instead of the table
    #[arg(long)]
    json: bool,
}

/// The scored members of a line of `pleach speech parse --format json`.
#[derive(Deserialize)]
struct Sentence {
    recording: Option<String>,
    channel: Option<String>,
    words: Vec<TimedWord>,
    tree: Node,
}

#[derive(Deserialize)]
struct TimedWord {
    text: Option<String>,
    start: f64,
    end: f64,
}

#[derive(Deserialize)]
struct Node {
    word_start: usize,
    word_end: usize,
    #[serde(default)]
    children: Vec<Node>,
}

/// One side of the comparison.
struct Corpus {
    /// `None` for a file of timed words.
    trees: Option<TimedCorpus>,
    /// `None` if a word has no text.
    words: Option<WordCorpus>,
}

/// Returns the nesting depth of JSON text.
fn measure_depth(json: &str) -> usize {
    let (mut depth, mut deepest, mut in_string, mut bytes) = (0usize, 0, false, json.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string => (depth, deepest) = (depth + 1, deepest.max(depth + 1)),
            b'}' | b']' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    deepest
}

fn add_json_line(
    line: &str,
    corpus: &mut TimedCorpus,
    word_corpus: &mut Option<WordCorpus>,
) -> Result<()> {
    // Real trees nest deeper than serde_json's own limit. A level is an object and a list.
    if measure_depth(line) > 2 * MAX_DEPTH + 1 {
        return Err(Error::input(format!("the tree is above the limit of {MAX_DEPTH} levels")));
    }
    let mut reader = serde_json::Deserializer::from_str(line);
    reader.disable_recursion_limit();
    let sentence =
        Sentence::deserialize(&mut reader).and_then(|sentence| reader.end().map(|()| sentence));
    let Sentence { recording, channel, words, tree } = sentence.map_err(|error| {
        Error::input(format!(
            "not a timed tree in JSON ({error}); Penn trees need --gold-words or --test-words"
        ))
    })?;
    let [recording, channel] = [recording, channel].map(|name| name.unwrap_or("1".into()));
    word_corpus.take_if(|_| words.iter().any(|word| word.text.is_none()));
    if let Some(word_corpus) = word_corpus {
        word_corpus.add_words(
            &recording,
            &channel,
            words.iter().filter_map(|word| word.text.as_deref()),
        )?;
    }
    let leaves = words.iter().map(|word| word.start..word.end).collect();
    let (mut spans, mut stack) = (Vec::new(), vec![tree]);
    while let Some(Node { word_start, word_end, children }) = stack.pop() {
        spans.push(word_start..word_end);
        stack.extend(children);
    }
    corpus.add_sentence(&recording, &channel, &TimedSpans { leaves, spans })
}

/// Reads timed trees in JSON, Penn trees and the file of their words, or timed words alone.
fn read_corpus(path: &Path, words: Option<&Path>, args: &TranscriptArgs) -> Result<Corpus> {
    let Some(words) = words else {
        if has_only_words(path) {
            return Ok(Corpus {
                trees: None,
                words: Some(WordCorpus::from_transcripts(&args.read(path)?)?),
            });
        }
        let (mut trees, mut words) = (TimedCorpus::default(), Some(WordCorpus::default()));
        args.encoding
            .open(path)?
            .for_each_line(MAX_LINE_BYTES, |line, _| add_json_line(line, &mut trees, &mut words))?;
        return Ok(Corpus { trees: Some(trees), words });
    };
    let options = ReadOptions { keep_bare_words: true, ..ReadOptions::default() };
    let mut trees = Vec::new();
    args.encoding.for_each_tree(&[path.to_owned()], options, |tree| {
        trees.push(tree);
        Ok(())
    })?;
    let transcripts = args.read(words)?;
    let trees = TimedCorpus::align(&transcripts, trees)
        .map_err(|error| error.at(format_input_name(path)))?;
    Ok(Corpus { trees: Some(trees), words: Some(WordCorpus::from_transcripts(&transcripts)?) })
}

fn has_only_words(path: &Path) -> bool {
    matches!(
        TranscriptFormat::from_path(path),
        Some(TranscriptFormat::Ctm | TranscriptFormat::TextGrid)
    )
}

pub fn run(args: Args) -> Result<()> {
    let word_files = args.gold_words.iter().chain(&args.test_words);
    FileCheck::with_stdout().inputs([&args.gold, &args.test]).inputs(word_files.clone()).run()?;
    let transcripts = [&args.gold, &args.test].into_iter().filter(|path| has_only_words(path));
    args.transcripts.warn_if_unused(word_files.chain(transcripts));
    let gold = read_corpus(&args.gold, args.gold_words.as_deref(), &args.transcripts)?;
    let test = read_corpus(&args.test, args.test_words.as_deref(), &args.transcripts)?;
    let (gold_name, test_name) = (format_input_name(&args.gold), format_input_name(&args.test));
    let recording_count = gold.trees.as_ref().map(TimedCorpus::channel_count);
    if recording_count == Some(0) {
        return Err(Error::input("there is no tree to score").at(gold_name));
    }
    let scores = gold.trees.zip(test.trees).map(|(gold, test)| gold.score(&test, !args.lenient));
    let scores = scores.transpose().map_err(|error| error.at(&test_name))?;
    let errors = gold.words.zip(test.words).map(|(gold, test)| gold.count_errors(&test));
    let errors = errors
        .transpose()
        .map_err(|error| error.at(&test_name))?
        .filter(|errors| errors.gold_count > 0);
    if scores.is_none() && errors.is_none() {
        return Err(Error::input(format!("{gold_name} and {test_name} have no words to compare")));
    }
    if scores.is_none() && args.lenient {
        console::warn_no_effect("--lenient", "without trees");
    }

    let (mut output, protocol) =
        (console::stdout(), if args.lenient { "lenient" } else { "strict" });
    if args.json {
        writeln!(output, "{}", Json(&create_json(scores, errors, protocol)))?;
        return Ok(output.flush()?);
    }
    if let Some((TimedScores { test, left_branching, right_branching }, count)) =
        scores.zip(recording_count)
    {
        writeln!(output, "Time-aligned spans, {protocol}; recordings: {count}\n")?;
        writeln!(output, "                Precision  Recall      F1")?;
        let rows = [
            ("Test", test),
            ("Left-branching", left_branching),
            ("Right-branching", right_branching),
        ];
        for (name, counts) in rows {
            let (precision, recall, f1) = (counts.precision(), counts.recall(), counts.f1());
            writeln!(output, "{name:<16}{precision:>9.2}{recall:>8.2}{f1:>8.2}")?;
        }
    }
    if let Some(errors @ WordErrors { gold_count, error_count }) = errors {
        let (separator, rate) = (if scores.is_some() { "\n" } else { "" }, errors.rate());
        writeln!(
            output,
            "{separator}Word error rate: {rate:.2} ({error_count} errors in {gold_count} words)"
        )?;
    }
    Ok(output.flush()?)
}

fn create_json(
    scores: Option<TimedScores>,
    errors: Option<WordErrors>,
    protocol: &str,
) -> serde_json::Value {
    let mut object = serde_json::json!({});
    if let Some(TimedScores { test, left_branching, right_branching }) = scores {
        object = counts_to_json(&test);
        object["protocol"] = protocol.into();
        object["left_branching"] = counts_to_json(&left_branching);
        object["right_branching"] = counts_to_json(&right_branching);
    }
    if let Some(errors) = errors {
        object["gold_words"] = errors.gold_count.into();
        object["word_errors"] = errors.error_count.into();
        object["word_error_rate"] = errors.rate().into();
    }
    object
}
