//! HMM self-training: an acoustic model is estimated on its own decodings of the recordings.

use std::ops::Range;

use fastrand::Rng;
use ndarray::prelude::*;
use rayon::prelude::*;

use super::corpus::ProjectedCorpus;
use super::decoder::{Beam, Decoder, MAX_STATES};
use super::graph::Graph;
use super::network::{Affine, Network, splice_frames};
use super::settings::Settings;
use super::statistics::fit_gaussians;
use crate::Result;

/// The number of utterances that share a decoder.
const UTTERANCES_PER_TASK: usize = 32;
const HIDDEN_UNITS_PER_PHONE: usize = 6;
/// The standard deviation of the noise in the network's inputs.
const INPUT_NOISE: f32 = 0.3;

/// The index of a frame in the corpus, and its HMM state.
pub(super) type Example = (usize, u16);

/// Returns the state of each frame of one phone that maximizes the sum of `scores`, which have a column
/// for each state.
fn align_states(scores: ArrayView2<f32>) -> Vec<usize> {
    let (mut totals, mut advances) = ([f32::NEG_INFINITY; MAX_STATES], Vec::new());
    totals[0] = 0.0;
    for (frame, scores) in scores.outer_iter().enumerate() {
        let mut has_advanced = [false; MAX_STATES];
        for state in (0..scores.len()).rev() {
            has_advanced[state] = frame > 0 && state > 0 && totals[state - 1] > totals[state];
            totals[state] = totals[state - usize::from(has_advanced[state])] + scores[state];
        }
        advances.push(has_advanced);
    }
    let (mut states, mut state) = (vec![0; advances.len()], scores.ncols().min(scores.nrows()) - 1);
    for (slot, has_advanced) in states.iter_mut().zip(advances).rev() {
        *slot = state;
        state -= usize::from(has_advanced[state]);
    }
    states
}

pub(super) struct SelfTrainer<'a> {
    pub corpus: &'a ProjectedCorpus,
    pub settings: &'a Settings,
    /// The number of phones, including silence.
    pub phone_count: usize,
}

impl SelfTrainer<'_> {
    fn get_class_count(&self) -> usize {
        self.phone_count * self.settings.state_count
    }

    /// Returns the frames at `indices` with their neighbors, in the columns that linear models use.
    pub fn splice_linear_inputs(
        &self,
        indices: impl ExactSizeIterator<Item = usize>,
    ) -> Array2<f32> {
        splice_frames(
            self.corpus.frames.slice(s![.., ..self.get_column_count()]),
            self.settings.linear_offsets,
            indices,
        )
    }

    fn get_column_count(&self) -> usize {
        self.settings.column_count.min(self.corpus.frames.ncols())
    }

    /// Divides each run of consecutive frames with the same phone equally among the phone's states.
    pub fn divide_phones(&self, phones: &[(usize, u16)]) -> Vec<Example> {
        let state_count = self.settings.state_count;
        let runs = phones.chunk_by(|a, b| (a.0 + 1, a.1) == *b);
        let examples = runs.flat_map(|run| {
            run.iter().enumerate().map(move |(offset, &(frame, phone))| {
                let state = (2 * offset + 1) * state_count / (2 * run.len());
                (frame, (usize::from(phone) * state_count + state) as u16)
            })
        });
        examples.collect()
    }

    /// Estimates a Gaussian for each state, as a network of one layer.
    pub fn estimate_gaussians(&self, examples: &[Example]) -> Network {
        let rows = self.splice_linear_inputs(examples.iter().map(|example| example.0));
        let labels: Vec<_> = examples.iter().map(|example| example.1).collect();
        let (weights, biases) = fit_gaussians(rows.view(), &labels, self.get_class_count());
        // The columns that were not used get the weight zero.
        let (dimension, frame_offsets) =
            (self.corpus.frames.ncols(), self.settings.linear_offsets.to_vec());
        let mut padded = Array2::zeros((frame_offsets.len() * dimension, biases.len()));
        let blocks = weights.axis_chunks_iter(Axis(0), self.get_column_count());
        for (mut padded, block) in padded.axis_chunks_iter_mut(Axis(0), dimension).zip(blocks) {
            padded.slice_mut(s![..block.nrows(), ..]).assign(&block);
        }
        let scale = self.settings.gaussian_scale;
        Network {
            frame_offsets,
            layers: vec![Affine::new((padded * scale).view(), (biases * scale).view())],
        }
    }

    pub fn create_classifier(&self, random: &mut Rng) -> Network {
        let (offsets, hidden_size) =
            (self.settings.network_offsets, HIDDEN_UNITS_PER_PHONE * self.phone_count);
        let sizes = [
            offsets.len() * self.corpus.frames.ncols(),
            hidden_size,
            hidden_size,
            self.get_class_count(),
        ];
        Network::new(offsets, &sizes, random)
    }

    /// Trains `classifier` for an epoch, and returns a copy that gives scaled log-likelihoods.
    pub fn train_classifier(
        &self,
        classifier: &mut Network,
        examples: &mut [Example],
        random: &mut Rng,
    ) -> Network {
        classifier.train_epoch(self.corpus.frames.view(), examples, INPUT_NOISE, random);
        // The smoothing keeps a state that was hardly decoded from getting a large bonus.
        let mut counts =
            Array1::from_elem(self.get_class_count(), 1.0 + examples.len() as f32 * 2e-4);
        examples.iter().for_each(|example| counts[usize::from(example.1)] += 1.0);
        let (mut network, log_priors) = (classifier.clone(), (&counts / counts.sum()).ln());
        let output_layer = network.layers.last_mut().expect("a network has a layer");
        output_layer.adjust_outputs((-log_priors).view(), self.settings.network_scale);
        network
    }

    /// Decodes `utterances`, and returns the state of each of their frames.
    pub fn align_utterances(
        &self,
        network: &Network,
        graph: &Graph,
        beam: Beam,
        utterances: &[Range<usize>],
    ) -> Result<Vec<Example>> {
        let state_count = self.settings.state_count;
        let align_chunk = |utterances: &[Range<usize>]| {
            let (mut decoder, mut examples) = (Decoder::new(graph, state_count, beam), Vec::new());
            for utterance in utterances {
                let frames = self.corpus.frames.slice(s![utterance.clone(), ..]);
                let scores = network.score_frames(frames, 0..utterance.len());
                decoder.advance_frames(&scores)?;
                for aligned in decoder.finish() {
                    let first_class = usize::from(aligned.phone) * state_count;
                    let states =
                        align_states(scores.slice(s![
                            aligned.frames.clone(),
                            first_class..first_class + state_count
                        ]));
                    examples.extend(aligned.frames.zip(states).map(|(frame, state)| {
                        (utterance.start + frame, (first_class + state) as u16)
                    }));
                }
            }
            Ok(examples)
        };
        Ok(utterances
            .par_chunks(UTTERANCES_PER_TASK)
            .map(align_chunk)
            .collect::<Result<Vec<_>>>()?
            .concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn states_are_visited_in_order_and_none_is_skipped() {
        let scores = array![
            [0.0, 9.0, 0.0],
            [2.0, 0.0, 0.0],
            [0.0, 0.0, 1.0],
            [0.0, 0.0, 3.0],
            [2.0, 0.0, 0.0]
        ];
        assert_eq!(align_states(scores.view()), [0, 0, 1, 2, 2]);
        assert_eq!(align_states(scores.slice(s![..2, ..])), [0, 1]);
    }
}
