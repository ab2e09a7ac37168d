//! `pleach eval`: scores parses against gold trees.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pleach::eval::{
    ClusterScores, Counts, DependencyScores, InducedScorer, LabelOptions, Options, Scorer, Scores,
    Unlabelled, pair_treebanks, score_dependencies,
};
use pleach::tree::Tree;
use pleach::{Error, Result};
use serde_json::{Map, Value, json};

use crate::console;
use crate::file_check::{FileCheck, format_input_name};
use crate::json::Json;
use crate::source::{EncodingArgs, add_encoding_hint};

/// Score parses against gold trees
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pleach eval gold.mrg parsed.mrg --max-length 40
  pleach eval gold.mrg parsed.mrg --ignore-labels NML,NX --punctuation-tags PU
  pleach eval gold.mrg induced.mrg --protocol unlabelled
  pleach parse gold.conllu --format conllu | pleach eval gold.conllu -
  pleach treebank gold.mrg --to tokens | pleach parse --input tokens | pleach eval gold.mrg -")]
pub struct Args {
    /// The file of gold trees
    gold: PathBuf,
    /// The file of parses, in the same order; `-` is standard input
    test: PathBuf,
    /// Score only sentences of at most N tokens, punctuation included
    #[arg(long, value_name = "N")]
    max_length: Option<usize>,
    /// Phrase labels that are not scored, separated by commas, such as NML,NX
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    ignore_labels: Vec<String>,
    /// The part-of-speech tags of punctuation, separated by spaces, such as '$, $.' [default: the English tags]
    #[arg(long, value_name = "TAGS", value_delimiter = ' ')]
    punctuation_tags: Option<Vec<String>>,
    #[command(flatten)]
    encoding: EncodingArgs,
    /// Write one JSON object instead of the tables
    #[arg(long)]
    json: bool,
    /// The evaluation protocol [default: conll18 if either file is .conllu, else parseval]
    #[arg(long, value_enum)]
    protocol: Option<Protocol>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Protocol {
    /// Labelled brackets, as EVALB counts them
    Parseval,
    /// Spans without labels or punctuation, with left- and right-branching baselines
    #[value(alias = "unlabeled")]
    Unlabelled,
    /// Induced labels, each mapped to its most frequent gold label, with upper-bound and majority baselines
    Clusters,
    /// Dependencies in CoNLL-U, as the CoNLL 2018 shared task scored them
    Conll18,
}

pub fn run(args: Args) -> Result<()> {
    FileCheck::with_stdout().inputs([&args.gold, &args.test]).run()?;
    let label_options = LabelOptions {
        ignored_labels: args.ignore_labels.clone(),
        punctuation_tags: args.punctuation_tags.clone(),
    };
    let mut output = console::stdout();
    let has_conllu_file = is_conllu_path(&args.gold) || is_conllu_path(&args.test);
    let default_protocol = if has_conllu_file { Protocol::Conll18 } else { Protocol::Parseval };
    let protocol = args.protocol.unwrap_or(default_protocol);
    if protocol == Protocol::Conll18 {
        write_dependency_scores(&score_conllu_files(&args)?, args.json, &mut output)?;
    } else if protocol == Protocol::Parseval {
        let mut scorer = Scorer::default().with_label_options(label_options);
        for_each_pair(&args, |gold, test| scorer.add(gold, test))?;
        match args.json {
            true => writeln!(output, "{}", Json(&scores_to_json(scorer.scores())))?,
            false => write_tables(scorer.scores(), &mut output)?,
        }
    } else {
        let mut scorer = InducedScorer::default().with_label_options(label_options);
        for_each_pair(&args, |gold, test| scorer.add(gold, test))?;
        match protocol {
            Protocol::Clusters => write_clusters(&scorer.clusters(), args.json, &mut output)?,
            _ => write_unlabelled(&scorer, args.json, &mut output)?,
        }
    }
    Ok(output.flush()?)
}

/// Whether the name ends in `.conllu`, with or without the extension of a compressed file.
fn is_conllu_path(path: &Path) -> bool {
    let name = path.to_string_lossy().to_ascii_lowercase();
    [".conllu", ".conllu.gz", ".conllu.xz"].iter().any(|suffix| name.ends_with(suffix))
}

fn score_conllu_files(args: &Args) -> Result<DependencyScores> {
    let bracket_options = [
        ("--max-length", args.max_length.is_some()),
        ("--ignore-labels", !args.ignore_labels.is_empty()),
        ("--punctuation-tags", args.punctuation_tags.is_some()),
    ];
    if let Some((option, _)) = bracket_options.iter().find(|(_, is_set)| *is_set) {
        return Err(Error::argument(format!("{option} cannot be used with CoNLL-U files")));
    }
    let gold = args.encoding.read_conllu_file(&args.gold)?;
    let test = args.encoding.read_conllu_file(&args.test)?;
    let (gold_name, test_name) = (format_input_name(&args.gold), format_input_name(&args.test));
    score_dependencies((&gold, &gold_name), (&test, &test_name))
}

fn write_dependency_scores(
    scores: &DependencyScores,
    as_json: bool,
    output: &mut impl Write,
) -> io::Result<()> {
    if !as_json {
        return write_counts_table("Metric", scores.list_metrics(), output);
    }
    let mut object = json!({
        "protocol": "conll18", "sentences": scores.sentences.gold,
        "uas": scores.uas.f1(), "las": scores.las.f1(), "upos": scores.upos.f1(),
    });
    for (name, counts) in scores.list_metrics() {
        object["metrics"][name] = counts_to_json(&counts);
    }
    writeln!(output, "{}", Json(&object))
}

/// Calls `add` with each gold tree and its test tree, and warns of the labels in the options that
/// occur in no tree.
fn for_each_pair(args: &Args, mut add: impl FnMut(&Tree, &Tree) -> Result<()>) -> Result<()> {
    let gold = args.encoding.open_treebank(&args.gold)?;
    let test = args.encoding.open_treebank(&args.test)?;
    let labels = args.ignore_labels.iter().map(|label| ("--ignore-labels", label));
    let tags = args.punctuation_tags.iter().flatten().map(|tag| ("--punctuation-tags", tag));
    let mut unseen: Vec<_> = labels.chain(tags).filter(|(_, label)| !label.is_empty()).collect();
    let report = |error| console::report_skipped(add_encoding_hint(error));
    pair_treebanks(gold, test, Options { max_length: args.max_length }, report, |gold, test| {
        for tree in [gold, test] {
            unseen.retain(|(_, label)| tree.nodes().iter().all(|node| tree.label(node) != *label));
        }
        add(gold, test)
    })
    .map_err(add_encoding_hint)?;
    for (option, label) in unseen {
        console::warn(format_args!("{option}: no tree has the label {label:?}"));
    }
    Ok(())
}

pub fn counts_to_json(counts: &Counts) -> Value {
    json!({
        "precision": counts.precision(), "recall": counts.recall(), "f1": counts.f1(),
        "gold": counts.gold, "test": counts.test, "matched": counts.matched,
    })
}

fn write_unlabelled(
    scorer: &InducedScorer,
    as_json: bool,
    output: &mut impl Write,
) -> io::Result<()> {
    let InducedScorer { test, left_branching, right_branching, .. } = scorer;
    if as_json {
        let unlabelled_to_json = |scores: &Unlabelled| {
            let mut object = counts_to_json(&scores.spans);
            object["corpus_f1"] = scores.spans.f1().into();
            object["sentence_f1"] = scores.sentence_f1().into();
            object["f1"] = scores.sentence_f1().into();
            object
        };
        let mut object = unlabelled_to_json(test);
        object["protocol"] = "unlabelled".into();
        object["sentences"] = test.sentences.into();
        object["left_branching"] = unlabelled_to_json(left_branching);
        object["right_branching"] = unlabelled_to_json(right_branching);
        return writeln!(output, "{}", Json(&object));
    }
    writeln!(output, "Unlabelled spans, without punctuation, single words or whole sentences")?;
    writeln!(
        output,
        "Sentences with a gold span: {}\n\n                 Sentence F1  Corpus F1",
        test.sentences
    )?;
    for (name, scores) in
        [("Test", test), ("Left-branching", left_branching), ("Right-branching", right_branching)]
    {
        writeln!(output, "{name:<17}{:>11.2}{:>11.2}", scores.sentence_f1(), scores.spans.f1())?;
    }
    Ok(())
}

fn write_clusters(
    scores: &ClusterScores,
    as_json: bool,
    output: &mut impl Write,
) -> io::Result<()> {
    let baselines = [
        ("as_labelled", "Labels as they are", scores.as_labelled),
        ("majority", "Majority", scores.majority),
        ("upper_bound", "Upper bound", scores.upper_bound),
    ];
    if as_json {
        let mut object = counts_to_json(&scores.renamed);
        object["protocol"] = "clusters".into();
        baselines.iter().for_each(|(key, _, counts)| object[key] = counts_to_json(counts));
        return writeln!(output, "{}", Json(&object));
    }
    writeln!(output, "Labelled F1 over spans of two or more words, without punctuation\n")?;
    let mut rows = [("", "Labels renamed", scores.renamed)].into_iter().chain(baselines);
    rows.try_for_each(|(_, name, counts)| writeln!(output, "{name:<20}{:>7.2}", counts.f1()))
}

fn scores_to_json(scores: &Scores) -> Value {
    let labels: Map<_, _> = scores
        .labels
        .iter()
        .map(|(label, counts)| (label.clone(), counts_to_json(counts)))
        .collect();
    let mut object = counts_to_json(&scores.brackets);
    object["sentences"] = scores.sentences.into();
    object["failed"] = scores.failed.into();
    object["exact_match"] = scores.exact_match().into();
    object["average_crossing"] = scores.average_crossing().into();
    object["no_crossing"] = scores.no_crossing().into();
    object["tagging_accuracy"] = scores.tagging_accuracy().into();
    object["labels"] = labels.into();
    object
}

fn write_tables(scores: &Scores, output: &mut impl Write) -> io::Result<()> {
    for (name, count) in [("Sentences", scores.sentences), ("Failed parses", scores.failed)] {
        writeln!(output, "{name:<18}{count:>8}")?;
    }
    for (name, metric) in [
        ("Precision", scores.precision()),
        ("Recall", scores.recall()),
        ("F1", scores.f1()),
        ("Exact match", scores.exact_match()),
        ("Average crossing", scores.average_crossing()),
        ("No crossing", scores.no_crossing()),
        ("Tagging accuracy", scores.tagging_accuracy()),
    ] {
        writeln!(output, "{name:<18}{metric:>8.2}")?;
    }
    let mut labels: Vec<_> =
        scores.labels.iter().map(|(label, &counts)| (&label[..], counts)).collect();
    labels.sort_by_key(|(_, counts)| Reverse(counts.gold));
    writeln!(output)?;
    write_counts_table("Label", labels, output)
}

fn write_counts_table<'a>(
    heading: &str,
    rows: impl IntoIterator<Item = (&'a str, Counts)>,
    output: &mut impl Write,
) -> io::Result<()> {
    writeln!(output, "{heading:<12}    Gold    Test Matched Precision  Recall      F1")?;
    for (label, counts) in rows {
        let Counts { gold, test, matched } = counts;
        let (precision, recall, f1) = (counts.precision(), counts.recall(), counts.f1());
        writeln!(
            output,
            "{label:<12} {gold:>7} {test:>7} {matched:>7} {precision:>9.2} {recall:>7.2} {f1:>7.2}"
        )?;
    }
    Ok(())
}
