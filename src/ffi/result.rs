//! Reading trees, scores and posteriors.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use super::boundary::{
    CallResult, Failure, borrow_buffer, catch_panic, construct_handle, export_array,
    require_non_null,
};
use super::reusable_vec::ReusableVec;
use super::status::{PLEACH_ERROR_BUFFER_TOO_SMALL, pleach_status};
use super::views::{PLEACH_NONE, pleach_node, pleach_span, pleach_string, pleach_token};
use super::writer::{TruncatingWriter, write_truncated};
use crate::{Error, Format, Parse, Status};

/// The status of one sentence: a PLEACH_OUTCOME_ value. Later releases may add values. Unless it is
/// empty, every sentence has a tree over all its tokens, under a root labelled ROOT.
pub type pleach_outcome = u32;

/// The sentence has a tree of the grammar.
pub const PLEACH_OUTCOME_PARSED: pleach_outcome = 0;
/// The sentence has no token, so its tree has no node.
pub const PLEACH_OUTCOME_EMPTY: pleach_outcome = 1;
/// The grammar allows no tree. Fragments under the root cover every token.
pub const PLEACH_OUTCOME_FRAGMENTS: pleach_outcome = 2;
/// The sentence exceeds the length or memory limit, and was parsed in pieces under one root.
pub const PLEACH_OUTCOME_PIECES: pleach_outcome = 3;
/// A rule-based grammar lacks one of the words.
pub const PLEACH_OUTCOME_UNKNOWN_WORD: pleach_outcome = 4;
/// The grammar lacks a tag that was given.
pub const PLEACH_OUTCOME_UNKNOWN_TAG: pleach_outcome = 5;
/// No tree satisfies the constraints.
pub const PLEACH_OUTCOME_UNSATISFIABLE: pleach_outcome = 6;
/// The refined grammar found no tree, so this is the tree of its coarsest level.
pub const PLEACH_OUTCOME_COARSE: pleach_outcome = 7;
/// A constraint does not fit the sentence or the grammar.
pub const PLEACH_OUTCOME_INVALID_CONSTRAINT: pleach_outcome = 8;
/// The sentence exceeded pleach_options_set_sentence_timeout(). Fragments cover every token.
pub const PLEACH_OUTCOME_TIMED_OUT: pleach_outcome = 9;
/// The result has no sentence of that index.
pub const PLEACH_OUTCOME_NONE: pleach_outcome = 0xFFFF_FFFF;

/// An output format for trees: a PLEACH_FORMAT_ value.
pub type pleach_format = u32;

/// Penn brackets on one line.
pub const PLEACH_FORMAT_PENN: pleach_format = 0;
/// A drawing in box characters (UTF-8) for a terminal of 80 columns.
pub const PLEACH_FORMAT_PRETTY: pleach_format = 1;
/// A JSON object on one line, with ranges, the log probability and the outcome.
pub const PLEACH_FORMAT_JSON: pleach_format = 2;
/// Penn brackets, indented over several lines.
pub const PLEACH_FORMAT_INDENTED: pleach_format = 3;
/// A visualization of the tree: an SVG document on one line.
pub const PLEACH_FORMAT_SVG: pleach_format = 4;
/// A triangle of span posteriors: an SVG document on one line. Without
/// pleach_options_set_posteriors(), or above 100 tokens, the document says why it has no chart.
pub const PLEACH_FORMAT_CHART: pleach_format = 5;
/// CoNLL-U, with the blank line that ends the sentence. Its sent_id is the sentence's index plus 1.
/// It needs pleach_options_set_dependencies().
pub const PLEACH_FORMAT_CONLLU: pleach_format = 6;
/// A visualization of the dependencies: an SVG document on one line. It needs
/// pleach_options_set_dependencies().
pub const PLEACH_FORMAT_ARCS: pleach_format = 7;

/// The trees of the last call that parsed into it, one for each sentence. Any parser may reuse it.
pub struct pleach_result {
    pub(super) parses: ReusableVec<Parse>,
}

impl pleach_result {
    pub(super) fn require_parse(&self, sentence: usize) -> CallResult<&Parse> {
        let parses = self.parses.as_slice();
        parses.get(sentence).ok_or_else(|| Failure::index("sentence", sentence, parses.len()))
    }
}

pub(super) fn get_parse(result: Option<&pleach_result>, sentence: usize) -> Option<&Parse> {
    result?.parses.as_slice().get(sentence)
}

/// Creates an empty result.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_result_new(
    out: Option<&mut MaybeUninit<Box<pleach_result>>>,
) -> pleach_status {
    construct_handle(out, || Ok(pleach_result { parses: ReusableVec::default() }))
}

/// Frees a result.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_result_free(result: Option<Box<pleach_result>>) {
    drop(result);
}

/// Reserves memory for the trees of `sentences` sentences, each of up to `tokens` tokens and `bytes`
/// bytes.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_result_reserve(
    result: Option<&mut pleach_result>,
    sentences: usize,
    tokens: usize,
    bytes: usize,
) -> pleach_status {
    catch_panic(|| {
        let parses = require_non_null(result, "result")?.parses.ensure_items(sentences)?;
        Ok(parses.iter_mut().try_for_each(|parse| parse.reserve(tokens, bytes))?)
    })
}

/// The number of sentences.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_result_count(result: Option<&pleach_result>) -> usize {
    result.map_or(0, |result| result.parses.as_slice().len())
}

/// The outcome of a sentence.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_result_outcome(
    result: Option<&pleach_result>,
    sentence: usize,
) -> pleach_outcome {
    get_parse(result, sentence).map_or(PLEACH_OUTCOME_NONE, |parse| match parse.status() {
        Status::Parsed => PLEACH_OUTCOME_PARSED,
        Status::Empty => PLEACH_OUTCOME_EMPTY,
        Status::Fragments => PLEACH_OUTCOME_FRAGMENTS,
        Status::Pieces => PLEACH_OUTCOME_PIECES,
        Status::UnknownWord => PLEACH_OUTCOME_UNKNOWN_WORD,
        Status::UnknownTag => PLEACH_OUTCOME_UNKNOWN_TAG,
        Status::Unsatisfiable => PLEACH_OUTCOME_UNSATISFIABLE,
        Status::Coarse => PLEACH_OUTCOME_COARSE,
        Status::InvalidConstraint => PLEACH_OUTCOME_INVALID_CONSTRAINT,
        Status::TimedOut => PLEACH_OUTCOME_TIMED_OUT,
    })
}

/// Why a sentence has no proper tree, naming the offending word or tag. Empty on success.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_result_message(
    result: Option<&pleach_result>,
    sentence: usize,
) -> pleach_string {
    get_parse(result, sentence).map(Parse::message).into()
}

/// The nodes of a sentence's tree in pre-order, so that the root is first, or NULL if there are
/// none. Their number is always stored in `count`.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_result_nodes(
    result: Option<&pleach_result>,
    sentence: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> *const pleach_node {
    export_array(get_parse(result, sentence).map(|parse| parse.tree().nodes()), count).cast()
}

/// The tokens of a sentence, or NULL if it has none. Their number is always stored in `count`.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_result_tokens(
    result: Option<&pleach_result>,
    sentence: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> *const pleach_token {
    export_array(get_parse(result, sentence).map(|parse| parse.tree().sentence().tokens()), count)
        .cast()
}

/// The text of tokens `start..end` of a sentence, such as a node's, as the caller wrote it.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_result_text(
    result: Option<&pleach_result>,
    sentence: usize,
    start: u32,
    end: u32,
) -> pleach_string {
    let text = get_parse(result, sentence).and_then(|parse| {
        let sentence = parse.tree().sentence();
        let tokens = sentence.tokens().get(start as usize..end as usize)?;
        Some(sentence.slice(tokens.first()?.byte_start, tokens.last()?.byte_end))
    });
    text.into()
}

/// The index of a sentence's first node, from index `from` on, that has the id `label`, or
/// PLEACH_NONE if there is no more. Unless `text` is NULL it gets the node's text. To list phrases,
/// start from 0, and go on from each index plus 1.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_result_next_phrase(
    result: Option<&pleach_result>,
    sentence: usize,
    label: u32,
    from: u32,
    text: Option<&mut MaybeUninit<pleach_string>>,
) -> u32 {
    let phrase = get_parse(result, sentence)
        .and_then(|parse| parse.tree().phrases_from(from as usize, Some(label)).next());
    if let Some(text) = text {
        text.write(phrase.map(|phrase| phrase.text).into());
    }
    phrase.map_or(PLEACH_NONE, |phrase| phrase.index as u32)
}

/// The name of the id `label` in a sentence's tree, or empty text if there is no such label. Unlike
/// pleach_grammar_label_name() it needs no grammar, so it also serves speech and induced trees.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_result_get_label_name(
    result: Option<&pleach_result>,
    sentence: usize,
    label: u32,
) -> pleach_string {
    let labels = get_parse(result, sentence).and_then(|parse| parse.tree().labels());
    labels.filter(|labels| (label as usize) < labels.len()).map(|labels| labels.name(label)).into()
}

/// The natural log of the probability of a sentence's tree under the grammar: minus infinity for
/// fragments, and NaN if there is no such sentence.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_result_log_probability(
    result: Option<&pleach_result>,
    sentence: usize,
) -> f64 {
    get_parse(result, sentence).map_or(f64::NAN, Parse::log_probability)
}

/// What the decoder maximised to choose the tree, or NaN if there is no such sentence.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_result_score(result: Option<&pleach_result>, sentence: usize) -> f64 {
    get_parse(result, sentence).map_or(f64::NAN, Parse::score)
}

/// The natural log of a sentence's probability summed over its trees, or NaN if that was not
/// computed. See pleach_options_set_posteriors().
#[unsafe(no_mangle)]
pub extern "C" fn pleach_result_log_partition(
    result: Option<&pleach_result>,
    sentence: usize,
) -> f64 {
    get_parse(result, sentence).and_then(Parse::log_partition).unwrap_or(f64::NAN)
}

/// The posteriors of a sentence's labelled spans, or NULL if there are none. Pruned spans are left
/// out. Their number is always stored in `count`. See pleach_options_set_posteriors().
#[unsafe(no_mangle)]
pub extern "C" fn pleach_result_spans(
    result: Option<&pleach_result>,
    sentence: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> *const pleach_span {
    export_array(get_parse(result, sentence).map(Parse::spans), count).cast()
}

/// The probability that a sentence's tree has the id `label` over tokens `start..end`: 0 if that was
/// pruned, or without pleach_options_set_posteriors().
#[unsafe(no_mangle)]
pub extern "C" fn pleach_result_span_posterior(
    result: Option<&pleach_result>,
    sentence: usize,
    start: u32,
    end: u32,
    label: u32,
) -> f32 {
    get_parse(result, sentence)
        .map_or(0.0, |parse| parse.span_posterior(start as usize, end as usize, label))
}

/// Writes a sentence's tree and a NUL into the `capacity` bytes at `buffer`, as snprintf() does.
/// Unless `length` is NULL it gets the length of the whole text without the NUL, also when the
/// status is PLEACH_ERROR_BUFFER_TOO_SMALL. So a NULL buffer of capacity 0 queries the length.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pleach_result_write(
    result: Option<&pleach_result>,
    sentence: usize,
    format: pleach_format,
    buffer: *mut c_char,
    capacity: usize,
    length: Option<&mut MaybeUninit<usize>>,
) -> pleach_status {
    catch_panic(|| {
        let parse = require_non_null(result, "result")?.require_parse(sentence)?;
        let format = match format {
            PLEACH_FORMAT_PENN => Format::Penn,
            PLEACH_FORMAT_PRETTY => Format::Pretty,
            PLEACH_FORMAT_JSON => Format::Json,
            PLEACH_FORMAT_INDENTED => Format::Indented,
            PLEACH_FORMAT_SVG => Format::Svg,
            PLEACH_FORMAT_CHART => Format::Chart,
            PLEACH_FORMAT_CONLLU => Format::Conllu,
            PLEACH_FORMAT_ARCS => Format::Arcs,
            _ => return Err(Failure::unknown_constant("format", "PLEACH_FORMAT_", format)),
        };
        let tree = parse.tree();
        if matches!(format, Format::Conllu | Format::Arcs)
            && tree.dependencies().len() != tree.sentence().len()
        {
            let message = "the format needs dependencies; see pleach_options_set_dependencies()";
            return Err(Error::argument(message).into());
        }
        let write = |out: &mut TruncatingWriter| match format {
            Format::Conllu => tree.write_conllu(sentence + 1, out),
            _ => parse.write(format, out),
        };
        // SAFETY: the header requires `capacity` writable bytes.
        unsafe { write_to_buffer(buffer, capacity, length, write) }
    })
}

/// Writes the subtree of the node with index `node` in Penn brackets on one line. The buffer is
/// treated as in pleach_result_write().
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pleach_result_write_subtree(
    result: Option<&pleach_result>,
    sentence: usize,
    node: usize,
    buffer: *mut c_char,
    capacity: usize,
    length: Option<&mut MaybeUninit<usize>>,
) -> pleach_status {
    catch_panic(|| {
        let tree = require_non_null(result, "result")?.require_parse(sentence)?.tree();
        let node =
            tree.get_node(node).ok_or_else(|| Failure::index("node", node, tree.nodes().len()))?;
        // SAFETY: the header requires `capacity` writable bytes.
        unsafe { write_to_buffer(buffer, capacity, length, |out| node.write_penn(out)) }
    })
}

/// Writes text to the caller's buffer, and its length whether it fits or not.
///
/// # Safety
/// Unless null, `buffer` points to `capacity` bytes that nothing else uses.
pub(super) unsafe fn write_to_buffer(
    buffer: *mut c_char,
    capacity: usize,
    length: Option<&mut MaybeUninit<usize>>,
    write: impl FnOnce(&mut TruncatingWriter) -> std::fmt::Result,
) -> CallResult {
    // SAFETY: the caller upholds the same contract.
    let buffer = unsafe { borrow_buffer(buffer, capacity) }?;
    let needed = write_truncated(buffer, write).map_err(|_| Failure::from(Error::OUT_OF_MEMORY))?;
    if let Some(length) = length {
        length.write(needed);
    }
    if needed >= capacity {
        let message =
            format_args!("capacity must be at least {}, got {capacity}", needed.saturating_add(1));
        return Err(Failure::new(PLEACH_ERROR_BUFFER_TOO_SMALL, message));
    }
    Ok(())
}
