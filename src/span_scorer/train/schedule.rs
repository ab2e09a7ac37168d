//! The training loop: epochs, batches and the learning rate.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use xxhash_rust::xxh3::xxh3_64;

use super::checkpoint::{Checkpoint, Position};
use super::examples::Vocabulary;
use super::hyperparameters::Hyperparameters;
use super::model::Model;
use super::optimizer::Optimizer;
use super::pretrained::PretrainedScorer;
use super::store::ExampleStore;
use super::word_vectors::WordVectors;
use crate::grammar::binarized::BinarizedGrammar;
use crate::random::Random;
use crate::span_scorer::weights::Network;
use crate::train::corpus::Corpus;
use crate::train::{Options, Progress, Reporter};
use crate::training::create_thread_pool;
use crate::{Backend, Result};

pub(super) const WARM_UP_STEPS: f32 = 100.0;
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(120);

/// The store indices of one epoch's examples.
fn list_epoch_examples(
    store: &ExampleStore,
    hyperparameters: &Hyperparameters,
    epoch: usize,
) -> impl Iterator<Item = usize> {
    let stride = hyperparameters.silver_stride;
    let gold = (0..hyperparameters.gold_repeats).flat_map(|_| store.select(true));
    let conllu = (hyperparameters.gold_repeats..hyperparameters.conllu_repeats)
        .flat_map(|_| store.select(true).filter(|&index| store.is_conllu(index)));
    gold.chain(conllu).chain(store.select(false).skip(epoch % stride).step_by(stride))
}

/// Groups examples of similar length into shards, each longest first, and shuffles the shards.
fn create_length_buckets(
    store: &ExampleStore,
    indices: impl Iterator<Item = usize>,
    shard_tokens: usize,
    random: &mut Random,
) -> Vec<Vec<u32>> {
    let get_length = |index: u32| store.get_words(index as usize).len();
    let add_key = |index| (get_length(index) as f64 * (1.0 + 0.3 * random.fraction()), index);
    let mut order: Vec<_> = indices.map(|index| index as u32).map(add_key).collect();
    order.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut shards, mut token_count) = (Vec::<(u64, Vec<u32>)>::new(), usize::MAX);
    for (_, index) in order {
        if token_count >= shard_tokens {
            shards.push((random.bits(), Vec::new()));
            token_count = 0;
        }
        token_count += get_length(index);
        shards.last_mut().expect("a shard was just added").1.push(index);
    }
    shards.sort_by_key(|shard| shard.0);
    let sort_shard = |(_, mut shard): (u64, Vec<u32>)| {
        shard.sort_by_key(|&index| Reverse(get_length(index)));
        shard
    };
    shards.into_iter().map(sort_shard).collect()
}

/// One training run of a scorer.
pub(crate) struct ScorerTraining<'a> {
    pub store: &'a ExampleStore,
    pub corpus: &'a Corpus,
    pub hyperparameters: Hyperparameters,
    pub pretrained: Option<&'a PretrainedScorer>,
    pub word_vectors: Option<&'a WordVectors>,
    pub options: &'a Options,
}

impl ScorerTraining<'_> {
    /// Trains the scorer, and returns it as it is stored with the grammar `base`.
    pub fn run(&self, base: &BinarizedGrammar, progress: Reporter) -> Result<Network<'static>> {
        let mut random = Random::new(self.options.seed);
        let mut optimizer =
            Optimizer::new(self.create_model(&mut random)?, self.hyperparameters.dropout)?;
        self.run_epochs(&mut optimizer, &mut random, progress)?;
        Ok(optimizer.model.to_network(base, self.hyperparameters.quantization))
    }

    fn create_model(&self, random: &mut Random) -> Result<Model> {
        let Hyperparameters { shape, max_features, .. } = self.hyperparameters;
        let (shape, features) =
            self.pretrained.map_or((shape, &[][..]), |scorer| (scorer.shape, &scorer.features));
        // About half of the words with a vector are not among the trees' frequent ones.
        let (max_features, features) =
            self.word_vectors.map_or((max_features, features), |vectors| {
                (max_features - vectors.keys.len() / 2, &vectors.keys)
            });
        let vocabulary = Vocabulary::new(self.store, &self.corpus.words, max_features, features);
        let head = self.pretrained.and_then(|scorer| scorer.dependency_head.as_ref());
        let mut model = Model::new(
            shape,
            head.map(|head| head.hidden),
            vocabulary,
            Backend::detect()?,
            random,
        )?;
        model.dependency_loss_weight = self.hyperparameters.dependency_loss_weight;
        if let Some(pretrained) = self.pretrained {
            pretrained.initialize(&mut model, &self.corpus.symbols);
        }
        if let Some(vectors) = self.word_vectors {
            vectors.initialize(&mut model, random);
        }
        Ok(model)
    }

    /// A hash of all that determines the steps: the examples, the initial parameters (and so the
    /// size and the seed), and the number of epochs.
    fn compute_fingerprint(&self, model: &Model, epochs: usize) -> u64 {
        let parameters = [&model.dense[..model.layout.len], &model.embeddings]
            .map(|values| xxh3_64(bytemuck::cast_slice(values)));
        let parts =
            [self.store.compute_fingerprint(), parameters, [epochs as u64, self.options.seed]];
        xxh3_64(bytemuck::cast_slice(&parts))
    }

    fn run_epochs(
        &self,
        optimizer: &mut Optimizer,
        random: &mut Random,
        progress: Reporter,
    ) -> Result<()> {
        let (store, hyperparameters) = (self.store, &self.hyperparameters);
        let &Hyperparameters { shard_count, shard_tokens, epoch_range, .. } = hyperparameters;
        let examples = list_epoch_examples(store, hyperparameters, 0);
        let epoch_tokens = examples.map(|index| store.get_words(index).len()).sum::<usize>().max(1);
        let default_epochs = hyperparameters.total_tokens / epoch_tokens;
        let epochs =
            self.options.epochs.unwrap_or(default_epochs.clamp(epoch_range.0, epoch_range.1));
        let pool = create_thread_pool(self.options.threads)?;

        let checkpoint = self.options.checkpoint.as_deref().map(|path| Checkpoint {
            path,
            fingerprint: self.compute_fingerprint(&optimizer.model, epochs),
        });
        let restored = checkpoint.as_ref().map(|checkpoint| checkpoint.restore(optimizer));
        let mut position = restored.transpose()?.unwrap_or_default();
        let (mut step, mut last_save) = (0_u64, Instant::now());
        for epoch in 0..epochs {
            let examples = list_epoch_examples(store, hyperparameters, epoch);
            let shards = create_length_buckets(store, examples, shard_tokens, random);
            for (index, batch) in shards.chunks(shard_count).enumerate() {
                // Completed steps still draw their seeds, so that a resumed run has the same ones.
                let batch: Vec<_> = batch.iter().map(|shard| (&shard[..], random.bits())).collect();
                step += 1;
                if step <= position.completed_steps {
                    continue;
                }
                let fraction = (epoch as f32 + (index * shard_count) as f32 / shards.len() as f32)
                    / epochs as f32;
                let warm_up = (step as f32 / WARM_UP_STEPS).min(1.0);
                let rate = hyperparameters.learning_rate * warm_up * (1.0 - fraction);
                let loss = pool.install(|| optimizer.take_step(store, &batch, rate))?;
                let epoch_loss = loss + if index == 0 { 0.0 } else { position.epoch_loss };
                position = Position { completed_steps: step, epoch_loss };

                let outcome = progress(Progress::Step { fraction: fraction.into() });
                let is_last = epoch + 1 == epochs && (index + 1) * shard_count >= shards.len();
                if let Some(checkpoint) = &checkpoint
                    && (outcome.is_err() || is_last || last_save.elapsed() >= CHECKPOINT_INTERVAL)
                {
                    checkpoint.save(optimizer, position)?;
                    last_save = Instant::now();
                }
                outcome?;
            }
            if step == position.completed_steps {
                let loss = position.epoch_loss / epoch_tokens as f64;
                progress(Progress::Epoch { epoch: epoch + 1, epochs, loss })?;
            }
        }
        Ok(())
    }
}
