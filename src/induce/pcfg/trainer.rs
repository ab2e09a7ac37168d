//! The whole training recipe: word vectors, teachers, and the PCFG.

use super::PcfgOptions;
use super::counts::{Counter, Example};
use super::network::{Network, RuleValues};
use super::sentence::{Prior, Token};
use super::tables::{PcfgTables, RuleLayout};
use super::teachers::Teachers;
use super::terminals::Terminals;
use crate::induce::model::Contents;
use crate::induce::trainer::apply_clipped_step;
use crate::induce::{Corpus, Model, Parser, Progress, WordVectors, prior};
use crate::memory::{Grow, try_collect};
use crate::nn::adam::Adam;
use crate::random::Random;
use crate::simd::LANES;
use crate::training::{CallbackOutput, check_cancelled, create_thread_pool};
use crate::{Backend, Error, Result};

/// The minimum number of words in a training sentence.
const MIN_LENGTH: usize = 3;
/// Unless the options set the epochs: the number of sentences for a grammar, counting repetitions,
/// and the maximum number of epochs.
const DEFAULT_VISIT_COUNT: usize = 24_000;
const MAX_DEFAULT_EPOCHS: usize = 10;
/// The branching bonus with which each grammar of the ensemble is trained. The best one depends on
/// the text, and the ensemble is more accurate than its best grammar.
const BRANCHING_BONUSES: [f32; 4] = [0.0, 0.4, 0.8, 1.2];
/// The number of preterminals, unless there are more nonterminals.
const MIN_PRETERMINALS: usize = 64;
/// The maximum L2 norm of a step's gradient, per sentence.
const MAX_GRADIENT_NORM: f32 = 3.0;
/// The number of steps between two reports of the loss.
const REPORT_INTERVAL: usize = 1000;
/// The number of progress steps that one teacher counts for.
const TEACHER_STEPS: usize = 500;

/// The random streams of a seed. A grammar or a teacher adds its index.
mod stream {
    pub const SAMPLE: u64 = 0;
    pub const INITIALIZATION: u64 = 1 << 8;
    pub const ORDER: u64 = 2 << 8;
    pub const TEACHER: u64 = 3 << 8;
}

/// The indices below `count`, repeated without end, in a new random order each time.
pub(super) fn cycle_shuffled(count: usize, mut random: Random) -> impl Iterator<Item = usize> {
    std::iter::repeat_with(move || {
        let mut order = Vec::from_iter(0..count);
        random.shuffle(&mut order);
        order
    })
    .flatten()
}

/// The sentences of `corpus` whose lengths are in range.
fn select_examples(corpus: &Corpus, is_word: &[bool], max_length: usize) -> Result<Vec<Example>> {
    let (mut examples, mut start) = (Vec::new(), 0);
    for (sentence, &end) in corpus.iterate_sentences().zip(&corpus.ends) {
        let word_count = sentence.iter().filter(|&&word| is_word[word as usize]).count();
        let tokens = std::mem::replace(&mut start, end)..end;
        if (MIN_LENGTH..=max_length).contains(&word_count) && tokens.len() <= Parser::LONGEST {
            examples.try_push(Example { tokens, word_count, votes: Vec::new() })?;
        }
    }
    match examples.is_empty() {
        true => Err(Error::input(format!(
            "no sentence has a length from {MIN_LENGTH} to {max_length}, without punctuation"
        ))),
        false => Ok(examples),
    }
}

/// Trains a PCFG on `corpus`. It first learns word vectors, unless `vectors` is given, and the
/// DIORA models whose trees guide it. On one back end, the same text and options give the same
/// file. `progress` may return [`ControlFlow::Break`](std::ops::ControlFlow) to cancel.
///
/// ```
/// use pleach::induce::{self, Corpus, ParseOptions, Parser, PcfgOptions};
/// use pleach::tree::Sentence;
///
/// let (mut corpus, mut sentence) = (Corpus::default(), Sentence::default());
/// for line in ["the owl hunts .", "the owl hides .", "the mouse hides ."] {
///     sentence.set_tokens(line.split(' '))?;
///     corpus.add(&sentence)?;
/// }
/// let model = induce::train_pcfg(&corpus, None, &PcfgOptions::default(), |_progress| {})?;
///
/// let trees = Parser::new(&[model], &ParseOptions::default())?.parse_batch(&[sentence])?;
/// assert!(trees[0].to_string().ends_with("(T .)))"));
/// # Ok::<(), pleach::Error>(())
/// ```
pub fn train_pcfg<Output: CallbackOutput>(
    corpus: &Corpus,
    vectors: Option<&WordVectors>,
    options: &PcfgOptions,
    mut progress: impl FnMut(Progress) -> Output + Send,
) -> Result<Model> {
    options.check()?;
    let report = &mut |event| check_cancelled(progress(event));
    run_recipe(corpus, vectors, options, report)
}

/// The callback of a training run, which fails if the run is cancelled.
type Report<'a> = &'a mut (dyn FnMut(Progress) -> Result<()> + Send);

fn run_recipe(
    corpus: &Corpus,
    vectors: Option<&WordVectors>,
    options: &PcfgOptions,
    report: Report,
) -> Result<Model> {
    let (seed, pool) = (options.seed, create_thread_pool(options.threads)?);
    let words = corpus.words().into_iter();
    let is_word = Vec::from_iter(words.map(|word| Token::classify_punctuation(word).is_none()));
    let mut examples = select_examples(corpus, &is_word, options.max_length)?;
    let left_out = corpus.ends.len() - examples.len();
    let visit_count = match options.epochs {
        Some(epochs) => epochs.saturating_mul(examples.len()),
        None => DEFAULT_VISIT_COUNT.min(MAX_DEFAULT_EPOCHS * examples.len()),
    };
    Random::stream(seed, stream::SAMPLE).shuffle(&mut examples);
    examples.truncate(visit_count);
    report(Progress::Selected { training: examples.len(), validation: 0, left_out })?;

    let learned = vectors.is_none().then(|| WordVectors::learn(corpus, options.vector_size, seed));
    let learned = learned.transpose()?;
    let vectors = vectors.or(learned.as_ref()).expect("vectors are given or learnt");
    let terminals = pool.install(|| Terminals::new(corpus, vectors, options.vocabulary, seed))?;

    let teacher_count = if examples.is_empty() { 0 } else { options.teachers };
    let teacher_steps = teacher_count * TEACHER_STEPS;
    let grammar_steps = visit_count.div_ceil(options.batch);
    let total = teacher_steps + BRANCHING_BONUSES.len() * grammar_steps;
    let branches_left = prior::branches_left(corpus);
    let teachers = Teachers { corpus, vectors, is_word, branches_left, options };
    for index in 0..teacher_count {
        let teacher_seed = Random::stream(seed, stream::TEACHER + index as u64).bits();
        let mut report_fraction = |fraction: f64| {
            let done = ((index as f64 + fraction) * TEACHER_STEPS as f64) as usize;
            report(Progress::Step { done, total })
        };
        let model = teachers.train_model(&examples, teacher_seed, &mut report_fraction)?;
        pool.install(|| teachers.add_votes(model, &mut examples, &mut || report_fraction(1.0)))?;
    }

    let edge_scores = &terminals.tables.edge_scores;
    let mut probabilities = RuleValues::default();
    for (index, branching_bonus) in BRANCHING_BONUSES.into_iter().enumerate() {
        let counter = Counter {
            backend: Backend::detect()?,
            word_ids: &corpus.tokens,
            tokens: &terminals.tokens,
            prior: Prior { branches_left, branching_bonus, edge_scores },
            teacher_count,
        };
        let earlier_steps = teacher_steps + index * grammar_steps;
        let report_grammar = &mut |mut event| {
            match &mut event {
                Progress::Step { done, total: step_count } => {
                    (*done, *step_count) = (earlier_steps + *done, total)
                }
                Progress::Validated { steps, .. } => *steps += earlier_steps,
                _ => {}
            }
            report(event)
        };
        let RuleValues { root, rules, emissions } = pool.install(|| {
            fit_probabilities(
                index as u64,
                &counter,
                &terminals,
                &examples,
                visit_count,
                options,
                report_grammar,
            )
        })?;
        probabilities.root.try_extend(&root)?;
        probabilities.rules.try_extend(&rules)?;
        probabilities.emissions.try_extend(&emissions)?;
    }
    let description = format!(
        "PCFG, trained for {grammar_steps} steps on {} sentences, with {teacher_count} teachers and seed {seed}",
        examples.len()
    );
    let tables = PcfgTables {
        grammar_count: BRANCHING_BONUSES.len() as u32,
        root: probabilities.root.into(),
        rules: probabilities.rules.into(),
        emissions: probabilities.emissions.into(),
        ..terminals.tables
    };
    Model::from_contents(&Contents {
        description: description.into_bytes().into(),
        conventions: corpus.learn_conventions().to_bits(),
        branches_left: branches_left.into(),
        pcfg: Some(tables),
        ..Contents::default()
    })
}

/// Trains the network on `visit_count` sentences, and returns its probabilities.
fn fit_probabilities(
    grammar_index: u64,
    counter: &Counter,
    terminals: &Terminals,
    examples: &[Example],
    visit_count: usize,
    options: &PcfgOptions,
    report: Report,
) -> Result<RuleValues> {
    let nonterminal_count = options.size.next_multiple_of(LANES);
    let layout = RuleLayout::new(nonterminal_count, nonterminal_count.max(MIN_PRETERMINALS));
    let network =
        Network::new(counter.backend, layout, &terminals.vectors, &terminals.log_frequencies);
    let mut weights = network.initialize_weights(&mut Random::stream(
        options.seed,
        stream::INITIALIZATION + grammar_index,
    ))?;
    let (mut adam, mut gradient) = (Adam::new(weights.len())?, Vec::new());
    gradient.try_fill(weights.len(), 0.0)?;
    let (mut shards, mut counts) = (Vec::new(), RuleValues::default());
    let order =
        cycle_shuffled(examples.len(), Random::stream(options.seed, stream::ORDER + grammar_index));
    let mut order = order.take(visit_count).map(|index| Ok(&examples[index]));
    let (total, mut loss, mut word_count) = (visit_count.div_ceil(options.batch), 0.0, 0);
    for step in 1..=total {
        let batch = try_collect(order.by_ref().take(options.batch))?;
        let activations = network.run_forward(&weights)?;
        loss -= counter.count_batch(&activations.to_pcfg(), &batch, &mut shards, &mut counts)?;
        word_count += batch.iter().map(|example| example.word_count).sum::<usize>();
        network.run_backward(&weights, &activations, &mut counts, &mut gradient)?;
        // The gradient is a sum over the batch, and the rate decays linearly in the second half.
        let max_norm = MAX_GRADIENT_NORM * batch.len() as f32;
        let rate = options.rate * (2.0 * (total + 1 - step) as f32 / total as f32).min(1.0);
        apply_clipped_step(&mut adam, &mut weights, &mut gradient, step, rate, max_norm)?;
        report(Progress::Step { done: step, total })?;
        if step == total || step.is_multiple_of(REPORT_INTERVAL) {
            let training = std::mem::take(&mut loss) / std::mem::take(&mut word_count) as f64;
            report(Progress::Validated { steps: step, training, validation: None })?;
        }
    }
    Ok(network.run_forward(&weights)?.probabilities)
}
