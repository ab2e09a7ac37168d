//! The search for a phone labeling of the frames: rounds of LDA, segmentation, clustering and
//! matching from several random starts, selected by the matching loss alone.

use fastrand::Rng;
use ndarray::prelude::*;
use rayon::prelude::*;

use super::matching::{NgramTables, match_units};
use super::segmentation::{Segments, find_argmax};
use super::settings::Settings;
use super::statistics::{compute_mean, project_discriminants, whiten_rows};

/// The ratio of units to phones, which gives 96 units for the 39 phones of CMUdict.
const UNITS_PER_PHONE: f32 = 2.46;
/// The segments per second, and the dimension, of the rounds that precede matching.
const REFINEMENT_SEGMENT_RATE: f32 = 11.0;
const REFINEMENT_DISCRIMINANTS: usize = 48;
/// The optimizer's steps from a random mapping, and from the mapping of the previous round.
const INITIAL_STEPS: usize = 200;
const ROUND_STEPS: usize = 60;
/// The probability that is added to each phone of a unit at the start of a round.
const MAPPING_SMOOTHING: f32 = 0.02;
/// The number of last rounds whose losses are averaged, because one round's loss is noisy.
const AVERAGED_ROUNDS: usize = 4;

/// A phone for each frame.
pub(super) struct Candidate {
    pub phones: Vec<u16>,
    losses: Vec<f32>,
    random: Rng,
}

impl Candidate {
    pub fn get_loss(&self) -> f32 {
        let recent = &self.losses[self.losses.len().saturating_sub(AVERAGED_ROUNDS)..];
        recent.iter().sum::<f32>() / recent.len() as f32
    }
}

/// Returns the number of candidates and of rounds in each stage of successive halving.
fn plan_stages(start_count: usize, round_count: usize) -> [(usize, usize); 3] {
    let quarter = round_count / 4;
    [
        (start_count.div_ceil(4), quarter),
        (start_count.div_ceil(8), quarter),
        (1, round_count - 2 * quarter),
    ]
}

/// Returns the number of matches that [`Search::run`] reports.
pub(super) fn count_matches(start_count: usize, round_count: usize) -> usize {
    start_count
        + plan_stages(start_count, round_count)
            .iter()
            .map(|(candidates, rounds)| candidates * rounds)
            .sum::<usize>()
}

pub(super) struct Search<'a> {
    pub settings: &'a Settings,
    pub frame_rate: u32,
    pub text: &'a NgramTables,
    /// Called after each match.
    pub report_match: &'a (dyn Fn() + Sync),
}

impl Search<'_> {
    fn get_unit_count(&self) -> usize {
        (UNITS_PER_PHONE * self.text.unigrams.len() as f32).round() as usize
    }

    /// Matches the `units` of `segments` to phones. Returns each frame's phone, and the loss.
    fn label_frames(
        &self,
        segments: &Segments,
        units: &[u16],
        logits: Array2<f32>,
        step_count: usize,
    ) -> (Vec<u16>, f32) {
        let (mapping, loss) =
            match_units(&NgramTables::new(units, logits.nrows()), self.text, logits, step_count);
        let phones = mapping.map_axis(Axis(1), |row| find_argmax(row.iter().copied()) as u16);
        (self.report_match)();
        (segments.expand_labels(units.iter().map(|&unit| phones[usize::from(unit)])), loss)
    }

    fn start_candidate(&self, segments: &Segments, mut random: Rng) -> Candidate {
        let (units, frequencies) =
            (segments.cluster(self.get_unit_count(), &mut random), &self.text.unigrams);
        let logits =
            Array2::from_shape_fn((self.get_unit_count(), frequencies.len()), |(_, phone)| {
                (frequencies[phone] + 1e-6).ln() + 0.035 * (random.f32() - 0.5)
            });
        let (phones, loss) = self.label_frames(segments, &units, logits, INITIAL_STEPS);
        Candidate { phones, losses: vec![loss], random }
    }

    fn run_round(&self, whitened: ArrayView2<f32>, candidate: &mut Candidate) {
        let (unit_count, phone_count) = (self.get_unit_count(), self.text.unigrams.len());
        let projected = project_discriminants(
            whitened,
            &candidate.phones,
            phone_count,
            self.settings.discriminant_count,
        );
        let segments = Segments::new(projected, self.frame_rate, self.settings.segment_rate);
        let units = segments.cluster(unit_count, &mut candidate.random);
        let mut counts = Array2::<f32>::zeros((unit_count, phone_count));
        for (unit, &phone) in
            segments.expand_labels(units.iter().copied()).into_iter().zip(&candidate.phones)
        {
            counts[[unit, phone].map(usize::from)] += 1.0;
        }
        let totals = counts.sum_axis(Axis(1)).mapv(|total| total.max(1.0)).insert_axis(Axis(1));
        let (phones, loss) = self.label_frames(
            &segments,
            &units,
            (counts / totals + MAPPING_SMOOTHING).ln(),
            ROUND_STEPS,
        );
        candidate.phones = phones;
        candidate.losses.push(loss);
    }

    /// Labels `frames`, which are speech without its pauses. `spliced` has each frame with its neighbors.
    pub fn run(
        &self,
        frames: ArrayView2<f32>,
        spliced: Array2<f32>,
        start_count: usize,
        round_count: usize,
        random: &mut Rng,
    ) -> Candidate {
        let whitened = whiten_rows(spliced);
        let leading_columns = frames.slice(s![.., ..frames.ncols().min(128)]);
        let mut features = &leading_columns - compute_mean(leading_columns);
        let refinement_units = self.get_unit_count() * 4 / 3;
        for _ in 0..self.settings.unit_refinements {
            let segments = Segments::new(features, self.frame_rate, REFINEMENT_SEGMENT_RATE);
            let units = segments.expand_labels(segments.cluster(refinement_units, random));
            features = project_discriminants(
                whitened.view(),
                &units,
                refinement_units,
                REFINEMENT_DISCRIMINANTS,
            );
        }
        let segmentations = self
            .settings
            .initial_segment_rates
            .map(|rate| Segments::new(features.clone(), self.frame_rate, rate));
        let starts: Vec<_> = segmentations
            .iter()
            .cycle()
            .take(start_count)
            .map(|segments| (segments, random.fork()))
            .collect();
        let mut candidates: Vec<_> = starts
            .into_par_iter()
            .map(|(segments, random)| self.start_candidate(segments, random))
            .collect();
        for (candidate_count, round_count) in plan_stages(start_count, round_count) {
            candidates.sort_by(|a, b| a.get_loss().total_cmp(&b.get_loss()));
            candidates.truncate(candidate_count);
            candidates.par_iter_mut().for_each(|candidate| {
                (0..round_count).for_each(|_| self.run_round(whitened.view(), candidate))
            });
        }
        candidates.swap_remove(0)
    }
}
