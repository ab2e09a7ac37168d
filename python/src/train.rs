//! Training a grammar on a treebank.

use std::io::BufReader;
use std::path::{Path, PathBuf};

use pleach::train::{
    Model, Options, Progress, Trainer, TrainingData, add_dependencies, add_function_tags,
    open_decompressed, validate_conllu,
};
use pleach::tree::{ConlluSentence, ReadOptions, Reader, for_each_tree_with};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arguments::{convert_threads, select_choice};
use crate::error::{Result, call_library};
use crate::grammar::Grammar;
use crate::interrupt::{Reporter, run_with_progress};
use crate::tree::{Tree, copy_trees};
use crate::treebank::read_conllu_file;

/// The keyword arguments of `pleach.train`. None selects the library's default.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct TrainingArguments {
    model: String,
    cycles: Option<usize>,
    epochs: Option<usize>,
    seed: u64,
    threads: Option<usize>,
    vertical: Option<usize>,
    horizontal: Option<usize>,
    plain: bool,
    spoken: bool,
    augment: bool,
    pair_brackets: bool,
    size: Option<String>,
    checkpoint: Option<PathBuf>,
    max_length: Option<usize>,
    conllu: Vec<PathBuf>,
    function_tags: Vec<Tree>,
}

impl TrainingArguments {
    fn to_options(&self) -> pleach::Result<Options> {
        let models = [("latent", Model::Latent), ("markov", Model::Markov)];
        let mut options = Options::default();
        options.model = select_choice("model", &self.model, &models)?;
        options.cycles = self.cycles;
        options.epochs = self.epochs;
        options.seed = self.seed;
        options.threads = convert_threads(self.threads)?;
        options.vertical = self.vertical.unwrap_or(options.vertical);
        options.horizontal = self.horizontal.unwrap_or(options.horizontal);
        options.annotate = !self.plain;
        options.spoken = self.spoken;
        options.augment = self.augment;
        options.pair_brackets = self.pair_brackets;
        options.size = self.size.as_deref().map(str::parse).transpose()?;
        options.checkpoint = self.checkpoint.clone();
        options.max_length = self.max_length;
        options.check().map(|()| options)
    }
}

/// One item of the `silver` argument. Files are streamed, so they may exceed memory.
#[derive(FromPyObject)]
pub enum SilverSource {
    Tree(Tree),
    Path(PathBuf),
}

fn add_silver_source(
    trainer: &mut Trainer,
    source: SilverSource,
    reporter: &Reporter<Progress>,
    warnings: &mut Vec<String>,
) -> pleach::Result<()> {
    let mut add_tree = |tree: &pleach::tree::Tree| {
        reporter.check_abandoned()?;
        trainer.add_silver_tree(tree)
    };
    let open = |path: &Path| {
        let input = BufReader::new(open_decompressed(path)?);
        Ok(Some(Reader::new(input, path.display().to_string())))
    };
    let warn = |error: pleach::Error| warnings.push(error.to_string());
    match source {
        SilverSource::Tree(tree) => add_tree(tree.get_tree()),
        SilverSource::Path(path) => {
            for_each_tree_with([path], ReadOptions::default(), open, warn, |tree| add_tree(&tree))
        }
    }
}

fn read_dependency_trees(paths: &[PathBuf]) -> pleach::Result<Vec<ConlluSentence>> {
    let mut sentences = Vec::new();
    for path in paths {
        let (file_sentences, name) = read_conllu_file(path)?;
        if file_sentences.is_empty() {
            return Err(pleach::Error::input("conllu has no sentences").at(name));
        }
        for sentence in &file_sentences {
            let location = format_args!("{name}:{}", sentence.line_number());
            validate_conllu(sentence).map_err(|error| error.at(location))?;
        }
        sentences.extend(file_sentences);
    }
    Ok(sentences)
}

/// Returns the grammar, and a warning for each piece of skipped silver input.
#[pyfunction]
pub fn train(
    py: Python<'_>,
    gold: Vec<Tree>,
    dev: Vec<Tree>,
    silver: Vec<SilverSource>,
    init: Option<&Grammar>,
    arguments: TrainingArguments,
    progress: Option<&Bound<'_, PyAny>>,
) -> Result<(Grammar, Vec<String>)> {
    let options = call_library(|| arguments.to_options())?;
    let init = init.map(|grammar| grammar.0.clone());
    run_with_progress(
        py,
        move |reporter| {
            let (gold, dev, mut warnings) = (copy_trees(&gold), copy_trees(&dev), Vec::new());
            let conllu = read_dependency_trees(&arguments.conllu)?;
            let tagged_trees = copy_trees(&arguments.function_tags);
            let is_extension = gold.is_empty() && !(conllu.is_empty() && tagged_trees.is_empty());
            if let Some(mut grammar) = init.clone().filter(|_| is_extension) {
                let report = |event| reporter.report(event);
                if !tagged_trees.is_empty() {
                    grammar = add_function_tags(&grammar, &tagged_trees, &options, report)?;
                }
                if !conllu.is_empty() {
                    grammar = add_dependencies(&grammar, &conllu, &options, report)?;
                }
                return Ok((Grammar(grammar), warnings));
            }
            let mut data = TrainingData::new(&gold);
            (data.conllu, data.function_tags) = (&conllu, &tagged_trees);
            (data.dev, data.init) = (&dev, init.as_ref());
            let mut trainer = Trainer::new(data, &options)?;
            for source in silver {
                add_silver_source(&mut trainer, source, reporter, &mut warnings)?;
            }
            Ok((Grammar(trainer.train(|event| reporter.report(event))?), warnings))
        },
        |event| match progress {
            Some(progress) => progress.call1((convert_progress(py, event)?,)).map(drop),
            None => Ok(()),
        },
    )
}

fn convert_progress(py: Python<'_>, progress: Progress) -> PyResult<Bound<'_, PyDict>> {
    let (step, dict) = match progress {
        Progress::Selected { trees, too_long } => ("selected", create_dict!(py, trees, too_long)),
        Progress::Refining { done, total } => ("refining", create_dict!(py, done, total)),
        Progress::Cycle { cycle, states, held_out, kept } => {
            ("cycle", create_dict!(py, cycle, states, held_out, kept))
        }
        Progress::Estimated { states, rules } => ("estimated", create_dict!(py, states, rules)),
        Progress::Step { fraction } => ("step", create_dict!(py, fraction)),
        Progress::Tuning => ("tuning", PyDict::new(py)),
        Progress::Epoch { epoch, epochs, loss } => ("epoch", create_dict!(py, epoch, epochs, loss)),
        Progress::Tuned { power, threshold, f1 } => {
            ("tuned", create_dict!(py, power, threshold, f1))
        }
        _ => ("other", PyDict::new(py)),
    };
    dict.set_item("step", step)?;
    Ok(dict)
}
