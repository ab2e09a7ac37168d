//! Tests of the library through its public interface, a module for each topic.

mod allocation;
mod allocator;
#[cfg(feature = "train")]
mod alternatives;
mod arrays;
#[cfg(feature = "train")]
mod brackets;
mod conllu;
#[cfg(feature = "train")]
mod constraints;
#[cfg(feature = "train")]
mod dependency_head;
#[cfg(feature = "train")]
mod function_tagger;
#[cfg(feature = "train")]
mod generated;
mod header;
mod heads;
#[cfg(feature = "train")]
mod latent;
mod limits;
#[cfg(feature = "induce")]
mod model_files;
mod out_of_memory;
mod penn;
mod pool;
#[cfg(feature = "train")]
mod properties;
#[cfg(feature = "train")]
mod random;
#[cfg(feature = "train")]
mod reestimate;
#[cfg(feature = "train")]
mod reference;
mod rules;
#[cfg(feature = "train")]
mod scorer;
mod scoring;
#[cfg(feature = "train")]
mod spans;
mod stopping;
mod subtitles;
mod text;
mod timed;
#[cfg(feature = "train")]
mod training;
mod transcripts;
mod visualization;
mod white_space;
