//! Training the function tag classifier: softmax regression by AdaGrad, with the least salient
//! weights pruned between rounds.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::features::{FEATURE_COUNT, FeatureExtractor};
use super::weights::{
    BUCKET_COUNT, Candidate, Classifier, FINGERPRINT_BITS, MAX_BUCKET_LEN, MAX_CANDIDATES,
    TAG_SLOTS, encode_entry, find_candidates,
};
use crate::Result;
use crate::memory::Grow;
use crate::random::Random;
use crate::tree::{HeadRules, Tree};

/// The most weights in each round. Those of the last take 128 KB.
const ROUND_SIZES: [usize; 4] = [usize::MAX, 128_000, 64_000, 32_000];
/// A round takes about this many steps, within the range of epochs.
const ROUND_STEPS: usize = 600_000;
const EPOCH_RANGE: (usize, usize) = (2, 20);
const LEARNING_RATE: f32 = 0.1;
/// AdaGrad's initial sum of squared gradients.
const INITIAL_SQUARES: f32 = 0.3;
/// The probability that a step ignores a feature.
const DROPOUT_RATE: f64 = 0.15;
/// A step is skipped if the gold candidate's probability is within this of 1.
const MIN_ERROR: f32 = 1e-3;
/// A feature with this many occurrences also gets weights for the tags that it never has.
const MIN_FREQUENT_COUNT: u32 = 20;
/// The stored integer steps in a weight of 1.
const WEIGHT_SCALE: f32 = 32.0;

/// A phrase whose label has tags somewhere in the trees.
struct Example {
    label_hash: u32,
    tags: u32,
    /// Keys, and during training indices of features.
    features: [u32; FEATURE_COUNT],
}

#[derive(Clone, Copy)]
struct Weight {
    feature: u32,
    tag: u8,
    value: f32,
    squared_gradients: f32,
}

/// The phrases of trees that have function tags.
pub(crate) struct TagExamples {
    examples: Vec<Example>,
    /// Sorted by label, and then the most frequent first.
    candidates: Vec<Candidate>,
}

impl TagExamples {
    /// Returns `None` if no phrase of `trees` has a function tag. With `is_spoken`, it reads their
    /// [spoken](Tree::spoken) forms.
    pub fn new(trees: &[Tree], is_spoken: bool) -> Result<Option<Self>> {
        let (rules, mut extractor) = (HeadRules::english()?, FeatureExtractor::default());
        let (mut examples, mut counts) = (Vec::new(), BTreeMap::<(u32, u32), usize>::new());
        if trees.iter().flat_map(Tree::function_tags).all(|tags| tags.is_empty()) {
            return Ok(None);
        }
        for tree in trees.iter().filter(|tree| !tree.function_tags().is_empty()) {
            let mut tree = if is_spoken { tree.spoken() } else { tree.try_clone() }?;
            tree.find_heads(&rules);
            extractor.load(&tree)?;
            for index in (1..tree.nodes().len()).filter(|&index| !tree.nodes()[index].is_tag()) {
                let (label_hash, tags) =
                    (extractor.get_label_hash(index), tree.get_function_tags(index).bits());
                *counts.entry((label_hash, tags)).or_default() += 1;
                let features = extractor.extract_features(tree.nodes(), index);
                examples.try_push(Example { label_hash, tags, features })?;
            }
        }
        let mut counts = Vec::from_iter(counts);
        counts.sort_by_key(|&((label_hash, _), count)| (label_hash, Reverse(count)));
        let candidates: Vec<_> = (counts.chunk_by(|a, b| a.0.0 == b.0.0))
            .filter(|group| group.iter().any(|((_, tags), _)| *tags != 0))
            .flat_map(|group| group.iter().take(MAX_CANDIDATES))
            .map(|&((label_hash, tags), _)| Candidate { label_hash, tags, bias: 0.0 })
            .collect();
        examples.retain(|example| {
            let own = &candidates[find_candidates(&candidates, example.label_hash)];
            own.iter().any(|candidate| candidate.tags == example.tags)
        });
        Ok((!examples.is_empty()).then_some(Self { examples, candidates }))
    }

    /// The number of phrases that have a tag.
    pub fn count_tagged(&self) -> usize {
        self.examples.iter().filter(|example| example.tags != 0).count()
    }

    /// Trains the classifier. `progress` gets the completed fraction after each epoch.
    pub fn train(
        mut self,
        seed: u64,
        mut progress: impl FnMut(f64) -> Result<()>,
    ) -> Result<Classifier<'static>> {
        let (keys, weights) = self.index_features();
        let mut model = Model {
            bias_squares: vec![0.0; self.candidates.len()],
            candidates: self.candidates,
            weights,
            offsets: Vec::new(),
        };
        let epochs = (ROUND_STEPS / self.examples.len()).clamp(EPOCH_RANGE.0, EPOCH_RANGE.1);
        let mut random = Random::new(seed);
        for (round, max_count) in ROUND_SIZES.into_iter().enumerate() {
            model.prune_weights(max_count, keys.len());
            for epoch in 1..=epochs {
                random.shuffle(&mut self.examples);
                self.examples.iter().for_each(|example| model.take_step(example, &mut random));
                progress((round * epochs + epoch) as f64 / (ROUND_SIZES.len() * epochs) as f64)?;
            }
        }
        Ok(model.to_classifier(&keys))
    }

    /// Replaces the examples' keys with indices of the returned keys, and lists the initial weights.
    /// Index 0 stands for all features without a weight.
    fn index_features(&mut self) -> (Vec<u32>, Vec<Weight>) {
        // For each key: its count, the tags that it has, and those that its labels can have.
        let mut statistics = FxHashMap::<u32, [u32; 3]>::default();
        for example in &self.examples {
            let candidates =
                &self.candidates[find_candidates(&self.candidates, example.label_hash)];
            let label_tags = candidates.iter().fold(0, |tags, candidate| tags | candidate.tags);
            for &key in &example.features {
                let [count, seen, possible] = statistics.entry(key).or_default();
                (*count, *seen, *possible) =
                    (*count + 1, *seen | example.tags, *possible | label_tags);
            }
        }
        let select_tags = |(key, [count, seen, possible]): (u32, [u32; 3])| {
            let tags = if count >= MIN_FREQUENT_COUNT { possible } else { seen };
            (count > 1 && tags != 0).then_some((key, tags))
        };
        let mut features = Vec::from_iter(statistics.into_iter().filter_map(select_tags));
        features.sort_unstable();
        let indices: FxHashMap<u32, u32> = features.iter().map(|&(key, _)| key).zip(1..).collect();
        for key in self.examples.iter_mut().flat_map(|example| &mut example.features) {
            *key = indices.get(key).copied().unwrap_or(0);
        }
        let weights = features.iter().zip(1..).flat_map(|(&(_, tags), feature)| {
            let tags = (0..TAG_SLOTS as u8).filter(move |tag| tags >> tag & 1 == 1);
            tags.map(move |tag| Weight { feature, tag, value: 0.0, squared_gradients: 0.0 })
        });
        ([0].into_iter().chain(features.iter().map(|&(key, _)| key)).collect(), weights.collect())
    }
}

/// A classifier in training.
struct Model {
    candidates: Vec<Candidate>,
    bias_squares: Vec<f32>,
    /// Sorted by feature, and so by key.
    weights: Vec<Weight>,
    /// The first weight of each feature, and then the weight count.
    offsets: Vec<u32>,
}

impl Model {
    /// Keeps the `max_count` weights whose removal would raise the loss most, by a diagonal
    /// approximation of its curvature.
    fn prune_weights(&mut self, max_count: usize, feature_count: usize) {
        if self.weights.len() > max_count {
            let get_saliency = |weight: &Weight| weight.value.powi(2) * weight.squared_gradients;
            self.weights.sort_by(|a, b| get_saliency(b).total_cmp(&get_saliency(a)));
            self.weights.truncate(max_count);
            self.weights.sort_by_key(|weight| (weight.feature, weight.tag));
        }
        let find_first = |feature| self.weights.partition_point(|weight| weight.feature < feature);
        self.offsets =
            (0..=feature_count as u32).map(|feature| find_first(feature) as u32).collect();
    }

    fn take_step(&mut self, example: &Example, random: &mut Random) {
        let ranges: [Range<usize>; FEATURE_COUNT] = example.features.map(|feature| {
            let feature = if random.fraction() < DROPOUT_RATE { 0 } else { feature as usize };
            self.offsets[feature] as usize..self.offsets[feature + 1] as usize
        });
        let mut tag_scores = [0.0; TAG_SLOTS];
        for weight in ranges.iter().flat_map(|range| &self.weights[range.clone()]) {
            tag_scores[usize::from(weight.tag)] += weight.value;
        }
        let own = find_candidates(&self.candidates, example.label_hash);
        let candidates = &mut self.candidates[own.clone()];
        let gradients = &mut [0.0; MAX_CANDIDATES][..candidates.len()];
        for (score, candidate) in gradients.iter_mut().zip(&*candidates) {
            *score = candidate.compute_score(&tag_scores);
        }
        let max = gradients.iter().copied().fold(f32::MIN, f32::max);
        gradients.iter_mut().for_each(|score| *score = (*score - max).max(-20.0).exp());
        let sum: f32 = gradients.iter().sum();
        for (gradient, candidate) in gradients.iter_mut().zip(&*candidates) {
            *gradient = *gradient / sum - f32::from(candidate.tags == example.tags);
        }
        if gradients.iter().all(|&gradient| gradient > -MIN_ERROR) {
            return;
        }
        let mut tag_gradients = [0.0; TAG_SLOTS];
        for ((candidate, squares), &gradient) in
            candidates.iter_mut().zip(&mut self.bias_squares[own]).zip(&*gradients)
        {
            candidate.iterate_tags().for_each(|tag| tag_gradients[tag] += gradient);
            update_parameter(&mut candidate.bias, squares, gradient);
        }
        for range in ranges {
            for Weight { tag, value, squared_gradients, .. } in &mut self.weights[range] {
                update_parameter(value, squared_gradients, tag_gradients[usize::from(*tag)]);
            }
        }
    }

    fn to_classifier(&self, keys: &[u32]) -> Classifier<'static> {
        let (mut bucket_offsets, mut entries) = (vec![0], Vec::new());
        let get_key = |weight: &Weight| keys[weight.feature as usize];
        let mut rest = &self.weights[..];
        for bucket in 0..BUCKET_COUNT as u32 {
            let weights;
            (weights, rest) =
                rest.split_at(rest.partition_point(|w| get_key(w) >> FINGERPRINT_BITS == bucket));
            let quantize = |weight: &Weight| {
                let value = (weight.value * WEIGHT_SCALE).round() as i8;
                (value != 0).then(|| encode_entry(get_key(weight), weight.tag, value))
            };
            entries.extend(weights.iter().filter_map(quantize).take(MAX_BUCKET_LEN));
            bucket_offsets.push(entries.len() as u32);
        }
        let scale_bias = |c: &Candidate| Candidate { bias: (c.bias * WEIGHT_SCALE).round(), ..*c };
        Classifier {
            candidates: self.candidates.iter().map(scale_bias).collect(),
            bucket_offsets: bucket_offsets.into(),
            entries: entries.into(),
        }
    }
}

/// One AdaGrad update.
fn update_parameter(value: &mut f32, squared_gradients: &mut f32, gradient: f32) {
    *squared_gradients += gradient * gradient;
    *value -= LEARNING_RATE * gradient / (*squared_gradients + INITIAL_SQUARES).sqrt();
}
