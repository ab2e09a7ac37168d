//! Mel-frequency cepstral coefficients (MFCCs) and log-mel energies.

use std::array;
use std::f32::consts::{PI, TAU};
use std::path::Path;

use realfft::RealFftPlanner;

use crate::decode::Recording;
use crate::recognizer::Frames;
use crate::{HOP_LENGTH, Result, SAMPLE_RATE};

/// 25 ms, which is also the receptive field of a wav2vec 2.0 frame.
const WINDOW_LENGTH: usize = 400;
const MFCC_HOP_LENGTH: usize = 160;
const FFT_LENGTH: usize = 512;
const BAND_COUNT: usize = 40;
const COEFFICIENT_COUNT: usize = 16;
const MIN_HERTZ: f32 = 20.0;
const MAX_HERTZ: f32 = 7600.0;
const PRE_EMPHASIS: f32 = 0.97;
/// The minimum log power of a band, relative to the recording's level. It bounds digital silence.
const MIN_LOG_POWER: f32 = -9.0;
/// The number of frames whose samples are read at a time.
const BLOCK_FRAMES: usize = 1000;

type LogMelFrame = [f32; BAND_COUNT];

/// Returns the first FFT bin and the weights of each triangular mel filter.
fn create_filters() -> [(usize, Vec<f32>); BAND_COUNT] {
    let to_mel = |hertz: f32| (hertz / 700.0).ln_1p();
    let step = (to_mel(MAX_HERTZ) - to_mel(MIN_HERTZ)) / (BAND_COUNT + 1) as f32;
    array::from_fn(|band| {
        let center = to_mel(MIN_HERTZ) + step * (band + 1) as f32;
        let weights = (0..=FFT_LENGTH / 2).map(|bin| {
            1.0 - (to_mel((bin * SAMPLE_RATE) as f32 / FFT_LENGTH as f32) - center).abs() / step
        });
        let first_bin = weights.clone().take_while(|&weight| weight <= 0.0).count();
        (first_bin, weights.filter(|&weight| weight > 0.0).collect())
    })
}

fn compute_mean(frame: &LogMelFrame) -> f32 {
    frame.iter().sum::<f32>() / BAND_COUNT as f32
}

/// Subtracts the recording's level, which is the mean log power of the frames that are at most 30 dB
/// below its 99th percentile. The result depends on neither the gain nor the length of the pauses.
fn normalize_level(frames: &mut [LogMelFrame]) {
    let mut energies: Vec<_> = frames.iter().map(compute_mean).collect();
    energies.sort_unstable_by(|a, b| b.total_cmp(a));
    let Some(&peak) = energies.get(energies.len() / 100) else { return };
    energies.retain(|&energy| energy >= peak - 1e3_f32.ln());
    let total: f64 = energies.iter().copied().map(f64::from).sum();
    // A recording that is entirely silent stays at the floor.
    let level = ((total / energies.len() as f64) as f32).max(-40.0);
    frames.as_flattened_mut().iter_mut().for_each(|x| *x = (*x - level).max(MIN_LOG_POWER));
}

fn compute_log_mel_frames(path: &Path, hop_length: usize) -> Result<Vec<LogMelFrame>> {
    let (fft, filters) = (RealFftPlanner::new().plan_fft_forward(FFT_LENGTH), create_filters());
    let hamming: [f32; WINDOW_LENGTH] = array::from_fn(|index| {
        0.54 - 0.46 * (TAU * index as f32 / (WINDOW_LENGTH - 1) as f32).cos()
    });
    let (mut input, mut spectrum) = (fft.make_input_vec(), fft.make_output_vec());
    let (mut recording, mut samples, mut frames) = (Recording::open(path)?, Vec::new(), Vec::new());
    loop {
        recording.read_samples(&mut samples, BLOCK_FRAMES * hop_length)?;
        let windows = samples.windows(WINDOW_LENGTH).step_by(hop_length);
        let frame_count = windows.len();
        if frame_count == 0 {
            normalize_level(&mut frames);
            return Ok(frames);
        }
        frames.try_reserve(frame_count)?;
        for window in windows {
            input.fill(0.0);
            for ((value, pair), weight) in input.iter_mut().zip(window.windows(2)).zip(hamming) {
                *value = weight * (pair[1] - PRE_EMPHASIS * pair[0]);
            }
            fft.process(&mut input, &mut spectrum).expect("the buffers have the plan's lengths");
            frames.push(filters.each_ref().map(|(first_bin, weights)| {
                let bins = weights.iter().zip(&spectrum[*first_bin..]);
                bins.map(|(weight, bin)| weight * bin.norm_sqr()).sum::<f32>().max(1e-30).ln()
            }));
        }
        samples.drain(..frame_count * hop_length);
    }
}

/// Computes 16 MFCCs of a WAV or FLAC file, at 100 frames a second.
pub fn compute_mfccs(path: &Path) -> Result<Frames> {
    let frames = compute_log_mel_frames(path, MFCC_HOP_LENGTH)?;
    let cosines: [LogMelFrame; COEFFICIENT_COUNT] = array::from_fn(|order| {
        let scale = (if order == 0 { 1.0 } else { 2.0 } / BAND_COUNT as f32).sqrt();
        array::from_fn(|band| {
            scale * (PI * order as f32 * (band as f32 + 0.5) / BAND_COUNT as f32).cos()
        })
    });
    let mut values = Vec::new();
    values.try_reserve_exact(frames.len() * COEFFICIENT_COUNT)?;
    for frame in &frames {
        values.extend(
            cosines.iter().map(|row| row.iter().zip(frame).map(|(a, b)| a * b).sum::<f32>()),
        );
    }
    Ok(Frames {
        values,
        dimension: COEFFICIENT_COUNT,
        layer_count: 1,
        frame_rate: (SAMPLE_RATE / MFCC_HOP_LENGTH) as u32,
        log_energies: Some(frames.iter().map(compute_mean).collect()),
    })
}

/// Computes the mean log-mel energy of each wav2vec 2.0 frame of a WAV or FLAC file, relative to the
/// recording's level.
pub fn compute_log_energies(path: &Path) -> Result<Vec<f32>> {
    Ok(compute_log_mel_frames(path, HOP_LENGTH)?.iter().map(compute_mean).collect())
}
