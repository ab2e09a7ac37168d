//! DIORA models and induced PCFGs: loading, parsing and span vectors.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use super::boundary::{
    CallResult, Failure, borrow_array, borrow_str, borrow_zeroed_array, catch_panic,
    construct_handle, require_non_null,
};
use super::cancel::{convert_timeout, pleach_cancel};
use super::grammar::borrow_path;
use super::input::push_tokens;
use super::result::pleach_result;
use super::status::{PLEACH_ERROR_BUFFER_TOO_SMALL, pleach_status};
use crate::induce::{Decoding, Features, Model, ParseOptions, Parser, Source, span_vectors};
use crate::memory::Grow;
use crate::parser::document::split_document;
use crate::tree::Sentence;

/// A model of `pleach induce train`: DIORA or a PCFG. It is immutable, so any number of threads and
/// parsers may share it.
pub struct pleach_diora(Model);

/// One or more DIORA models, and the working memory for parsing. It serves one thread at a time.
pub struct pleach_diora_parser(Parser);

/// The label id of every phrase of an induced tree, `X`. That of the root is 0.
pub const PLEACH_DIORA_PHRASE: u32 = 1;
/// The label id of the node over each of its words, `T`.
pub const PLEACH_DIORA_WORD: u32 = 2;

/// A flag: each model's tree is found by true CKY, and not greedily.
pub const PLEACH_DIORA_CKY: u32 = 1;
/// A flag: a sentence's last punctuation mark stays where the model puts it.
pub const PLEACH_DIORA_NO_TRAILING_PUNCTUATION: u32 = 2;
/// A flag: spans do not cross punctuation, and follow the training text's branching direction.
pub const PLEACH_DIORA_PRIOR: u32 = 4;

/// Reads a private copy of a model file and validates it, as pleach_grammar_open() does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pleach_diora_open(
    path: *const c_char,
    out: Option<&mut MaybeUninit<Box<pleach_diora>>>,
) -> pleach_status {
    // SAFETY: the header requires a string that ends in a NUL.
    construct_handle(out, || Ok(pleach_diora(Model::open(unsafe { borrow_path(path) }?)?)))
}

/// Maps a model file into memory, under the conditions of pleach_grammar_map().
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pleach_diora_map(
    path: *const c_char,
    out: Option<&mut MaybeUninit<Box<pleach_diora>>>,
) -> pleach_status {
    // SAFETY: the header requires a string that ends in a NUL.
    construct_handle(out, || Ok(pleach_diora(Model::map(unsafe { borrow_path(path) }?)?)))
}

/// Loads a copy of the `size` bytes of a model file at `data`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pleach_diora_copy(
    data: *const c_void,
    size: usize,
    out: Option<&mut MaybeUninit<Box<pleach_diora>>>,
) -> pleach_status {
    construct_handle(out, || {
        // SAFETY: the header requires `size` readable bytes.
        Ok(pleach_diora(Model::from_bytes(unsafe { borrow_array(data.cast(), size, "data") }?)?))
    })
}

/// Frees a model.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_diora_free(model: Option<Box<pleach_diora>>) {
    drop(model);
}

/// The dimension of a span's vector: a DIORA model's inside vector and then its outside one, or
/// a PCFG's features.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_diora_vector_size(model: Option<&pleach_diora>) -> usize {
    model.map_or(0, |model| model.0.span_vector_size())
}

/// Creates a parser of `count` models, which gives the tree that agrees most with all of theirs.
/// `flags` is 0, or PLEACH_DIORA_ flags joined by `|`. Unlike a grammar's parser, it allocates as
/// it parses.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pleach_diora_parser_new(
    models: *const Option<&pleach_diora>,
    count: usize,
    flags: u32,
    out: Option<&mut MaybeUninit<Box<pleach_diora_parser>>>,
) -> pleach_status {
    construct_handle(out, || {
        if flags >= 2 * PLEACH_DIORA_PRIOR {
            return Err(Failure::argument(format_args!(
                "flags must combine PLEACH_DIORA_ flags (0 to 7), got {flags}"
            )));
        }
        let mut owned_models = Vec::new();
        // SAFETY: the header requires `count` pointers.
        for &model in unsafe { borrow_array(models, count, "models") }? {
            owned_models.try_push(require_non_null(model, "a model")?.0.clone())?;
        }
        let options = ParseOptions {
            decoding: if flags & PLEACH_DIORA_CKY == 0 { Decoding::Greedy } else { Decoding::Cky },
            trailing_punctuation: flags & PLEACH_DIORA_NO_TRAILING_PUNCTUATION == 0,
            prior: flags & PLEACH_DIORA_PRIOR != 0,
            ..ParseOptions::default()
        };
        Ok(pleach_diora_parser(Parser::new(&owned_models, &options)?))
    })
}

/// Gives the parser's later calls a time limit and a cancellation token, as pleach_options_set_time_limit() and
/// pleach_options_set_cancel() do. INFINITY and NULL mean none, which is the default.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_diora_parser_set_stop(
    parser: Option<&mut pleach_diora_parser>,
    seconds: f64,
    cancel: Option<&pleach_cancel>,
) -> pleach_status {
    catch_panic(|| {
        let options = &mut require_non_null(parser, "parser")?.0.options;
        (options.time_limit, options.cancel) =
            (convert_timeout(seconds)?, cancel.map(|cancel| cancel.0.clone()));
        Ok(())
    })
}

/// Frees a parser of DIORA models.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_diora_parser_free(parser: Option<Box<pleach_diora_parser>>) {
    drop(parser);
}

/// Parses the sentences that `read` lists. A failure leaves the result empty.
fn run_parse_call(
    parser: Option<&mut pleach_diora_parser>,
    result: Option<&mut pleach_result>,
    read: impl FnOnce(&Model, &mut Vec<Sentence>) -> CallResult,
) -> pleach_status {
    catch_panic(|| {
        let (parses, mut sentences) = (&mut require_non_null(result, "result")?.parses, Vec::new());
        parses.truncate(0);
        let parser = &mut require_non_null(parser, "parser")?.0;
        read(&parser.models()[0], &mut sentences)?;
        let trees = parser.parse_batch(&sentences)?;
        parses.append(trees.len(), |parses| {
            parses.iter_mut().zip(trees).try_for_each(|(parse, tree)| {
                let status = Parser::status(&tree);
                Ok(parse.adopt(tree, status)?)
            })
        })
    })
}

/// Parses running text into binary trees, which are read as any result's are. They have no heads,
/// and their scores and probabilities are NaN. A sentence of over 100 tokens is parsed in pieces.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pleach_diora_parse_text(
    parser: Option<&mut pleach_diora_parser>,
    text: *const c_char,
    length: usize,
    result: Option<&mut pleach_result>,
) -> pleach_status {
    run_parse_call(parser, result, |model, sentences| {
        // SAFETY: the header requires `length` readable bytes.
        let text = unsafe { borrow_str(text, length, "text") }?;
        split_document(text, model.conventions()).try_for_each(|source| {
            let mut sentence = Sentence::default();
            source.tokenize_into(&mut sentence)?;
            Ok(sentences.try_push(sentence)?)
        })
    })
}

/// The same for one sentence, whose tokens are given as to pleach_input_add_tokens().
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pleach_diora_parse_tokens(
    parser: Option<&mut pleach_diora_parser>,
    tokens: *const *const c_char,
    lengths: *const usize,
    count: usize,
    result: Option<&mut pleach_result>,
) -> pleach_status {
    run_parse_call(parser, result, |_, sentences| {
        sentences.try_push(Sentence::default())?;
        // SAFETY: the header requires these arguments.
        unsafe { push_tokens(tokens, lengths, count, &mut sentences[0]) }
    })
}

/// Writes the vectors of the spans of a sentence's tree to the `capacity` floats at `vectors`. A tree
/// over n tokens has n - 1: its phrases in pre-order, once it is binarised to the right.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pleach_diora_span_vectors(
    model: Option<&pleach_diora>,
    result: Option<&pleach_result>,
    sentence: usize,
    vectors: *mut f32,
    capacity: usize,
) -> pleach_status {
    catch_panic(|| {
        let parse = require_non_null(result, "result")?.require_parse(sentence)?;
        let source = Source::Model(&require_non_null(model, "model")?.0);
        let matrix =
            span_vectors(std::slice::from_ref(parse.tree()), source, Features::InsideOutside)?;
        let needed = matrix.values().len();
        if capacity < needed {
            let message = format_args!("capacity must be at least {needed}, got {capacity}");
            return Err(Failure::new(PLEACH_ERROR_BUFFER_TOO_SMALL, message));
        }
        // SAFETY: the header requires `capacity` writable floats, which is enough.
        unsafe { borrow_zeroed_array(vectors, needed, "vectors") }?
            .copy_from_slice(matrix.values());
        Ok(())
    })
}
