//! The C interface: a thin shell without parsing logic.
//!
//! The crate in `tests/header` generates `include/pleach.h` from the doc comments here, and its
//! `preamble.h` holds the rules that every call shares. Those rules are the safety contract of each
//! `unsafe` entry point. Nullable pointers are `Option`s of references and owned handles are
//! `Box`es, so entry points cast nothing.
#![allow(non_camel_case_types, clippy::missing_safety_doc)]

mod boundary;
mod reusable_vec;
mod writer;

pub mod alternatives;
pub mod cancel;
pub mod dependencies;
pub mod grammar;
#[cfg(feature = "induce")]
pub mod induce;
pub mod input;
pub mod options;
pub mod parser;
#[cfg(feature = "train")]
pub mod reestimate;
pub mod result;
#[cfg(feature = "query")]
pub mod search;
pub mod spans;
pub mod speech;
pub mod status;
pub mod views;
