//! The limits on the size and the timing of a cue.

use crate::Result;
use crate::error::{Error, check_range};

/// The maximum `min_duration` and `min_gap`, in seconds.
const MAX_TIMING_LIMIT: f64 = 60.0;

/// The limits of a cue. The defaults are those of Netflix's Timed Text Style Guide for English.
///
/// Only a single word may exceed `width` or `duration`. `min_duration` and `reading_speed` are met
/// as far as the silence around a cue and `duration` allow.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct CueLimits {
    /// The maximum columns of a line, up to 200; 42 by default.
    pub width: usize,
    /// The maximum lines of a cue, up to 4; 2 by default.
    pub lines: usize,
    /// The maximum seconds of a cue; 7 by default.
    pub duration: f64,
    /// The minimum seconds of a cue, up to 60; 5/6 by default.
    pub min_duration: f64,
    /// The maximum characters per second; 20 by default, and infinity for no limit. Spaces count,
    /// and a full-width character counts twice.
    pub reading_speed: f64,
    /// The minimum seconds between two cues, up to 60; by default 2 frames at 24 per second.
    pub min_gap: f64,
}

impl Default for CueLimits {
    fn default() -> Self {
        Self {
            width: 42,
            lines: 2,
            duration: 7.0,
            min_duration: 5.0 / 6.0,
            reading_speed: 20.0,
            min_gap: 2.0 / 24.0,
        }
    }
}

impl CueLimits {
    /// Fails if a limit is out of range.
    pub fn check(&self) -> Result<()> {
        check_range("width", self.width, 1..=200)?;
        check_range("lines", self.lines, 1..=4)?;
        for (name, value) in [("duration", self.duration), ("reading_speed", self.reading_speed)] {
            if value.is_nan() || value <= 0.0 {
                return Err(Error::argument(format!("{name} must be above 0, got {value}")));
            }
        }
        check_range("min_duration", self.min_duration, 0.0..=MAX_TIMING_LIMIT)?;
        check_range("min_gap", self.min_gap, 0.0..=MAX_TIMING_LIMIT)
    }
}
