//! Reading treebanks, and scoring against them.

use std::io::BufReader;
use std::path::{Path, PathBuf};

use pleach::eval::{self, Counts, LabelOptions, Scorer, Scores};
use pleach::train::open_decompressed;
use pleach::tree::{ConlluSentence, ReadOptions, Reader, for_each_tree, read_conllu};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::error::{Result, catch_panic};
use crate::interrupt::{SignalPoller, run_in_background};
use crate::tree::Tree;

/// Returns the trees of files and directories, and a warning for each piece of skipped input.
#[pyfunction]
pub fn read_treebanks(
    py: Python<'_>,
    paths: Vec<PathBuf>,
    keep_function_tags: bool,
    store_function_tags: bool,
    strip_lemmas: bool,
    verbatim: bool,
) -> Result<(Vec<Tree>, Vec<String>)> {
    let options = ReadOptions {
        keep_function_tags,
        store_function_tags,
        strip_lemmas,
        verbatim,
        ..Default::default()
    };
    run_in_background(py, move |reporter| {
        let (mut trees, mut warnings) = (Vec::new(), Vec::new());
        let warn = |error: pleach::Error| warnings.push(error.to_string());
        for_each_tree(paths, options, warn, |tree| {
            reporter.check_abandoned()?;
            trees.try_reserve(1)?;
            trees.push(Tree::new(tree, 0));
            Ok(())
        })?;
        Ok((trees, warnings))
    })
}

/// The keyword arguments of `pleach.evaluate`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct ScorerArguments {
    max_length: Option<usize>,
    ignore_labels: Vec<String>,
    punctuation_tags: Option<Vec<String>>,
}

impl ScorerArguments {
    fn into_scorer(self) -> Scorer {
        let Self { max_length, ignore_labels: ignored_labels, punctuation_tags } = self;
        Scorer::new(eval::Options { max_length })
            .with_label_options(LabelOptions { ignored_labels, punctuation_tags })
    }
}

/// Returns the scores of one file against another, and the warnings about them.
#[pyfunction]
pub fn score_files(
    py: Python<'_>,
    gold: PathBuf,
    test: PathBuf,
    arguments: ScorerArguments,
) -> Result<(Bound<'_, PyDict>, Vec<String>)> {
    let (scorer, warnings) = run_in_background(py, move |_| {
        let (mut scorer, mut warnings) = (arguments.into_scorer(), Vec::new());
        let warn = |error: pleach::Error| warnings.push(error.to_string());
        scorer.add_treebanks(Reader::open(gold)?, Reader::open(test)?, warn)?;
        Ok((scorer, warnings))
    })?;
    Ok((convert_scores(py, scorer.scores())?, warnings))
}

/// Returns the scores of pairs of a gold and a test tree.
#[pyfunction]
pub fn score_trees(
    py: Python<'_>,
    pairs: Vec<(Tree, Tree)>,
    arguments: ScorerArguments,
) -> Result<Bound<'_, PyDict>> {
    let (mut scorer, mut poller) = (arguments.into_scorer(), SignalPoller::new());
    let score_all = || {
        pairs.iter().enumerate().try_for_each(|(index, (gold, test))| {
            poller.poll()?;
            let result = scorer.add(gold.get_tree(), test.get_tree());
            Ok(result.map_err(|error| error.at(format_args!("tree {index}")))?)
        })
    };
    catch_panic(|| py.detach(score_all))?;
    Ok(convert_scores(py, scorer.scores())?)
}

/// Returns the counts of each metric of the CoNLL 2018 shared task, under its name.
#[pyfunction]
pub fn score_conllu_files(
    py: Python<'_>,
    gold: PathBuf,
    test: PathBuf,
) -> Result<Bound<'_, PyDict>> {
    let scores = run_in_background(py, move |_| {
        let (gold, gold_name) = read_conllu_file(&gold)?;
        let (test, test_name) = read_conllu_file(&test)?;
        eval::score_dependencies((&gold, &gold_name), (&test, &test_name))
    })?;
    let metrics = PyDict::new(py);
    for (name, counts) in scores.list_metrics() {
        metrics.set_item(name, convert_counts(py, &counts)?)?;
    }
    Ok(metrics)
}

/// Returns the sentences of a file, and the name that messages give it.
pub fn read_conllu_file(path: &Path) -> pleach::Result<(Vec<ConlluSentence>, String)> {
    let name = path.display().to_string();
    Ok((read_conllu(BufReader::new(open_decompressed(path)?), &name)?, name))
}

fn convert_counts<'py>(py: Python<'py>, counts: &Counts) -> PyResult<Bound<'py, PyDict>> {
    let Counts { gold, test, matched } = counts;
    let (precision, recall, f1) = (counts.precision(), counts.recall(), counts.f1());
    Ok(create_dict!(py, precision, recall, f1, gold, test, matched))
}

fn convert_scores<'py>(py: Python<'py>, scores: &Scores) -> PyResult<Bound<'py, PyDict>> {
    let labels = PyDict::new(py);
    for (label, counts) in &scores.labels {
        labels.set_item(label, convert_counts(py, counts)?)?;
    }
    let dict = convert_counts(py, &scores.brackets)?;
    dict.set_item("sentences", scores.sentences)?;
    dict.set_item("failed", scores.failed)?;
    dict.set_item("exact_match", scores.exact_match())?;
    dict.set_item("average_crossing", scores.average_crossing())?;
    dict.set_item("no_crossing", scores.no_crossing())?;
    dict.set_item("tagging_accuracy", scores.tagging_accuracy())?;
    dict.set_item("labels", labels)?;
    Ok(dict)
}
