//! The grammar-based parser: the library's `ParserPool`, called without the GIL.

use std::num::NonZeroUsize;

use pleach::{Backend, Decoder, Input, Options, ParserPool, breaks};
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::arguments::{convert_threads, convert_timeout, select_choice};
use crate::error::{Result, call_library};
use crate::grammar::Grammar;
use crate::input::{BorrowedSentence, Constraints, OffsetConverter, borrow_utf8};
use crate::interrupt::{Cancel, run_polling};
use crate::result::Parse;
use crate::tree::{HeadRules, Tree};

/// The keyword arguments of `pleach.Parser`. None selects the library's default.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct ParserArguments {
    exact: bool,
    speed: Option<u32>,
    threshold: Option<f32>,
    decoder: Option<String>,
    max_length: Option<usize>,
    memory_limit: Option<usize>,
    posteriors: bool,
    dependencies: bool,
    function_tags: bool,
    k_best: usize,
    samples: usize,
    seed: u64,
    binarised: bool,
    count: bool,
    heads: Option<Py<HeadRules>>,
    backend: Option<String>,
    threads: Option<usize>,
    time_limit: Option<f64>,
    timeout: Option<f64>,
}

impl ParserArguments {
    fn into_options(self) -> pleach::Result<Options> {
        let decoders = [("viterbi", Decoder::Viterbi), ("max-rule", Decoder::MaxRule)];
        let backends = Backend::ALL.map(|backend| (backend.name(), backend));
        let mut options = Options::default();
        options.exact = self.exact;
        options.speed = self.speed.unwrap_or(options.speed);
        options.threshold = self.threshold;
        options.decoder =
            self.decoder.map(|name| select_choice("decoder", &name, &decoders)).transpose()?;
        options.max_length = self.max_length.unwrap_or(options.max_length);
        options.memory_limit = self.memory_limit.unwrap_or(options.memory_limit);
        options.heads = self.heads.map(|rules| rules.get().0.clone());
        options.k_best = self.k_best;
        options.samples = self.samples;
        options.seed = self.seed;
        options.binarised = self.binarised;
        options.count = self.count;
        options.posteriors = self.posteriors;
        options.dependencies = self.dependencies;
        options.function_tags = self.function_tags;
        options.backend =
            self.backend.map(|name| select_choice("backend", &name, &backends)).transpose()?;
        options.time_limit = convert_timeout("time_limit", self.time_limit)?;
        options.sentence_timeout = convert_timeout("timeout", self.timeout)?;
        Ok(options)
    }
}

#[pyclass(frozen, module = "pleach._pleach")]
pub struct Parser {
    pool: ParserPool,
    cancel: Option<Py<Cancel>>,
}

impl Parser {
    fn run<T: Send>(
        &self,
        py: Python<'_>,
        job: impl FnOnce(ParserPool) -> pleach::Result<T> + Send,
    ) -> Result<T> {
        let token = self.cancel.as_ref().map(Py::get);
        run_polling(py, token, |cancel| job(self.pool.with_cancel(cancel)))
    }

    fn fill_input(
        &self,
        sentence: &BorrowedSentence,
        constraints: Option<&Constraints>,
        input: &mut Input,
    ) -> pleach::Result<()> {
        let grammar = self.pool.grammar();
        sentence.tokenize(grammar.conventions(), &mut input.sentence)?;
        constraints
            .map_or(Ok(()), |constraints| constraints.add_to(grammar, &mut input.constraints))
    }
}

#[pymethods]
impl Parser {
    #[new]
    fn new(
        grammar: &Grammar,
        arguments: ParserArguments,
        cancel: Option<Py<Cancel>>,
    ) -> Result<Self> {
        call_library(|| {
            let thread_count = convert_threads(arguments.threads)?.map_or(0, NonZeroUsize::get);
            let pool = ParserPool::new(&grammar.0, &arguments.into_options()?, thread_count)?;
            Ok(Self { pool, cancel })
        })
    }

    #[getter]
    fn backend(&self) -> &'static str {
        self.pool.backend().name()
    }

    #[getter]
    fn threads(&self) -> usize {
        self.pool.thread_count()
    }

    /// Sentences beyond the end of `constraints` have none.
    fn parse_batch(
        &self,
        sentences: &Bound<'_, PyAny>,
        constraints: Vec<Option<Constraints>>,
    ) -> Result<Vec<Parse>> {
        let borrowed = BorrowedSentence::borrow_all(sentences)?;
        self.run(sentences.py(), |pool| {
            let parses = pool.parse_indexed(borrowed.len(), |index, input| {
                let constraints = constraints.get(index).and_then(Option::as_ref);
                self.fill_input(&borrowed[index], constraints, input)
                    .map_err(|error| error.at(format_args!("sentence {index}")))
            })?;
            Ok(parses.into_iter().map(|parse| Parse::new(parse, 0)).collect())
        })
    }

    fn parse_document(&self, text: &Bound<'_, PyString>) -> Result<Vec<Parse>> {
        let document = borrow_utf8(text, || "text".into())?;
        self.run(text.py(), |pool| {
            let mut converter = OffsetConverter::new(&document);
            let parses = pool.parse_document(&document)?.into_iter().map(|parse| {
                let origin = converter.convert(parse.tree().sentence().origin());
                Parse::new(parse, origin)
            });
            Ok(parses.collect())
        })
    }

    /// The start and end of each chunk of `text`, in code points.
    fn find_chunks(
        &self,
        text: &Bound<'_, PyString>,
        max_characters: usize,
    ) -> Result<Vec<(usize, usize)>> {
        let document = borrow_utf8(text, || "text".into())?;
        self.run(text.py(), |pool| {
            let parses = pool.parse_document(&document)?;
            let chunks = breaks::find_chunks(&document, &parses, max_characters)?.into_iter();
            let mut converter = OffsetConverter::new(&document);
            Ok(chunks
                .map(|range| (converter.convert(range.start), converter.convert(range.end)))
                .collect())
        })
    }

    /// Returns a result with a count, and without a tree.
    fn count(
        &self,
        sentence: &Bound<'_, PyAny>,
        constraints: Option<Constraints>,
    ) -> Result<Parse> {
        let borrowed = BorrowedSentence::borrow(sentence, 0)?;
        self.run(sentence.py(), |pool| {
            let (mut input, mut parse) = (Input::default(), pleach::Parse::default());
            self.fill_input(&borrowed, constraints.as_ref(), &mut input)?;
            pool.with_parser(|parser| parser.count(&input, &mut parse))?;
            Ok(Parse::new(parse, 0))
        })
    }

    fn log_probability(&self, py: Python<'_>, tree: &Tree) -> Result<f64> {
        self.run(py, |pool| pool.with_parser(|parser| parser.log_probability(tree.get_tree())))
    }
}
