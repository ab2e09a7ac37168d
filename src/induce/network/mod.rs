//! The DIORA network: from leaf vectors to charts, losses and gradients.
//!
//! The composition is factored: what depends on one cell is computed once for that cell. The pairs
//! of one span length are stacked, across sentences too, into one matrix product.

mod backward;
mod backward_kernels;
mod chart;
pub(super) mod elementwise;
mod forward;
mod forward_kernels;
mod geometry;
mod layout;
mod loss;
#[cfg(test)]
mod tests;
mod tree_lstm;
mod weights;

pub(crate) use backward::TrainingChart;
pub(crate) use chart::Chart;
pub(crate) use elementwise::add_rows;
pub use layout::Composition;
pub(crate) use layout::{Layout, Shape};
pub use loss::Loss;
pub(crate) use weights::Network;
