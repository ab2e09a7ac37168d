//! Grammar induction: training DIORA models and PCFGs, parsing with them, and labelling spans by clusters.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use numpy::{PyArray1, PyArray2, PyArrayMethods};
use pleach::arrays::Matrix;
use pleach::induce::{
    self, Composition, Corpus, Decoding, Features, Loss, Options, ParseOptions, PcfgOptions,
    Progress, Source, WordVectors,
};
use pleach::text::Conventions;
use pleach::{Error, tree};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arguments::{convert_threads, convert_timeout, select_choice};
use crate::error::{Result, call_detached, call_library};
use crate::input::{collect_sentences, for_each_sentence};
use crate::interrupt::{Cancel, run_in_background, run_polling, run_with_progress};
use crate::tree::{Tree, copy_trees};

/// The keyword arguments of `pleach.induce.train`. None selects the library's default.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct TrainingArguments {
    model: String,
    teachers: Option<usize>,
    vectors: Option<PathBuf>,
    vector_size: Option<usize>,
    vocabulary: Option<usize>,
    prior: bool,
    composition: Option<String>,
    size: Option<usize>,
    codes: usize,
    loss: String,
    negatives: Option<usize>,
    batch: Option<usize>,
    rate: Option<f32>,
    epochs: Option<usize>,
    max_length: Option<usize>,
    seed: u64,
    checkpoint: Option<PathBuf>,
    threads: Option<usize>,
}

enum ModelOptions {
    Diora(Options),
    Pcfg(PcfgOptions),
}

impl TrainingArguments {
    fn to_options(&self) -> pleach::Result<ModelOptions> {
        if self.vectors.is_some() && self.vector_size.is_some() {
            return Err(Error::argument("vector_size must be None when vectors is given"));
        }
        match select_choice("model", &self.model, &[("diora", false), ("pcfg", true)])? {
            true => self.to_pcfg_options().map(ModelOptions::Pcfg),
            false => self.to_diora_options().map(ModelOptions::Diora),
        }
    }

    fn to_pcfg_options(&self) -> pleach::Result<PcfgOptions> {
        let diora_arguments = [
            ("composition", self.composition.is_some()),
            ("codes", self.codes != 0),
            ("loss", self.loss != "softmax"),
            ("negatives", self.negatives.is_some()),
            ("checkpoint", self.checkpoint.is_some()),
        ];
        if let Some((name, _)) = diora_arguments.into_iter().find(|&(_, is_given)| is_given) {
            return Err(Error::argument(format!("{name} requires model='diora', got 'pcfg'")));
        }
        let mut options = PcfgOptions::default();
        options.vector_size = self.vector_size.unwrap_or(options.vector_size);
        options.vocabulary = self.vocabulary.unwrap_or(options.vocabulary);
        options.teachers = self.teachers.unwrap_or(options.teachers);
        options.size = self.size.unwrap_or(options.size);
        options.batch = self.batch.unwrap_or(options.batch);
        options.rate = self.rate.unwrap_or(options.rate);
        options.epochs = self.epochs;
        options.max_length = self.max_length.unwrap_or(options.max_length);
        options.seed = self.seed;
        options.threads = convert_threads(self.threads)?;
        options.check().map(|()| options)
    }

    fn to_diora_options(&self) -> pleach::Result<Options> {
        if self.teachers.is_some() {
            return Err(Error::argument("teachers requires model='pcfg', got 'diora'"));
        }
        let compositions = Composition::ALL.map(|composition| (composition.name(), composition));
        let losses = [("softmax", Loss::Softmax), ("margin", Loss::Margin)];
        let mut options = Options::default();
        options.vector_size = self.vector_size.unwrap_or(options.vector_size);
        options.vocabulary = self.vocabulary.unwrap_or(options.vocabulary);
        options.prior = self.prior;
        if let Some(name) = &self.composition {
            options.composition = select_choice("composition", name, &compositions)?;
        }
        options.size = self.size.unwrap_or(options.size);
        options.codes = self.codes;
        options.loss = select_choice("loss", &self.loss, &losses)?;
        options.negatives = self.negatives.unwrap_or(options.negatives);
        options.batch = self.batch.unwrap_or(options.batch);
        options.rate = self.rate.unwrap_or(options.rate);
        options.epochs = self.epochs.unwrap_or(options.epochs);
        options.max_length = self.max_length.unwrap_or(options.max_length);
        options.seed = self.seed;
        options.checkpoint = self.checkpoint.clone();
        options.threads = convert_threads(self.threads)?;
        options.check().map(|()| options)
    }
}

fn convert_progress(py: Python<'_>, progress: Progress) -> PyResult<Bound<'_, PyDict>> {
    let (step, dict) = match progress {
        Progress::Selected { training, validation, left_out } => {
            ("selected", create_dict!(py, training, validation, left_out))
        }
        Progress::Resumed { steps } => ("resumed", create_dict!(py, steps)),
        Progress::Step { done, total } => ("step", create_dict!(py, done, total)),
        Progress::Validated { steps, training, validation } => {
            ("validated", create_dict!(py, steps, training, validation))
        }
        _ => ("other", PyDict::new(py)),
    };
    dict.set_item("step", step)?;
    Ok(dict)
}

/// The keyword arguments of `pleach.induce.Parser`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct ParserArguments {
    decoder: String,
    trailing_punctuation: bool,
    prior: bool,
    time_limit: Option<f64>,
}

#[pyclass(frozen, from_py_object, module = "pleach._pleach")]
#[derive(Clone)]
pub struct DioraModel(induce::Model);

#[pymethods]
impl DioraModel {
    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf, mapped: bool) -> Result<Self> {
        let load = if mapped { induce::Model::map } else { induce::Model::open };
        call_detached(py, || load(path).map(Self))
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, data: &[u8]) -> Result<Self> {
        call_detached(py, || induce::Model::from_bytes(data).map(Self))
    }

    #[staticmethod]
    fn train(
        sentences: &Bound<'_, PyAny>,
        arguments: TrainingArguments,
        progress: Option<&Bound<'_, PyAny>>,
    ) -> Result<Self> {
        let (py, mut corpus) = (sentences.py(), Corpus::default());
        let options = call_library(|| arguments.to_options())?;
        for_each_sentence(sentences, Conventions::default(), |sentence| {
            match sentence.is_empty() {
                true => Ok(()),
                false => corpus.add(&sentence),
            }
        })?;
        run_with_progress(
            py,
            move |reporter| {
                let vocabulary = match &options {
                    ModelOptions::Diora(options) => options.vocabulary,
                    ModelOptions::Pcfg(options) => options.vocabulary,
                };
                let open_vectors = |path| WordVectors::open(path, &corpus, vocabulary);
                let vectors = arguments.vectors.map(open_vectors).transpose()?;
                let (vectors, report) = (vectors.as_ref(), |event| reporter.report(event));
                let model = match &options {
                    ModelOptions::Diora(options) => {
                        induce::train(&corpus, vectors, options, report)
                    }
                    ModelOptions::Pcfg(options) => {
                        induce::train_pcfg(&corpus, vectors, options, report)
                    }
                };
                model.map(Self)
            },
            |event| match progress {
                Some(progress) => progress.call1((convert_progress(py, event)?,)).map(drop),
                None => Ok(()),
            },
        )
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> Result<()> {
        call_detached(py, || self.0.save(path))
    }

    fn to_bytes(&self) -> Result<&[u8]> {
        call_library(|| Ok(self.0.as_bytes()))
    }

    fn summary(&self) -> Result<String> {
        call_library(|| Ok(self.0.summary().to_string()))
    }

    fn span_vectors<'py>(
        &self,
        py: Python<'py>,
        trees: Vec<Tree>,
        features: &str,
    ) -> Result<Bound<'py, PyArray2<f32>>> {
        let (model, features) = (self.clone(), select_features(features)?);
        let matrix =
            run_in_background(py, move |_| model.embed_spans(&copy_trees(&trees), features))?;
        Ok(PyArray1::from_slice(py, matrix.values()).reshape([matrix.rows(), matrix.columns()])?)
    }
}

impl DioraModel {
    fn embed_spans(&self, trees: &[tree::Tree], features: Features) -> pleach::Result<Matrix> {
        induce::span_vectors(trees, Source::Model(&self.0), features)
    }
}

fn select_features(name: &str) -> pleach::Result<Features> {
    let choices = [Features::InsideOutside, Features::Codes].map(|kind| (kind.name(), kind));
    select_choice("features", name, &choices)
}

/// Each call creates a parser of the library, so threads may share this one.
#[pyclass(frozen, module = "pleach._pleach")]
pub struct DioraParser {
    models: Vec<induce::Model>,
    options: ParseOptions,
    cancel: Option<Py<Cancel>>,
}

#[pymethods]
impl DioraParser {
    #[new]
    fn new(
        models: Vec<DioraModel>,
        arguments: ParserArguments,
        cancel: Option<Py<Cancel>>,
    ) -> Result<Self> {
        call_library(|| {
            let decoders = [("greedy", Decoding::Greedy), ("cky", Decoding::Cky)];
            let mut options = ParseOptions::default();
            options.decoding = select_choice("decoder", &arguments.decoder, &decoders)?;
            options.trailing_punctuation = arguments.trailing_punctuation;
            options.prior = arguments.prior;
            let models: Vec<_> = models.into_iter().map(|model| model.0).collect();
            // An empty batch rejects a model of speech.
            induce::Parser::new(&models, &options)?.parse_batch([])?;
            options.time_limit = convert_timeout("time_limit", arguments.time_limit)?;
            Ok(Self { models, options, cancel })
        })
    }

    /// `origins` holds each sentence's offset in its source, in code points, or is empty.
    fn parse_batch(&self, sentences: &Bound<'_, PyAny>, origins: Vec<usize>) -> Result<Vec<Tree>> {
        let tokenized = collect_sentences(sentences, self.models[0].conventions())?;
        run_polling(sentences.py(), self.cancel.as_ref().map(Py::get), |cancel| {
            let mut options = self.options.clone();
            options.cancel = Some(cancel.clone());
            let trees = induce::Parser::new(&self.models, &options)?.parse_batch(&tokenized)?;
            let origins = origins.into_iter().chain(std::iter::repeat(0));
            Ok(trees
                .into_iter()
                .zip(origins)
                .map(|(tree, origin)| Tree::new(tree, origin))
                .collect())
        })
    }
}

/// Runs `job` on a thread pool of its own: rayon's global pool has no threads in a forked child.
fn run_in_pool<T: Send + 'static>(
    py: Python<'_>,
    threads: Option<usize>,
    job: impl FnOnce() -> pleach::Result<T> + Send + 'static,
) -> Result<T> {
    let threads: Option<NonZeroUsize> = convert_threads(threads)?;
    run_in_background(py, move |_| {
        let thread_count = pleach::train::thread_count(threads)?;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build();
        pool.map_err(|error| Error::limit(format!("cannot start {thread_count} threads: {error}")))?
            .install(job)
    })
}

#[pyclass(frozen, module = "pleach._pleach")]
#[derive(Clone)]
pub struct Clusters {
    clusters: induce::Clusters,
    model: DioraModel,
}

impl Clusters {
    fn new(clusters: induce::Clusters, model: DioraModel) -> pleach::Result<Self> {
        clusters.check_model(Some(&model.0)).map(|()| Self { clusters, model })
    }

    fn assign_spans(&self, trees: &[tree::Tree]) -> pleach::Result<Vec<u32>> {
        self.clusters.assign(&self.model.embed_spans(trees, self.clusters.features())?)
    }
}

#[pymethods]
impl Clusters {
    #[staticmethod]
    fn fit(
        py: Python<'_>,
        model: DioraModel,
        trees: Vec<Tree>,
        count: usize,
        features: &str,
        seed: u64,
        threads: Option<usize>,
    ) -> Result<Self> {
        let features = select_features(features)?;
        run_in_pool(py, threads, move || {
            let vectors = model.embed_spans(&copy_trees(&trees), features)?;
            let clusters = induce::Clusters::fit(&vectors, Some(&model.0), features, count, seed)?;
            Ok(Self { clusters, model })
        })
    }

    #[staticmethod]
    fn from_codes(model: DioraModel) -> Result<Self> {
        call_library(|| Ok(Self { clusters: induce::Clusters::of_codes(&model.0)?, model }))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf, model: DioraModel) -> Result<Self> {
        call_detached(py, || {
            Self::new(induce::Clusters::open(&path)?, model)
                .map_err(|error| error.at(path.display()))
        })
    }

    #[staticmethod]
    fn from_bytes(data: &[u8], model: DioraModel) -> Result<Self> {
        call_library(|| Self::new(induce::Clusters::from_bytes(data)?, model))
    }

    fn to_bytes(&self) -> Result<Vec<u8>> {
        call_library(|| self.clusters.to_bytes())
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> Result<()> {
        call_detached(py, || self.clusters.save(path))
    }

    fn names(&self) -> Vec<String> {
        self.clusters.names().to_vec()
    }

    fn with_names(&self, py: Python<'_>, gold: Vec<Tree>) -> Result<Self> {
        let mut named = self.clone();
        run_in_pool(py, Some(1), move || {
            let gold = copy_trees(&gold);
            named.clusters.name_after(&gold, &named.assign_spans(&gold)?);
            Ok(named)
        })
    }

    fn label(&self, py: Python<'_>, trees: Vec<Tree>) -> Result<Vec<Tree>> {
        let labeller = self.clone();
        run_in_pool(py, Some(1), move || {
            let copies = copy_trees(&trees);
            let labelled = labeller.clusters.label(&copies, &labeller.assign_spans(&copies)?)?;
            let pairs = labelled.into_iter().zip(trees);
            Ok(pairs.map(|(tree, source)| Tree::new(tree, source.origin)).collect())
        })
    }
}
