//! The hyperparameters that depend on the kind of features.

pub(super) struct Settings {
    /// The number of HMM states of a phone.
    pub state_count: usize,
    /// The time of the boundary before the first frame, in seconds. A boundary lies midway between
    /// the centers of two windows; an encoder's frames keep their grid.
    pub time_offset: f64,
    /// The number of leading columns that segmentation and the Gaussians use.
    pub column_count: usize,
    /// The offsets of the frames that are spliced for LDA and the Gaussians, and for the network.
    pub linear_offsets: &'static [i32],
    pub network_offsets: &'static [i32],
    /// The rounds of LDA with units as classes, before any matching.
    pub unit_refinements: usize,
    /// The segments per second of the initial matches, and of later rounds.
    pub initial_segment_rates: [f32; 2],
    pub segment_rate: f32,
    pub discriminant_count: usize,
    /// The weights of the acoustic scores against the language model.
    pub gaussian_scale: f32,
    pub network_scale: f32,
}

const ENCODER_SETTINGS: Settings = Settings {
    state_count: 2,
    time_offset: 0.0,
    column_count: 192,
    linear_offsets: &[0],
    network_offsets: &[0],
    unit_refinements: 5,
    initial_segment_rates: [12.0, 14.0],
    segment_rate: 13.0,
    discriminant_count: 32,
    gaussian_scale: 0.25,
    network_scale: 0.5,
};

const MFCC_SETTINGS: Settings = Settings {
    state_count: 3,
    time_offset: 0.0075,
    column_count: 16,
    linear_offsets: &[-3, -1, 0, 1, 3],
    network_offsets: &[-9, -6, -4, -2, -1, 0, 1, 2, 4, 6, 9],
    unit_refinements: 0,
    initial_segment_rates: [14.0, 16.0],
    segment_rate: 15.0,
    discriminant_count: 24,
    gaussian_scale: 0.15,
    network_scale: 0.25,
};

impl Settings {
    pub fn from_frame_rate(frame_rate: u32) -> &'static Self {
        if frame_rate == 100 { &MFCC_SETTINGS } else { &ENCODER_SETTINGS }
    }
}
