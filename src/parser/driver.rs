//! The parser's calls: batches, documents, counts and probabilities, with their time limits.

use std::slice;

use super::batcher::{WINDOW_SIZE, Window};
use super::config::{Config, DenseLevel};
use super::counting::check_countable;
use super::document::collect_sentences;
use super::input::check_batch;
use super::limits::Limit;
use super::pipeline::Pipeline;
use super::probability::TreeProbability;
use super::result_builder::{begin_result, report_no_tree};
use super::{Input, Options, Parse, Status};
use crate::chart::Stop;
use crate::chart::dense::Sum;
use crate::memory::Grow;
use crate::tree::Tree;
use crate::{Backend, Cancel, Count, Error, ErrorKind, Grammar, Result, text};

/// Parses sentences with one grammar. It owns all mutable state, and serves one thread at a time;
/// a [`ParserPool`](crate::ParserPool) serves many.
///
/// ```
/// # #[cfg(feature = "english")] {
/// use pleach::{Grammar, Options, Parser};
///
/// let mut parser = Parser::new(&Grammar::english()?, &Options::default())?;
/// let parse = parser.parse_text("The owl caught a mouse.")?;
/// assert!(parse.tree().to_string().starts_with("(ROOT (S (NP (DT The) (NN owl))"));
/// # }
/// # Ok::<(), pleach::Error>(())
/// ```
pub struct Parser {
    config: Config,
    /// Boxed, so that moving a parser needs little stack.
    pipeline: Box<Pipeline>,
    tree_probability: TreeProbability,
    /// The conditions that end the current call.
    call_stop: Stop,
    /// The cancellation flag of the pool handle that has borrowed the parser.
    call_cancel: Option<Cancel>,
}

impl Parser {
    /// Creates a parser, which keeps the grammar alive.
    pub fn new(grammar: &Grammar, options: &Options) -> Result<Self> {
        let config = Config::new(grammar, options)?;
        if options.count {
            check_countable(&config)?;
        }
        let (tree_probability, call_stop, call_cancel) = Default::default();
        let pipeline = Pipeline::new(&config)?;
        Ok(Self { config, pipeline, tree_probability, call_stop, call_cancel })
    }

    /// The grammar.
    pub fn grammar(&self) -> &Grammar {
        &self.config.grammar
    }

    /// The back end in use.
    pub fn backend(&self) -> Backend {
        self.config.backend
    }

    /// The work that pruned parsing has counted against its budgets, for tests and benchmarks.
    #[doc(hidden)]
    pub fn total_work(&self) -> u64 {
        self.pipeline.total_work
    }

    /// Allocates for sentences of up to `tokens` tokens, alone or in batches. Parsing them into a
    /// reserved [`Parse`] then allocates nothing, unless spans are constrained, or the options ask
    /// for posteriors, more trees, a count or less pruning than the default.
    pub fn reserve(&mut self, tokens: usize) -> Result<()> {
        self.pipeline.reserve(&self.config, tokens)
    }

    /// Tokenizes one sentence and parses it.
    pub fn parse_text(&mut self, text: &str) -> Result<Parse> {
        let (mut input, mut parse) = (Input::default(), Parse::default());
        text::tokenize(text, 0, self.grammar().conventions(), &mut input.sentence)?;
        self.parse(&input, &mut parse).map(|()| parse)
    }

    /// Parses one tokenized sentence.
    pub fn parse_tokens(&mut self, tokens: &[impl AsRef<str>]) -> Result<Parse> {
        let (mut input, mut parse) = (Input::default(), Parse::default());
        input.sentence.set_tokens(tokens)?;
        self.parse(&input, &mut parse).map(|()| parse)
    }

    /// Parses one sentence into a reusable result.
    pub fn parse(&mut self, input: &Input, parse: &mut Parse) -> Result<()> {
        self.parse_batch(slice::from_ref(input), slice::from_mut(parse))
    }

    /// Parses each input into the result of the same index. The results equal those of single
    /// calls; batches of 256 or more sentences run at full speed.
    pub fn parse_batch(&mut self, inputs: &[Input], parses: &mut [Parse]) -> Result<()> {
        self.start_timer();
        self.continue_batch(inputs, parses)
    }

    /// Segments running text into sentences and parses them. Byte offsets count from the start of
    /// `text`.
    pub fn parse_document(&mut self, text: &str) -> Result<Vec<Parse>> {
        self.start_timer();
        let sentences = collect_sentences(text, self.grammar().conventions(), &self.call_stop)?;
        let (mut inputs, mut parses) = (Vec::new(), Vec::new());
        parses.try_fill(sentences.len(), Parse::default())?;
        let fill_input =
            |index: usize, input: &mut Input| sentences[index].tokenize_into(&mut input.sentence);
        for (first_index, parses) in (0..).step_by(WINDOW_SIZE).zip(parses.chunks_mut(WINDOW_SIZE))
        {
            self.continue_indexed(first_index, fill_input, &mut inputs, parses)?;
        }
        Ok(parses)
    }

    /// Counts a sentence's trees under a rule-based grammar without choosing one, which is far
    /// faster than parsing with a large grammar. The result has a status and a
    /// [count](Parse::count), but no tree or scores.
    ///
    /// ```
    /// # #[cfg(feature = "train")] {
    /// use pleach::{Count, Input, Options, Parse, Parser, rules};
    ///
    /// let grammar = rules::compile(b"X -> X X | 'z'", "pairs", drop)?;
    /// let (mut input, mut parse) = (Input::default(), Parse::default());
    /// input.sentence.set_tokens(["z"; 4])?;
    /// Parser::new(&grammar, &Options::default())?.count(&input, &mut parse)?;
    /// assert_eq!(parse.count(), Some(Count::Exact(5)));
    /// # }
    /// # Ok::<(), pleach::Error>(())
    /// ```
    pub fn count(&mut self, input: &Input, parse: &mut Parse) -> Result<()> {
        self.start_timer();
        check_countable(&self.config)?;
        check_batch(slice::from_ref(input), slice::from_ref(parse))?;
        begin_result(&self.config, &input.sentence, parse)?;
        parse.tree.reset(&input.sentence, self.config.grammar.shared_labels())?;
        parse.runners_up.reset(false);
        parse.samples.reset(false);
        (parse.count, parse.log_probability, parse.score) = (Some(Count::ZERO), f64::NAN, f64::NAN);
        if parse.status == Status::Empty {
            return Ok(());
        }
        let length = self.pipeline.batcher.load(&self.config, 0, input, parse)?;
        if parse.status == Status::InvalidConstraint {
            return Ok(());
        }
        if !self
            .run_with_timeout(|pipeline, config| pipeline.count_trees(config, 0, input, parse))?
        {
            return parse.report_timeout(&self.config.options);
        }
        let options = &self.config.options;
        match parse.count {
            None => {
                let limit =
                    if length > options.max_length { Limit::MaxLength } else { Limit::Memory };
                let cause = limit.describe(length, options);
                parse.report(Status::Pieces, format_args!("{cause}; its trees were not counted"))
            }
            Some(Count::ZERO) => {
                report_no_tree(self.pipeline.batcher.get_piece(&self.config, 0), parse)
            }
            Some(_) => Ok(()),
        }
    }

    /// The natural logarithm of a tree's probability under the generative grammar, with nothing
    /// pruned, or minus infinity if the grammar cannot derive it. Labels are matched by name, and
    /// failing that without their function tags. A tree of more than [`Options::max_length`] tokens
    /// is an error.
    pub fn log_probability(&mut self, tree: &Tree) -> Result<f64> {
        let (token_count, max_length) = (tree.sentence().len(), self.config.options.max_length);
        if token_count > max_length {
            let message = format!("tree has {token_count} tokens, above max_length {max_length}");
            return Err(Error::limit(message));
        }
        self.start_timer();
        let mut input = Input::default();
        input.sentence.copy_from(tree.sentence())?;
        self.pipeline.batcher.load(&self.config, 0, &input, &mut Parse::default())?;
        self.tree_probability.score_tree(self.pipeline.batcher.get_piece(&self.config, 0), tree)
    }

    /// Begins a call, to which the time limit and the cancellation flags apply.
    pub(crate) fn start_timer(&mut self) {
        self.join_call(self.config.options.start_call().with_cancel(self.call_cancel.as_ref()));
    }

    /// Takes part in a call that has begun.
    pub(super) fn join_call(&mut self, stop: Stop) {
        self.pipeline.set_stop(&stop);
        self.tree_probability.stop.clone_from(&stop);
        self.call_stop = stop;
    }

    /// Sets the flag that also cancels later calls, and releases that of the last call.
    pub(super) fn set_call_cancel(&mut self, cancel: Option<Cancel>) {
        self.call_cancel = cancel;
        self.join_call(Stop::default());
    }

    /// As [`Self::parse_batch`], within a call that has begun.
    pub(crate) fn continue_batch(&mut self, inputs: &[Input], parses: &mut [Parse]) -> Result<()> {
        check_batch(inputs, parses)?;
        let mut windows = inputs.chunks(WINDOW_SIZE).zip(parses.chunks_mut(WINDOW_SIZE));
        let result = windows.try_for_each(|(inputs, parses)| {
            let mut window = Window::new(&self.config, inputs);
            while let Some(indices) = window.take_batch(&self.config) {
                self.parse_with_timeout(indices, inputs, parses)?;
            }
            Ok(())
        });
        result.inspect_err(|_| parses.fill_with(Parse::default))
    }

    /// As [`Self::continue_batch`], for the sentences from `first_index` on, which `fill_input`
    /// writes to the scratch memory `inputs`.
    pub(super) fn continue_indexed(
        &mut self,
        first_index: usize,
        fill_input: impl Fn(usize, &mut Input) -> Result<()>,
        inputs: &mut Vec<Input>,
        parses: &mut [Parse],
    ) -> Result<()> {
        inputs.try_grow(parses.len(), Input::default())?;
        let inputs = &mut inputs[..parses.len()];
        for (index, input) in (first_index..).zip(&mut *inputs) {
            input.sentence.clear();
            input.constraints.clear();
            fill_input(index, input)?;
        }
        self.continue_batch(inputs, parses)
    }

    /// Replaces `log_partitions` with that of each input under the X-bar grammar, within a call
    /// that has begun. No input is empty, and neighbours should be of equal length. Past the length
    /// or memory limit, only the first tokens count.
    pub(crate) fn compute_coarse_log_partition(
        &mut self,
        inputs: &[Input],
        scratch: &mut Parse,
        log_partitions: &mut Vec<f64>,
    ) -> Result<()> {
        let (config, Pipeline { batcher, chart, .. }) = (&self.config, &mut *self.pipeline);
        let max_length = inputs.iter().map(|input| input.sentence.len()).max().unwrap_or(1);
        let max_length = max_length.min(config.limits.max_piece_length);
        log_partitions.clear();
        for inputs in inputs.chunks(config.limits.get_batch_size(max_length)) {
            let (first_index, mut batch_size) = (log_partitions.len(), 0);
            for input in inputs {
                let length = batcher.load(config, batch_size, input, scratch)?.min(max_length);
                batcher.select_piece(config, batch_size, 0..length, input, scratch)?;
                batch_size += usize::from(length > 0);
                log_partitions.try_push(if length > 0 { f64::NAN } else { 0.0 })?;
            }
            if batch_size > 0 {
                let batch = batcher.get_batch(config, 0..batch_size);
                chart.run_inside::<Sum>(batch, DenseLevel::Thin)?;
                let unset = log_partitions[first_index..].iter_mut().filter(|value| value.is_nan());
                for (value, piece) in unset.zip(batch.pieces()) {
                    let base = &config.tables().base;
                    *value = chart.values.log_total(base, piece.entry_index, piece.constraints);
                }
            }
        }
        Ok(())
    }

    /// Parses one batch. If that exceeds the sentence timeout, each sentence gets it again alone.
    fn parse_with_timeout(
        &mut self,
        indices: &[usize],
        inputs: &[Input],
        parses: &mut [Parse],
    ) -> Result<()> {
        if self.run_with_timeout(|pipeline, config| {
            pipeline.parse_batch(config, indices, inputs, parses)
        })? {
            return Ok(());
        }
        match *indices {
            [index] => {
                self.pipeline.build_timeout_result(&self.config, &inputs[index], &mut parses[index])
            }
            _ => indices
                .iter()
                .try_for_each(|&index| self.parse_with_timeout(&[index], inputs, parses)),
        }
    }

    /// Runs `job` under [`Options::sentence_timeout`]. False if it exceeded that.
    fn run_with_timeout(
        &mut self,
        job: impl FnOnce(&mut Pipeline, &Config) -> Result<()>,
    ) -> Result<bool> {
        let timeout @ Some(_) = self.config.options.sentence_timeout else {
            return job(&mut self.pipeline, &self.config).map(|()| true);
        };
        self.pipeline.set_stop(&self.call_stop.clone().with_timeout(timeout));
        let result = job(&mut self.pipeline, &self.config);
        self.pipeline.set_stop(&self.call_stop);
        match result {
            Err(error) if error.kind() == ErrorKind::TimedOut => {
                self.call_stop.check().map(|()| false)
            }
            result => result.map(|()| true),
        }
    }
}
