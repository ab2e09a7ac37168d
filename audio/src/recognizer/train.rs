//! The stages of training.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use fastrand::Rng;
use ndarray::Axis;
use rayon::prelude::*;

use super::corpus::{Corpus, ProjectedCorpus};
use super::decoder::Beam;
use super::graph::Graph;
use super::language_model::{BOUNDARY, UNKNOWN, estimate_model};
use super::matching::NgramTables;
use super::network::Affine;
use super::parameters::Parameters;
use super::search::{Search, count_matches};
use super::self_training::SelfTrainer;
use super::settings::Settings;
use super::text::{Phonemization, Text};
use crate::error::ensure;
use crate::{Error, Result};

const WORD_MODEL_ORDER: usize = 3;
const PHONE_MODEL_ORDER: usize = 4;
const MIN_SECONDS: f64 = 10.0;
const MIN_PHONES: usize = 3;
const MAX_ITERATIONS: usize = 1000;
/// The duration of the random sample that is matched, and of those that the Gaussians are estimated on.
const MATCHING_SECONDS: usize = 900;
const GAUSSIAN_SECONDS: usize = 600;
/// The duration of the samples that the network is trained on, which doubles in the last round.
const NETWORK_SECONDS: usize = 1800;
/// The minimum duration of the silent frames that initialize the model of silence.
const MIN_PAUSE_SECONDS: f32 = 0.12;
const BEAM: Beam = Beam { width: 12.0, max_active: 600 };
/// The difference between the seeds of two trials, such that nearby seeds share no trial.
const TRIAL_SEED_STRIDE: u64 = 0x9e37_79b9_7f4a_7c15;
/// The cost of a round of self-training, in matches.
const SELF_TRAINING_STEPS: usize = 8;

/// The options of [`train`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The random seed, which determines the result whatever the number of threads.
    pub seed: u64,
    /// The number of independent trials of matching, each on its own sample of the recordings.
    pub trials: usize,
    /// The number of random starts of each trial.
    pub starts: usize,
    /// The number of rounds of segmentation and matching of a trial's best start.
    pub matching_rounds: usize,
    /// The number of rounds of self-training; 0 gives the model of matching alone.
    pub self_training_rounds: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { seed: 0, trials: 12, starts: 16, matching_rounds: 24, self_training_rounds: 8 }
    }
}

impl Options {
    /// Fails if an option is out of range.
    pub fn validate(&self) -> Result<()> {
        let counts = [
            ("trials", self.trials, 1),
            ("starts", self.starts, 1),
            ("matching_rounds", self.matching_rounds, 0),
            ("self_training_rounds", self.self_training_rounds, 0),
        ];
        counts.into_iter().try_for_each(|(name, count, min_count)| {
            ensure(
                (min_count..=MAX_ITERATIONS).contains(&count),
                format_args!(
                    "{name} must be between {min_count} and {MAX_ITERATIONS}, got {count}"
                ),
            )
        })
    }
}

/// An event of [`train`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Progress {
    /// A step has finished.
    Step {
        /// The number of finished steps.
        done: usize,
        /// The number of all steps.
        total: usize,
    },
    /// The best trial was selected.
    Matched {
        /// The divergence of its phone n-grams from the text's, in nats.
        loss: f32,
    },
}

/// Returns the frames of `utterances` that initialize the model of silence: the long runs of silent
/// frames, or without any, the first and last frames.
fn find_pauses(corpus: &ProjectedCorpus, utterances: &[Range<usize>]) -> Vec<usize> {
    let silent: Vec<_> =
        utterances.iter().cloned().flatten().filter(|&frame| corpus.is_silent[frame]).collect();
    let min_length = (MIN_PAUSE_SECONDS * corpus.frame_rate as f32) as usize;
    let runs = silent.chunk_by(|a, b| a + 1 == *b).filter(|run| run.len() >= min_length);
    let mut pauses: Vec<_> = runs.flatten().copied().collect();
    if pauses.is_empty() {
        for utterance in utterances {
            pauses.extend(
                utterance
                    .clone()
                    .take(1)
                    .chain(utterance.clone().skip(utterance.len().saturating_sub(4))),
            );
        }
    }
    pauses
}

/// The result of matching one sample of the recordings.
struct Trial {
    loss: f32,
    /// The index and the phone token of each labeled frame.
    labels: Vec<(usize, u16)>,
    random: Rng,
}

/// Labels a random sample of the recordings with phones. Returns `None` if it has no speech.
fn run_trial(
    trainer: &SelfTrainer,
    search: &Search,
    options: &Options,
    mut random: Rng,
) -> Option<Trial> {
    let corpus = trainer.corpus;
    let utterances = corpus.sample_utterances(MATCHING_SECONDS, &mut random);
    let speech: Vec<_> =
        utterances.iter().cloned().flatten().filter(|&frame| !corpus.is_silent[frame]).collect();
    if speech.is_empty() {
        return None;
    }
    let frames = corpus.frames.select(Axis(0), &speech);
    let spliced = trainer.splice_linear_inputs(speech.iter().copied());
    let best = search.run(
        frames.view(),
        spliced,
        options.starts,
        options.matching_rounds,
        &mut random.fork(),
    );
    let phones = speech.into_iter().zip(best.phones.iter().map(|phone| phone + 1));
    let pauses = find_pauses(corpus, &utterances).into_iter().map(|frame| (frame, BOUNDARY as u16));
    Some(Trial { loss: best.get_loss(), labels: phones.chain(pauses).collect(), random })
}

/// Learns a recognizer from recordings and unpaired text, on rayon's current thread pool.
pub fn train(
    corpus: Corpus,
    text: &Text,
    options: &Options,
    report: impl Fn(Progress) + Sync,
) -> Result<Parameters> {
    options.validate()?;
    text.validate()?;
    let seconds = corpus.duration();
    ensure(
        seconds >= MIN_SECONDS,
        format_args!("the recordings must last at least {MIN_SECONDS} seconds, got {seconds:.1}"),
    )?;
    let Phonemization { phones, pronunciations, tokens } = text.phonemize();
    ensure(
        phones.len() >= MIN_PHONES,
        format_args!(
            "the text's words must have at least {MIN_PHONES} distinct phones, got {}",
            phones.len()
        ),
    )?;
    let phone_model = estimate_model(&tokens, PHONE_MODEL_ORDER)?;
    let word_model = estimate_model(&text.tokens, WORD_MODEL_ORDER)?;
    let word_graph = Graph::new(&word_model, &pronunciations, 0.0)?;
    let phone_graph = Graph::from_phone_model(&phone_model, phones.len())?;

    let corpus = corpus.finish()?;
    let settings = Settings::from_frame_rate(corpus.frame_rate);
    let trainer = SelfTrainer { corpus: &corpus, settings, phone_count: phones.len() + 1 };
    let round_count = options.self_training_rounds;
    let total = options.trials * count_matches(options.starts, options.matching_rounds)
        + SELF_TRAINING_STEPS * round_count;
    let step_count = AtomicUsize::new(0);
    let report_steps = |count| {
        report(Progress::Step {
            done: step_count.fetch_add(count, Ordering::Relaxed) + count,
            total,
        })
    };

    let symbols = tokens
        .iter()
        .filter(|token| ![BOUNDARY, UNKNOWN].contains(token))
        .map(|&token| token as u16 - 1);
    let tables = NgramTables::new(&Vec::from_iter(symbols), phones.len());
    let search = Search {
        settings,
        frame_rate: corpus.frame_rate,
        text: &tables,
        report_match: &|| report_steps(1),
    };
    let trials = (0..options.trials as u64).into_par_iter().filter_map(|index| {
        let seed = options.seed.wrapping_add(index.wrapping_mul(TRIAL_SEED_STRIDE));
        run_trial(&trainer, &search, options, Rng::with_seed(seed))
    });
    let best = trials.collect::<Vec<_>>().into_iter().min_by(|a, b| a.loss.total_cmp(&b.loss));
    let Trial { loss, labels, mut random } =
        best.ok_or_else(|| Error::from_message("the recordings are silent"))?;
    report(Progress::Matched { loss });

    let mut network = trainer.estimate_gaussians(&trainer.divide_phones(&labels));
    let mut classifier = trainer.create_classifier(&mut random);
    // The first sixth of the rounds decode phones, and the first half estimate Gaussians.
    for round in 0..round_count {
        let graph = if round < round_count / 6 { &phone_graph } else { &word_graph };
        let uses_gaussians = round < round_count / 2;
        let seconds = if uses_gaussians {
            GAUSSIAN_SECONDS
        } else {
            NETWORK_SECONDS << u32::from(round + 1 == round_count)
        };
        let mut examples = trainer.align_utterances(
            &network,
            graph,
            BEAM,
            &corpus.sample_utterances(seconds, &mut random),
        )?;
        network = match uses_gaussians {
            true => trainer.estimate_gaussians(&examples),
            false => trainer.train_classifier(&mut classifier, &mut examples, &mut random),
        };
        report_steps(SELF_TRAINING_STEPS);
    }
    Ok(Parameters {
        frame_rate: corpus.frame_rate,
        projection: corpus.projection.to_layer(),
        frame_offsets: network.frame_offsets,
        layers: network.layers.iter().map(Affine::to_layer).collect(),
        phones,
        words: text.words.clone(),
        pronunciations,
        phone_model,
        word_model,
    })
}
