//! The crate through its public interface. `fixtures/make.py` makes the models and the expected values.

mod downloads;
mod files;
mod mfcc;
mod mock_hub;
mod models;
mod real;

use std::f64::consts::PI;
use std::path::{Path, PathBuf};

use pleach_audio::Encoder;
use tempfile::NamedTempFile;

fn get_fixture_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn load_tiny_model(name: &str) -> Encoder {
    Encoder::load(get_fixture_path(name).to_str().unwrap()).unwrap()
}

/// Noise of changing loudness, the same as in `make.py`.
fn generate_noise(count: usize) -> Vec<f32> {
    let mut state = 1u32;
    let sample = |index: usize| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        ((state >> 20) as f32 - 2000.0) * (1 + index / 3000 % 7) as f32 / 32768.0
    };
    (0..count).map(sample).collect()
}

/// A chord that swells and fades in a fifth of a second, the same as in `make.py`.
fn generate_tones(rate: u32) -> Vec<f32> {
    let sample = |index: u32| {
        let time = f64::from(index) / f64::from(rate);
        let notes = [310.0, 1270.0, 2930.0].map(|hertz| (2.0 * PI * hertz * time).sin());
        (0.15 * notes.iter().sum::<f64>() * (5.0 * PI * time).sin().powi(2)) as f32
    };
    (0..rate / 5).map(sample).collect()
}

/// A WAV file of interleaved floats.
fn encode_wav(samples: &[f32], rate: u32, channels: u16) -> Vec<u8> {
    let size = 4 * samples.len() as u32;
    let mut bytes =
        [&b"RIFF"[..], &(36 + size).to_le_bytes(), b"WAVEfmt \x10\0\0\0\x03\0"].concat();
    bytes.extend(channels.to_le_bytes());
    bytes.extend(rate.to_le_bytes());
    bytes.extend(rate.wrapping_mul(4 * u32::from(channels)).to_le_bytes());
    bytes.extend((4 * channels).to_le_bytes());
    bytes.extend(b"\x20\0data");
    bytes.extend(size.to_le_bytes());
    bytes.extend(samples.iter().flat_map(|sample| sample.to_le_bytes()));
    bytes
}

fn write_temporary_file(bytes: &[u8]) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(file.path(), bytes).unwrap();
    file
}

fn write_mono_wav(samples: &[f32]) -> NamedTempFile {
    write_temporary_file(&encode_wav(samples, 16_000, 1))
}

#[track_caller]
fn assert_close(name: &str, actual: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(actual.len(), expected.len(), "{name}");
    let errors = actual.iter().zip(expected).map(|(a, b)| (a - b).abs());
    let largest = errors.max_by(f32::total_cmp).unwrap();
    println!("{name}: {largest:e}");
    assert!(largest < tolerance, "{name}: off by {largest}");
}
