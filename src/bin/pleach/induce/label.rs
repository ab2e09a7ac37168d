//! `pleach induce label`: clusters the spans of trees, and labels them by their clusters.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use pleach::arrays::Matrix;
use pleach::grammar::FileKind;
use pleach::induce::{Clusters, Features, Model, Source, binary_spans, span_vectors};
use pleach::tree::{ReadOptions, Tree};
use pleach::{Error, Format, Result};
use rayon::prelude::*;

use super::to_input_error;
use crate::console;
use crate::file_check::{FileCheck, OutputKind};
use crate::output::{OutputArgs, TreeFormat, UnmatchedLabels};
use crate::source::EncodingArgs;

/// The number of trees in one parallel task.
const CHUNK_SIZE: usize = 512;
/// The number of example phrases that are shown for each cluster.
const EXAMPLE_COUNT: usize = 4;
const MAX_EXAMPLE_BYTES: usize = 48;

/// Label the spans of trees by clustering their vectors
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pleach induce label induced.mrg -m mine.diora --clusters 25 -o mine.clusters
  pleach induce label induced.mrg -m mine.diora --features codes --names few-gold.mrg
  pleach induce label new.mrg -m mine.diora --centroids mine.clusters
  pleach induce label gold.mrg --token-vectors bert.npy --features ends")]
pub struct Args {
    /// Files of induced or given trees, or directories of them; `-` is standard input
    #[arg(value_name = "TREES", default_value = "-")]
    trees: Vec<PathBuf>,
    /// The model that gives spans their vectors
    #[arg(short, long, required_unless_present = "token_vectors")]
    model: Option<PathBuf>,
    /// Instead of a model, a .npy or .safetensors file with a row for each token of the trees
    #[arg(long, value_name = "FILE", conflicts_with = "model")]
    token_vectors: Option<PathBuf>,
    /// The features in a span's vector [default: inside-outside; for token vectors, ends]
    #[arg(long, value_parser = super::create_value_parser(&Features::ALL, Features::name))]
    features: Option<Features>,
    /// The number of clusters
    #[arg(long, value_name = "K", default_value_t = 25)]
    clusters: usize,
    /// The random seed of k-means
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Instead of k-means, give each span the model's code that scores it highest
    #[arg(long, conflicts_with_all = ["token_vectors", "features", "clusters", "seed"])]
    best_code: bool,
    /// Instead of k-means, use the clusters that -o saved
    #[arg(long, value_name = "FILE", conflicts_with_all = ["best_code", "features", "clusters", "seed"])]
    centroids: Option<PathBuf>,
    /// Name the clusters after the labels of these gold trees [default: C0, C1 and so on]
    #[arg(long, value_name = "GOLD")]
    names: Option<PathBuf>,
    /// With --token-vectors, the token vectors of the gold trees
    #[arg(long, value_name = "FILE", requires_all = ["names", "token_vectors"])]
    name_vectors: Option<PathBuf>,
    /// Save the clusters, for use with --centroids
    #[arg(short = 'o', long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Write the vector of every labelled span to a .npy or .safetensors file
    #[arg(long, value_name = "FILE")]
    span_vectors: Option<PathBuf>,
    #[command(flatten)]
    encoding: EncodingArgs,
    /// The output format
    #[arg(long, value_enum, default_value_t = TreeFormat::Penn)]
    format: TreeFormat,
    #[command(flatten)]
    output: OutputArgs,
    /// The maximum number of threads; the result does not depend on it [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

fn read_trees(paths: &[PathBuf], encoding: EncodingArgs) -> Result<Vec<Tree>> {
    let options = ReadOptions { keep_bare_words: true, ..ReadOptions::default() };
    let mut trees = Vec::new();
    encoding.for_each_tree(paths, options, |tree| {
        trees.try_reserve(1)?;
        trees.push(tree);
        Ok(())
    })?;
    Ok(trees)
}

/// Computes span vectors with the model, or without one from a file of token vectors.
fn compute_span_vectors(
    trees: &[Tree],
    model: Option<&Model>,
    file: Option<&Path>,
    features: Features,
) -> Result<Matrix> {
    match (model, file) {
        (Some(model), _) => {
            let vectors = |trees| span_vectors(trees, Source::Model(model), features);
            let parts: Vec<_> = trees.par_chunks(CHUNK_SIZE).map(vectors).collect();
            parts
                .into_iter()
                .try_fold(vectors(&[])?, |mut all, part| all.append(&part?).map(|()| all))
        }
        (None, Some(file)) => span_vectors(trees, Source::Tokens(&Matrix::open(file)?), features)
            .map_err(|error| to_input_error(error).at(file.display())),
        (None, None) => Err(Error::argument("--names needs --name-vectors or --model")),
    }
}

pub fn run(args: Args) -> Result<()> {
    let optional_inputs = [
        &args.model,
        &args.token_vectors,
        &args.centroids,
        &args.names,
        &args.name_vectors,
        &args.output.heads,
    ];
    FileCheck::with_stdout()
        .inputs(&args.trees)
        .inputs(optional_inputs.into_iter().flatten())
        .outputs("--save", &args.save, FileKind::Clusters)
        .outputs("--span-vectors", &args.span_vectors, OutputKind::Matrix)
        .run()?;
    console::init_thread_pool(args.threads)?;
    let format = Format::from(args.format);
    let formatter = args.output.create_formatter(format)?;
    let head_rules = args.output.read_head_rules(args.encoding)?;
    let model = args.model.as_ref().map(Model::open).transpose()?;
    let existing_clusters = match (&args.centroids, &model) {
        (Some(path), _) => Some(Clusters::open(path)?),
        (None, Some(model)) if args.best_code => Some(Clusters::of_codes(model)?),
        _ => None,
    };
    if let (Some(clusters), Some(path)) = (&existing_clusters, &args.centroids) {
        clusters
            .check_model(model.as_ref())
            .map_err(|error| to_input_error(error).at(path.display()))?;
    }
    let default_features = if model.is_some() { Features::InsideOutside } else { Features::Ends };
    let features = existing_clusters
        .as_ref()
        .map(Clusters::features)
        .or(args.features)
        .unwrap_or(default_features);

    let trees = read_trees(&args.trees, args.encoding)?;
    let vectors =
        compute_span_vectors(&trees, model.as_ref(), args.token_vectors.as_deref(), features)?;
    let fit = || Clusters::fit(&vectors, model.as_ref(), features, args.clusters, args.seed);
    let mut clusters = existing_clusters.map_or_else(fit, Ok)?;
    if let Some(path) = &args.names {
        let gold = read_trees(std::slice::from_ref(path), args.encoding)?;
        let vectors =
            compute_span_vectors(&gold, model.as_ref(), args.name_vectors.as_deref(), features)?;
        clusters.name_after(&gold, &clusters.assign(&vectors)?);
    }
    let assignments = clusters.assign(&vectors)?;
    if args.centroids.is_none() {
        log_clusters(&clusters, &trees, &assignments);
    }
    args.save.iter().try_for_each(|path| clusters.save(path))?;
    args.span_vectors.iter().try_for_each(|path| vectors.save(path))?;

    let mut writer = args.output.create_writer(format, console::stdout());
    let mut unmatched_labels = UnmatchedLabels::new(&args.output);
    let result = clusters.label(&trees, &assignments)?.iter_mut().try_for_each(|tree| {
        if let Some(rules) = &head_rules {
            tree.find_heads(rules);
        }
        let mut record = String::new();
        formatter.write_tree(tree, &mut record)?;
        unmatched_labels.remove_matches(tree);
        writer.write_records(&(record + "\n"))
    });
    writer.finish(result)?;
    unmatched_labels.print_warnings();
    Ok(())
}

/// Logs each cluster's size and its most frequent phrases on standard error.
fn log_clusters(clusters: &Clusters, trees: &[Tree], assignments: &[u32]) {
    let mut members = vec![(0, HashMap::<&str, usize>::new()); clusters.names().len()];
    let spans = trees
        .iter()
        .flat_map(|tree| binary_spans(tree).into_iter().map(move |span| (tree.sentence(), span)));
    for ((sentence, span), &cluster) in spans.zip(assignments) {
        let ((size, phrases), tokens) = (&mut members[cluster as usize], sentence.tokens());
        *size += 1;
        let phrase = sentence.slice(tokens[span.start].byte_start, tokens[span.end - 1].byte_end);
        *phrases.entry(&phrase[..phrase.floor_char_boundary(MAX_EXAMPLE_BYTES)]).or_default() += 1;
    }
    for (name, (size, phrases)) in clusters.names().iter().zip(members) {
        let mut phrases: Vec<_> = phrases.into_iter().collect();
        phrases.sort_unstable_by_key(|&(phrase, count)| {
            (std::cmp::Reverse(count), phrase.len(), phrase)
        });
        let examples = phrases.iter().take(EXAMPLE_COUNT).map(|(phrase, _)| format!("{phrase:?}"));
        console::log(format_args!(
            "{name:<6}{size:>8} spans: {}",
            examples.collect::<Vec<_>>().join(", ")
        ));
    }
}
