//! The frames of the training recordings, projected onto their principal components.

use std::ops::Range;

use ndarray::prelude::*;

use super::network::Affine;
use super::statistics::{compute_mean, compute_principal_axes};
use crate::Result;
use crate::error::ensure;

/// The maximum dimension of a frame, and of its projection.
pub(super) const MAX_DIMENSION: usize = 4096;
const PROJECTED_DIMENSION: usize = 256;
/// The number of leading frames that the projection is estimated from, of which every third is used.
const PROJECTION_FRAMES: usize = 60_000;
const MAX_HOURS: usize = 1000;
/// The maximum magnitude of a value, which keeps sums of squares finite.
const MAX_MAGNITUDE: f32 = 1e9;
/// The maximum duration of an utterance. A longer recording is split.
const MAX_UTTERANCE_SECONDS: usize = 20;
/// A frame is silent if its log energy is within this distance of the corpus's first percentile.
const SILENCE_MARGIN: f32 = 1.5;

/// The features of a recording.
#[derive(Clone, Debug)]
pub struct Frames {
    /// A row of `dimension` values for each frame.
    pub values: Vec<f32>,
    /// The number of values in a frame.
    pub dimension: usize,
    /// The number of equal parts of a frame that are scaled separately, such as an encoder's layers.
    pub layer_count: usize,
    /// The frames per second: 50 for an encoder, and 100 for MFCCs.
    pub frame_rate: u32,
    /// The log energy of each frame, if it is known. Training detects pauses with it.
    pub log_energies: Option<Vec<f32>>,
}

impl Frames {
    /// Views the frames as a matrix, and fails unless they are valid and have `dimension` and `frame_rate`.
    pub(super) fn validate(
        &self,
        dimension: usize,
        frame_rate: u32,
    ) -> Result<ArrayView2<'_, f32>> {
        ensure(
            (1..=MAX_DIMENSION).contains(&self.dimension),
            format_args!(
                "the frame dimension must be between 1 and {MAX_DIMENSION}, got {}",
                self.dimension
            ),
        )?;
        ensure(
            self.dimension == dimension,
            format_args!("the frame dimension must be {dimension}, got {}", self.dimension),
        )?;
        ensure(
            self.frame_rate == frame_rate,
            format_args!("the frame rate must be {frame_rate}, got {}", self.frame_rate),
        )?;
        ensure(
            self.values.len().is_multiple_of(dimension),
            format_args!(
                "the number of values must be a multiple of {dimension}, got {}",
                self.values.len()
            ),
        )?;
        let is_valid = |value: &&f32| value.abs() <= MAX_MAGNITUDE;
        let invalid = self
            .values
            .iter()
            .chain(self.log_energies.iter().flatten())
            .find(|value| !is_valid(value));
        ensure(
            invalid.is_none(),
            format_args!(
                "the magnitude of a frame's value must be at most {MAX_MAGNITUDE:e}, got {:e}",
                invalid.unwrap_or(&0.0)
            ),
        )?;
        Ok(view_rows(&self.values, dimension))
    }
}

fn view_rows(values: &[f32], dimension: usize) -> ArrayView2<'_, f32> {
    ArrayView2::from_shape((values.len() / dimension, dimension), values)
        .expect("the rows are whole")
}

/// Fails unless `frame_rate` is one that the recognizer has settings for.
pub(super) fn validate_frame_rate(frame_rate: u32) -> Result<()> {
    ensure(
        [50, 100].contains(&frame_rate),
        format_args!("the frame rate must be 50 or 100, got {frame_rate}"),
    )
}

/// Untranscribed recordings. It keeps at most 256 values of each frame.
#[derive(Default)]
pub struct Corpus {
    dimension: usize,
    layer_count: usize,
    frame_rate: u32,
    projection: Option<Affine>,
    /// The frames, which are projected once there is a projection.
    values: Vec<f32>,
    /// The log energy of each frame, or infinity if it is unknown.
    log_energies: Vec<f32>,
    utterances: Vec<Range<usize>>,
}

/// A corpus that is ready for training.
pub(super) struct ProjectedCorpus {
    pub projection: Affine,
    pub frame_rate: u32,
    /// The columns are by decreasing variance, and their mean variance is 1.
    pub frames: Array2<f32>,
    pub is_silent: Vec<bool>,
    pub utterances: Vec<Range<usize>>,
}

impl Corpus {
    /// Adds a recording, whose frames must have the dimension and the rate of the first.
    pub fn add_recording(&mut self, frames: &Frames) -> Result<()> {
        if self.utterances.is_empty() {
            validate_frame_rate(frames.frame_rate)?;
            ensure(
                frames.layer_count > 0 && frames.dimension.is_multiple_of(frames.layer_count),
                format_args!(
                    "layer_count must divide the dimension {}, got {}",
                    frames.dimension, frames.layer_count
                ),
            )?;
            (self.dimension, self.layer_count, self.frame_rate) =
                (frames.dimension, frames.layer_count, frames.frame_rate);
        }
        let rows = frames.validate(self.dimension, self.frame_rate)?;
        let (mut start, end) = (self.log_energies.len(), self.log_energies.len() + rows.nrows());
        ensure(
            end <= MAX_HOURS * 3600 * self.frame_rate as usize,
            format_args!("the recordings are above the limit of {MAX_HOURS} hours"),
        )?;
        self.log_energies.try_reserve(rows.nrows())?;
        self.append_rows(rows)?;
        self.log_energies.extend(frames.log_energies.iter().flatten().take(rows.nrows()));
        self.log_energies.resize(end, f32::INFINITY);

        let max_length = MAX_UTTERANCE_SECONDS * self.frame_rate as usize;
        while start < end {
            let candidates = start + max_length / 2..(start + max_length).min(end);
            let quietest =
                candidates.min_by(|&a, &b| self.log_energies[a].total_cmp(&self.log_energies[b]));
            let split = quietest.filter(|_| end - start > max_length).unwrap_or(end);
            self.utterances.push(start..split);
            start = split;
        }
        if self.projection.is_none() && end >= PROJECTION_FRAMES {
            self.estimate_projection()?;
        }
        Ok(())
    }

    /// The total duration in seconds.
    pub fn duration(&self) -> f64 {
        self.log_energies.len() as f64 / f64::from(self.frame_rate.max(1))
    }

    fn append_rows(&mut self, rows: ArrayView2<f32>) -> Result<()> {
        for block in rows.axis_chunks_iter(Axis(0), 4096) {
            let block = self
                .projection
                .as_ref()
                .map_or_else(|| block.to_owned(), |projection| projection.apply(block));
            self.values.try_reserve(block.len())?;
            self.values.extend_from_slice(block.as_slice().expect("the block is row-major"));
        }
        Ok(())
    }

    fn estimate_projection(&mut self) -> Result<()> {
        let values = std::mem::take(&mut self.values);
        let rows = view_rows(&values, self.dimension);
        let mut sample = rows.slice(s![..rows.nrows().min(PROJECTION_FRAMES);3, ..]).to_owned();
        let mean = compute_mean(sample.view());
        sample -= &mean;
        // Each layer is divided by its mean standard deviation.
        let mut scales = sample.std_axis(Axis(0), 0.0);
        for mut layer in scales.exact_chunks_mut(self.dimension / self.layer_count) {
            let deviation = layer.mean().unwrap_or(0.0).max(1e-9);
            layer.fill(1.0 / deviation);
        }
        sample *= &scales;
        let axes = compute_principal_axes(sample.view(), PROJECTED_DIMENSION);
        let deviation = sample.dot(&axes).pow2().mean().unwrap_or(0.0).sqrt().max(1e-3);
        let weights = axes * (scales / deviation).insert_axis(Axis(1));
        self.projection = Some(Affine::new(weights.view(), (-mean.dot(&weights)).view()));
        self.append_rows(rows)
    }

    /// Projects a corpus that is not empty, and detects its silent frames.
    pub(super) fn finish(mut self) -> Result<ProjectedCorpus> {
        if self.projection.is_none() {
            self.estimate_projection()?;
        }
        let mut energies: Vec<_> = self
            .log_energies
            .iter()
            .copied()
            .step_by(1 + self.log_energies.len() / 1_000_000)
            .collect();
        energies.sort_unstable_by(f32::total_cmp);
        // The second bound keeps the speech of recordings that have little dynamic range.
        let threshold =
            (energies[energies.len() / 100] + SILENCE_MARGIN).min(energies[energies.len() * 3 / 4]);
        let is_silent = self.log_energies.iter().map(|&energy| energy < threshold).collect();
        let shape = (self.log_energies.len(), self.dimension.min(PROJECTED_DIMENSION));
        Ok(ProjectedCorpus {
            projection: self.projection.expect("it was estimated above"),
            frame_rate: self.frame_rate,
            frames: Array2::from_shape_vec(shape, self.values).expect("each frame was projected"),
            is_silent,
            utterances: self.utterances,
        })
    }
}

impl ProjectedCorpus {
    /// Returns random utterances that last about `seconds`, or all of them.
    pub fn sample_utterances(
        &self,
        seconds: usize,
        random: &mut fastrand::Rng,
    ) -> Vec<Range<usize>> {
        let (mut utterances, mut frame_count) = (self.utterances.clone(), 0);
        random.shuffle(&mut utterances);
        utterances.retain(|utterance| {
            frame_count += utterance.len();
            frame_count - utterance.len() < seconds * self.frame_rate as usize
        });
        utterances
    }
}
