//! `pleach train`: learns a grammar from treebanks.

use std::io::BufReader;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use indicatif::ProgressBar;
use pleach::grammar::FileKind;
use pleach::train::{self, Options, Progress, Size, Trainer, TrainingData};
use pleach::tree::{ConlluSentence, ReadOptions, list_treebank_files};
use pleach::{Error, Result};

use crate::file_check::{FileCheck, OutputKind, is_generated_file};
use crate::source::{EncodingArgs, Source, for_each_input_file};
use crate::{console, grammar};

/// Learn a grammar from treebanks
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pleach train treebank.mrg -o mine.pleach
  pleach train gold.mrg --silver labelled/ -o large.pleach --checkpoint large.checkpoint
  pleach train domain.mrg --init english -o domain.pleach
  pleach train treebank.mrg --conllu dependencies.conllu -o both.pleach
  pleach train --init mine.pleach --function-tags tagged/ -o tagged.pleach
  pleach train corpus/ -o quick.pleach --model markov --vertical 2 --horizontal 1")]
pub struct Args {
    /// Files of Penn trees, or directories of them; `-` is standard input. Without any, --conllu
    /// and --function-tags extend the --init model, whose trees do not change
    #[arg(value_name = "TREEBANK", required_unless_present_any = ["conllu", "function_tags"])]
    treebanks: Vec<PathBuf>,
    /// The grammar file to write
    #[arg(short, long, value_name = "GRAMMAR", required_unless_present = "export_examples")]
    output: Option<PathBuf>,
    /// Latent: model-labelled trees to learn from as well; files may end in .gz or .xz.
    /// A.conllu.gz beside A.mrg.gz gives the dependencies of the same sentences
    #[arg(long, value_name = "PATH", num_args = 1..)]
    silver: Vec<PathBuf>,
    /// Latent: learn dependencies and UPOS tags from these CoNLL-U files, or directories of them
    #[arg(long, value_name = "PATH", num_args = 1.., conflicts_with_all = ["export_examples", "scorer"])]
    conllu: Vec<PathBuf>,
    /// Learn function tags, such as SBJ, from these trees [default: those of --init, or of TREEBANK]
    #[arg(long, value_name = "PATH", num_args = 1..)]
    #[arg(conflicts_with_all = ["export_examples", "keep_function_tags"])]
    function_tags: Vec<PathBuf>,
    /// Latent: gold trees that choose the parser's settings [default: some training trees]
    #[arg(long, value_name = "TREEBANK")]
    dev: Option<PathBuf>,
    /// Latent: the span scorer's size: small, medium or large [default: small; medium with --silver]
    #[arg(long, value_name = "SIZE")]
    size: Option<Size>,
    /// Latent: word vectors (GloVe, word2vec or fastText text) as the span scorer's initial embeddings
    #[arg(long, value_name = "FILE", conflicts_with_all = ["init", "export_examples", "scorer"])]
    vectors: Option<PathBuf>,
    /// Latent: a model to fine-tune: a bundled name such as `english`, or a file
    #[arg(long, value_name = "GRAMMAR", conflicts_with_all = ["size", "export_examples", "scorer"])]
    init: Option<PathBuf>,
    /// Latent: take the span scorer from this output of `pleach-teacher fit-scorer`
    #[arg(long, value_name = "FILE")]
    #[arg(conflicts_with_all = ["export_examples", "epochs", "size", "checkpoint"])]
    scorer: Option<PathBuf>,
    /// Make a model whose phrases never split a pair of brackets
    #[arg(long, conflicts_with = "export_examples")]
    pair_brackets: bool,
    /// Add lower-cased and unpunctuated copies of some trees
    #[arg(long, conflicts_with = "spoken")]
    augment: bool,
    /// Save the span scorer's training state here every two minutes, and resume from it
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// Latent: do not train, but write the span scorer's examples for `pleach-teacher fit-scorer`
    #[arg(long, value_name = "FILE")]
    #[arg(conflicts_with_all = ["output", "checkpoint", "epochs", "cycles", "size", "threads"])]
    export_examples: Option<PathBuf>,
    /// The kind of grammar
    #[arg(long, value_enum, default_value_t = Model::Latent)]
    model: Model,
    /// Latent: the number of split-merge cycles, at most 6 [default: up to 5, while it helps]
    #[arg(long, value_name = "N")]
    cycles: Option<usize>,
    /// The span scorer's training epochs; 0 leaves it out [default: by the number of tokens]
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// Seeds the random numbers [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Markov: the vertical order, counting a phrase's own label [default: 2]
    #[arg(long, value_name = "V")]
    vertical: Option<usize>,
    /// Markov: the horizontal order [default: 2]
    #[arg(long, value_name = "H")]
    horizontal: Option<usize>,
    /// Markov: use only the two orders: no other annotations, and no merging of rare subsymbols
    #[arg(long)]
    plain: bool,
    /// Leave out trees of more than N tokens, punctuation included
    #[arg(long, value_name = "N")]
    max_length: Option<usize>,
    /// Drop case and punctuation first, to parse what a speech recogniser writes
    #[arg(long)]
    spoken: bool,
    /// Make function tags part of the labels, as in NP-SBJ
    #[arg(long)]
    keep_function_tags: bool,
    /// Cut the lemma from words written `word-lemma`, as in CorpusSearch files
    #[arg(long)]
    strip_lemmas: bool,
    #[command(flatten)]
    encoding: EncodingArgs,
    /// The most threads to use; the grammar does not depend on it [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Model {
    /// Symbols split into latent subsymbols by EM; the more accurate kind
    Latent,
    /// Symbols annotated with their ancestors, siblings, heads and function words
    Markov,
}

impl Args {
    fn build_options(&self) -> Result<Options> {
        let mut options = Options::default();
        options.model = match self.model {
            Model::Latent => train::Model::Latent,
            Model::Markov => train::Model::Markov,
        };
        for (flag, is_given, model) in [
            ("--cycles", self.cycles.is_some(), train::Model::Latent),
            ("--silver", !self.silver.is_empty(), train::Model::Latent),
            ("--conllu", !self.conllu.is_empty(), train::Model::Latent),
            ("--vertical", self.vertical.is_some(), train::Model::Markov),
            ("--horizontal", self.horizontal.is_some(), train::Model::Markov),
        ] {
            if is_given {
                options.require_model(flag, model)?;
            }
        }
        options.pair_brackets = self.pair_brackets;
        options.size = self.size;
        options.augment = self.augment;
        options.checkpoint = self.checkpoint.clone();
        options.cycles = self.cycles;
        options.epochs = self.epochs;
        options.seed = self.seed.unwrap_or(options.seed);
        options.threads = self.threads;
        options.vertical = self.vertical.unwrap_or(options.vertical);
        options.horizontal = self.horizontal.unwrap_or(options.horizontal);
        options.annotate = !self.plain;
        options.max_length = self.max_length;
        options.spoken = self.spoken;
        options.check()?;
        if self.treebanks.is_empty() {
            self.check_extension_flags()?;
        }
        Ok(options)
    }

    /// Refuses the flags that have no effect when a model is only extended.
    fn check_extension_flags(&self) -> Result<()> {
        if self.init.is_none() {
            return Err(Error::argument("--conllu and --function-tags need a TREEBANK or --init"));
        }
        let has_no_head = self.conllu.is_empty();
        let flags = [
            ("--silver", !self.silver.is_empty()),
            ("--dev", self.dev.is_some()),
            ("--pair-brackets", self.pair_brackets),
            ("--augment", self.augment),
            ("--checkpoint", self.checkpoint.is_some()),
            ("--model", matches!(self.model, Model::Markov)),
            ("--cycles", self.cycles.is_some()),
            ("--spoken", self.spoken),
            ("--keep-function-tags", self.keep_function_tags),
            ("--epochs", has_no_head && self.epochs.is_some()),
            ("--max-length", has_no_head && self.max_length.is_some()),
        ];
        match flags.into_iter().find(|&(_, is_given)| is_given) {
            Some((flag, _)) => {
                Err(Error::argument(format!("{flag} has no effect without a TREEBANK")))
            }
            None => Ok(()),
        }
    }

    /// Adds the silver trees of `path`, with the dependencies in the CoNLL-U file beside it if there
    /// is one and the span scorer is trained here. Returns the number of trees.
    fn add_silver_file(
        &self,
        path: &PathBuf,
        read_options: ReadOptions,
        trainer: &mut Trainer,
        bar: &ProgressBar,
    ) -> Result<usize> {
        let trains_scorer = self.scorer.is_none() && self.export_examples.is_none();
        let conllu_path = find_sibling_conllu(path).filter(|_| trains_scorer);
        let sentences = conllu_path.as_ref().map(|path| self.encoding.read_conllu_file(path));
        let (sentences, mut tree_count) = (sentences.transpose()?.unwrap_or_default(), 0);
        self.encoding.for_each_tree(std::slice::from_ref(path), read_options, |tree| {
            tree_count += 1;
            bar.tick();
            let Some((sentence, path)) = sentences.get(tree_count - 1).zip(conllu_path.as_ref())
            else {
                return trainer.add_silver_tree(&tree);
            };
            let location = format_args!("{}:{}", path.display(), sentence.line_number());
            trainer.add_silver_pair(&tree, sentence).map_err(|error| error.at(location))
        })?;
        match conllu_path.filter(|_| sentences.len() != tree_count) {
            Some(conllu_path) => Err(Error::input(format!(
                "{}: it must have a sentence for each of the {tree_count} trees of {}, got {}",
                conllu_path.display(),
                path.display(),
                sentences.len()
            ))),
            None => Ok(tree_count),
        }
    }

    /// Reads the dependency trees of `--conllu`. In a directory, it reads only CoNLL-U files.
    fn read_conllu(&self) -> Result<Vec<ConlluSentence>> {
        let mut sentences = Vec::new();
        for_each_input_file(&self.conllu, |path, is_in_directory| {
            let name = path.display();
            if is_in_directory && !is_conllu_path(path) {
                return Ok(false);
            }
            let file_sentences = self.encoding.read_conllu_file(path)?;
            if file_sentences.is_empty() {
                return Err(Error::input("--conllu has no sentences").at(name));
            }
            for sentence in &file_sentences {
                let location = format_args!("{name}:{}", sentence.line_number());
                train::validate_conllu(sentence).map_err(|error| error.at(location))?;
            }
            sentences.extend(file_sentences);
            Ok(true)
        })?;
        Ok(sentences)
    }
}

pub fn run(args: Args) -> Result<()> {
    let options = args.build_options()?;
    let silver_files = list_silver_files(&args.silver)?;
    FileCheck::new()
        .inputs(args.treebanks.iter().chain(&silver_files).chain(&args.dev).chain(&args.scorer))
        .inputs(args.conllu.iter().chain(&args.function_tags).chain(&args.vectors))
        .outputs("-o", &args.output, FileKind::Grammar)
        .outputs("--checkpoint", &args.checkpoint, FileKind::TrainingCheckpoint)
        .outputs("--export-examples", &args.export_examples, OutputKind::Examples)
        .run()?;

    let init = args.init.as_deref().map(|path| grammar::load(Some(path))).transpose()?;

    let bar = console::create_progress_bar("reading", None);
    let Args { keep_function_tags, strip_lemmas, .. } = args;
    let read_options = ReadOptions { keep_function_tags, strip_lemmas, ..ReadOptions::default() };
    let read_trees = |paths: &[PathBuf]| {
        let read_options = ReadOptions { store_function_tags: true, ..read_options };
        let mut trees = Vec::new();
        let visit = |tree| {
            trees.push(tree);
            bar.tick();
            Ok(())
        };
        args.encoding.for_each_tree(paths, read_options, visit).map(|()| trees)
    };
    let (gold, dev) = (read_trees(&args.treebanks)?, read_trees(args.dev.as_slice())?);
    if let Some(path) = args.dev.as_ref().filter(|_| dev.is_empty()) {
        return Err(Error::input("--dev has no trees").at(path.display()));
    }
    let (conllu, tagged_trees) = (args.read_conllu()?, read_trees(&args.function_tags)?);
    if tagged_trees.is_empty() && !args.function_tags.is_empty() {
        return Err(Error::input("--function-tags has no trees"));
    }
    if let Some(mut grammar) = init.clone().filter(|_| args.treebanks.is_empty()) {
        drop(bar);
        let bar = console::create_progress_bar("training", Some(1));
        let report = |progress| report_progress(progress, &bar);
        if !tagged_trees.is_empty() {
            grammar = train::add_function_tags(&grammar, &tagged_trees, &options, report)?;
        }
        if !conllu.is_empty() {
            grammar = train::add_dependencies(&grammar, &conllu, &options, report)?;
        }
        return args.output.iter().try_for_each(|path| grammar.save(path));
    }
    let mut data = TrainingData::new(&gold);
    data.dev = &dev;
    data.init = init.as_ref();
    data.conllu = &conllu;
    data.function_tags = &tagged_trees;
    let mut trainer = Trainer::new(data, &options)?;
    args.scorer.iter().try_for_each(|path| trainer.import_scorer(path))?;
    if let Some(path) = &args.vectors {
        let Source { bytes, name, .. } = args.encoding.open_decompressed(path)?;
        trainer.read_word_vectors(BufReader::new(bytes), &name)?;
    }
    let mut silver_count = 0;
    for path in &silver_files {
        silver_count += args.add_silver_file(path, read_options, &mut trainer, &bar)?;
    }
    drop(bar);
    match silver_count {
        0 if !args.silver.is_empty() => return Err(Error::input("--silver has no trees")),
        0 => {}
        _ => console::log(format_args!("silver trees: {silver_count}")),
    }

    if let Some(path) = &args.export_examples {
        return trainer.export_examples(path);
    }
    let bar = console::create_progress_bar("training", Some(1));
    let grammar = trainer.train(|progress| report_progress(progress, &bar))?;
    args.output.iter().try_for_each(|path| grammar.save(path))
}

const CONLLU_EXTENSIONS: [&str; 3] = [".conllu", ".conllu.gz", ".conllu.xz"];

fn is_conllu_path(path: &Path) -> bool {
    CONLLU_EXTENSIONS.iter().any(|extension| path.to_string_lossy().ends_with(extension))
}

/// The CoNLL-U file whose name differs from that of the treebank file `path` only in its extensions.
fn find_sibling_conllu(path: &Path) -> Option<PathBuf> {
    let is_compressed =
        path.extension().is_some_and(|extension| extension == "gz" || extension == "xz");
    let plain_path = if is_compressed { path.with_extension("") } else { path.to_owned() };
    let mut candidates =
        CONLLU_EXTENSIONS.iter().map(|extension| plain_path.with_extension(&extension[1..]));
    candidates.find(|candidate| candidate != path && candidate.is_file())
}

/// The files under `paths`, without the CoNLL-U files in directories.
fn list_silver_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        let is_input =
            |file: &PathBuf| file == path || !(is_conllu_path(file) || is_generated_file(file));
        files.extend(list_treebank_files(path)?.into_iter().filter(is_input));
    }
    Ok(files)
}

fn report_progress(progress: Progress, bar: &ProgressBar) {
    match progress {
        Progress::Selected { trees, too_long: 0 } => {
            console::log(format_args!("trees: {trees}"));
        }
        Progress::Selected { trees, too_long } => {
            console::log(format_args!("trees: {trees} ({too_long} more left out as too long)"));
        }
        Progress::Dependencies { sentences, skipped: 0 } => {
            console::log(format_args!("dependency trees: {sentences}"));
        }
        Progress::Dependencies { sentences, skipped } => {
            console::log(format_args!("dependency trees: {sentences} ({skipped} more left out)"));
        }
        Progress::FunctionTags { phrases, fraction: 1.0 } => {
            console::log(format_args!("phrases with function tags: {phrases}"));
        }
        Progress::Refining { done, total } | Progress::Rehearsing { done, total } => {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        }
        Progress::Cycle { cycle, states: subsymbols, held_out, kept } => {
            let fit = held_out.map(|fit| format!(", held-out log likelihood {fit:.2} a tree"));
            let remark = if kept { "" } else { " (too little gain, so not kept)" };
            let fit = fit.unwrap_or_default();
            console::log(format_args!("cycle {cycle}: {subsymbols} subsymbols{fit}{remark}"));
        }
        Progress::Estimated { states: subsymbols, rules } => {
            console::log(format_args!("subsymbols: {subsymbols}, rules: {rules}"));
        }
        Progress::Step { fraction } | Progress::FunctionTags { fraction, .. } => {
            bar.set_length(10_000);
            bar.set_position((fraction * 1e4) as u64);
        }
        Progress::Epoch { epoch, epochs, loss } => {
            if epoch % 10 == 0 || epoch == epochs || epochs < 10 {
                console::log(format_args!(
                    "scorer, epoch {epoch} of {epochs}: loss {loss:.3} a word"
                ));
            }
        }
        Progress::Tuned { power, threshold, f1 } => {
            console::log(format_args!(
                "scorer's exponent {power}, threshold {threshold}: held-out F1 {f1:.2}"
            ));
        }
        _ => {}
    }
}
