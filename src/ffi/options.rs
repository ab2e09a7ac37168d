//! Parser options and back ends.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::sync::Arc;

use super::boundary::{Failure, borrow_str, catch_panic, construct_handle, require_non_null};
use super::cancel::{convert_timeout, pleach_cancel};
use super::status::pleach_status;
use crate::tree::HeadRules;
use crate::{Backend, Decoder, Options};

/// A set of vector instructions: a PLEACH_BACKEND_ value. On one back end, results are identical
/// whatever else is in a batch and whatever was parsed before.
pub type pleach_backend = u32;

/// The back end that the environment variable PLEACH_SIMD names, or else the fastest there is.
pub const PLEACH_BACKEND_AUTO: pleach_backend = 0;
/// Target-independent code, compiled to the baseline instructions, such as SSE2 or simd128.
pub const PLEACH_BACKEND_PORTABLE: pleach_backend = 1;
/// AVX2.
pub const PLEACH_BACKEND_AVX2: pleach_backend = 2;
/// AVX-512.
pub const PLEACH_BACKEND_AVX512: pleach_backend = 3;
/// NEON on 64-bit ARM, with the dot-product instructions if the processor has them.
pub const PLEACH_BACKEND_NEON: pleach_backend = 4;

/// A decoding algorithm: a PLEACH_DECODER_ value.
pub type pleach_decoder = u32;

/// Max-rule for a latent grammar, and Viterbi for any other.
pub const PLEACH_DECODER_AUTO: pleach_decoder = 0;
/// The tree of the most probable derivation.
pub const PLEACH_DECODER_VITERBI: pleach_decoder = 1;
/// The tree that maximises the posteriors of its rules.
pub const PLEACH_DECODER_MAX_RULE: pleach_decoder = 2;

pub(super) fn get_backend_code(backend: Backend) -> pleach_backend {
    match backend {
        Backend::Portable => PLEACH_BACKEND_PORTABLE,
        Backend::Avx2 => PLEACH_BACKEND_AVX2,
        Backend::Avx512 => PLEACH_BACKEND_AVX512,
        Backend::Neon => PLEACH_BACKEND_NEON,
    }
}

fn find_backend(code: pleach_backend) -> Option<Backend> {
    Backend::ALL.into_iter().find(|&backend| get_backend_code(backend) == code)
}

/// Whether this processor can run a back end.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_backend_available(backend: pleach_backend) -> bool {
    backend == PLEACH_BACKEND_AUTO || find_backend(backend).is_some_and(Backend::is_available)
}

/// A back end's name, such as "avx2", or NULL for an unknown value. The string is static.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_backend_name(backend: pleach_backend) -> *const c_char {
    [c"auto", c"portable", c"avx2", c"avx512", c"neon"]
        .get(backend as usize)
        .copied()
        .map_or(std::ptr::null(), CStr::as_ptr)
}

/// Settings for new parsers. pleach_parser_new() checks and copies them.
pub struct pleach_options(pub(super) Options);

pub(super) fn update_options(
    options: Option<&mut pleach_options>,
    set: impl FnOnce(&mut Options),
) -> pleach_status {
    catch_panic(|| require_non_null(options, "options").map(|options| set(&mut options.0)))
}

/// Creates options that hold the defaults.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_options_new(
    out: Option<&mut MaybeUninit<Box<pleach_options>>>,
) -> pleach_status {
    construct_handle(out, || Ok(pleach_options(Options::default())))
}

/// Frees options.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_options_free(options: Option<Box<pleach_options>>) {
    drop(options);
}

/// Turns pruning off, so that the decoder chooses among all trees. The default is to prune.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_options_set_exact(
    options: Option<&mut pleach_options>,
    exact: bool,
) -> pleach_status {
    update_options(options, |options| options.exact = exact)
}

/// Trades accuracy for speed: from 1, the most accurate, to 5, the fastest. The default is 2.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_options_set_speed(
    options: Option<&mut pleach_options>,
    speed: u32,
) -> pleach_status {
    update_options(options, |options| options.speed = speed)
}

/// Prunes labelled spans whose probability in the first pass is below `threshold`, between 0 and 1.
/// A higher one is faster and less accurate. The default comes from the grammar and the speed.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_options_set_threshold(
    options: Option<&mut pleach_options>,
    threshold: f32,
) -> pleach_status {
    update_options(options, |options| options.threshold = Some(threshold))
}

/// Sets the decoding algorithm.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_options_set_decoder(
    options: Option<&mut pleach_options>,
    decoder: pleach_decoder,
) -> pleach_status {
    catch_panic(|| {
        require_non_null(options, "options")?.0.decoder = match decoder {
            PLEACH_DECODER_AUTO => None,
            PLEACH_DECODER_VITERBI => Some(Decoder::Viterbi),
            PLEACH_DECODER_MAX_RULE => Some(Decoder::MaxRule),
            _ => return Err(Failure::unknown_constant("decoder", "PLEACH_DECODER_", decoder)),
        };
        Ok(())
    })
}

/// Parses a sentence of more than `tokens` tokens in pieces. From 1 to 4096; 500 by default.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_options_set_max_length(
    options: Option<&mut pleach_options>,
    tokens: usize,
) -> pleach_status {
    update_options(options, |options| options.max_length = tokens)
}

/// Parses a sentence in pieces if its charts would take more than `bytes` bytes. 2 GiB by default.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_options_set_memory_limit(
    options: Option<&mut pleach_options>,
    bytes: usize,
) -> pleach_status {
    update_options(options, |options| options.memory_limit = bytes)
}

/// Keeps what pleach_result_spans() and pleach_result_log_partition() return. Off by default.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_options_set_posteriors(
    options: Option<&mut pleach_options>,
    posteriors: bool,
) -> pleach_status {
    update_options(options, |options| options.posteriors = posteriors)
}

/// Chooses the back end. If the processor lacks it, pleach_parser_new() returns
/// PLEACH_ERROR_UNSUPPORTED.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_options_set_backend(
    options: Option<&mut pleach_options>,
    backend: pleach_backend,
) -> pleach_status {
    let selected = find_backend(backend);
    if selected.is_none() && backend != PLEACH_BACKEND_AUTO {
        return catch_panic(|| {
            Err(Failure::unknown_constant("backend", "PLEACH_BACKEND_", backend))
        });
    }
    update_options(options, |options| options.backend = selected)
}

/// Finds up to `k` of the best distinct trees, from 1, the default, to 10,000.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_options_set_k_best(
    options: Option<&mut pleach_options>,
    k: usize,
) -> pleach_status {
    update_options(options, |options| options.k_best = k)
}

/// Samples up to 10,000 trees from the posterior distribution; none by default. The same seed and words give the
/// same trees.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_options_set_samples(
    options: Option<&mut pleach_options>,
    samples: usize,
    seed: u64,
) -> pleach_status {
    update_options(options, |options| (options.samples, options.seed) = (samples, seed))
}

/// Keeps the intermediate nodes that binarise a node X, labelled @X. The id of that label is X's
/// plus pleach_grammar_label_count(). Off by default.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_options_set_binarised(
    options: Option<&mut pleach_options>,
    binarised: bool,
) -> pleach_status {
    update_options(options, |options| options.binarised = binarised)
}

/// Also counts each sentence's trees, which needs a rule-based grammar. Off by default.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_options_set_count(
    options: Option<&mut pleach_options>,
    count: bool,
) -> pleach_status {
    update_options(options, |options| options.count = count)
}

/// Replaces the English head rules with those in the `length` bytes of UTF-8 at `rules`. A line
/// such as "VP left VBD VBN|VBG VP" holds a label, the side to search from, and children's labels in
/// order of preference. A syntax error gives PLEACH_ERROR_INVALID_INPUT, with its line in the message.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pleach_options_set_head_rules(
    options: Option<&mut pleach_options>,
    rules: *const c_char,
    length: usize,
) -> pleach_status {
    catch_panic(|| {
        let options = require_non_null(options, "options")?;
        // SAFETY: the header requires `length` readable bytes.
        let rules = unsafe { borrow_str(rules, length, "rules") }?;
        let rules = HeadRules::parse(rules, "rules")?;
        options.0.heads = Some(crate::memory::probe_allocation(0).map(|()| Arc::new(rules))?);
        Ok(())
    })
}

/// Gives new parsers a cancellation token. NULL, the default, means none.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_options_set_cancel(
    options: Option<&mut pleach_options>,
    cancel: Option<&pleach_cancel>,
) -> pleach_status {
    catch_panic(|| {
        require_non_null(options, "options")
            .map(|options| options.0.cancel = cancel.map(|cancel| cancel.0.clone()))
    })
}

/// Makes a call that has parsed for `seconds` return PLEACH_ERROR_TIMED_OUT. The default is
/// INFINITY.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_options_set_time_limit(
    options: Option<&mut pleach_options>,
    seconds: f64,
) -> pleach_status {
    catch_panic(|| {
        require_non_null(options, "options")?.0.time_limit = convert_timeout(seconds)?;
        Ok(())
    })
}

/// Limits the time spent on each sentence. A sentence that exceeds `seconds` gets fragments and
/// PLEACH_OUTCOME_TIMED_OUT, and the call continues. The default is INFINITY.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_options_set_sentence_timeout(
    options: Option<&mut pleach_options>,
    seconds: f64,
) -> pleach_status {
    catch_panic(|| {
        require_non_null(options, "options")?.0.sentence_timeout = convert_timeout(seconds)?;
        Ok(())
    })
}
