//! Loading grammars and naming their labels.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::path::Path;

use super::boundary::{CallResult, borrow_array, borrow_c_string, borrow_str, construct_handle};
use super::status::pleach_status;
use super::views::PLEACH_NONE;
use crate::Grammar;
use crate::memory::Grow;

/// A grammar. It is immutable, so any number of threads and parsers may share it.
pub struct pleach_grammar {
    pub(super) grammar: Grammar,
    /// The names of the labels and then of their intermediate symbols, each ended by a NUL.
    names: Vec<u8>,
    name_starts: Vec<usize>,
}

impl pleach_grammar {
    pub(super) fn new(grammar: Grammar) -> CallResult<Self> {
        let (mut names, mut name_starts) = (Vec::new(), Vec::new());
        for prefix in [&b""[..], b"@"] {
            for name in grammar.labels().iter() {
                name_starts.try_push(names.len())?;
                [prefix, name.as_bytes(), &[0]]
                    .iter()
                    .try_for_each(|part| names.try_extend(part))?;
            }
        }
        Ok(Self { grammar, names, name_starts })
    }
}

/// The caller's path: any bytes on Unix, and UTF-8 elsewhere.
///
/// # Safety
/// Unless null, `path` points to a string that ends in a NUL and stays unchanged for `'a`.
pub(super) unsafe fn borrow_path<'a>(path: *const c_char) -> CallResult<&'a Path> {
    // SAFETY: the caller upholds the same contract.
    let bytes = unsafe { borrow_c_string(path, "path") }?;
    #[cfg(unix)]
    let name = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes);
    #[cfg(not(unix))]
    // SAFETY: `path` points to `bytes`.
    let name = unsafe { borrow_str(path, bytes.len(), "path") }?;
    Ok(Path::new(name))
}

/// The bundled English grammar.
#[cfg(feature = "english")]
#[unsafe(no_mangle)]
pub extern "C" fn pleach_grammar_english(
    out: Option<&mut MaybeUninit<Box<pleach_grammar>>>,
) -> pleach_status {
    construct_handle(out, || pleach_grammar::new(Grammar::english()?))
}

/// Opens the bundled grammar called `name`, which ends in a NUL: "english" or "spoken-english".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pleach_grammar_open_bundled(
    name: *const c_char,
    out: Option<&mut MaybeUninit<Box<pleach_grammar>>>,
) -> pleach_status {
    construct_handle(out, || {
        // SAFETY: the header requires a string that ends in a NUL.
        let name = unsafe { borrow_str(name, borrow_c_string(name, "name")?.len(), "name") }?;
        pleach_grammar::new(Grammar::bundled(name)?)
    })
}

/// Reads a private copy of a grammar file and validates it, so later changes to the file have no
/// effect. `path` ends in a NUL, and is UTF-8 on Windows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pleach_grammar_open(
    path: *const c_char,
    out: Option<&mut MaybeUninit<Box<pleach_grammar>>>,
) -> pleach_status {
    // SAFETY: the header requires a string that ends in a NUL.
    construct_handle(out, || pleach_grammar::new(Grammar::open(unsafe { borrow_path(path) }?)?))
}

/// Maps a grammar file into memory and validates it. Nothing is copied, and processes share its
/// pages. While the grammar is in use the file may be deleted or replaced by renaming, but
/// overwriting or truncating it in place can crash the process.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pleach_grammar_map(
    path: *const c_char,
    out: Option<&mut MaybeUninit<Box<pleach_grammar>>>,
) -> pleach_status {
    // SAFETY: the header requires a string that ends in a NUL.
    construct_handle(out, || pleach_grammar::new(Grammar::map(unsafe { borrow_path(path) }?)?))
}

/// The same as pleach_grammar_open().
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pleach_grammar_read(
    path: *const c_char,
    out: Option<&mut MaybeUninit<Box<pleach_grammar>>>,
) -> pleach_status {
    // SAFETY: the caller upholds the same contract.
    unsafe { pleach_grammar_open(path, out) }
}

/// Loads a copy of the `size` bytes of a grammar file at `data`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pleach_grammar_copy(
    data: *const c_void,
    size: usize,
    out: Option<&mut MaybeUninit<Box<pleach_grammar>>>,
) -> pleach_status {
    construct_handle(out, || {
        // SAFETY: the header requires `size` readable bytes.
        let bytes = unsafe { borrow_array(data.cast(), size, "data") }?;
        pleach_grammar::new(Grammar::from_bytes(bytes)?)
    })
}

/// Uses the `size` bytes of a grammar file at `data` in place. They must be aligned to 64 bytes,
/// and stay unchanged until the grammar and every parser and input created from it are freed.
///
/// To align them, declare an embedded array with `alignas(64)` (`_Alignas(64)` in C11), or allocate
/// with `aligned_alloc(64, (size + 63) / 64 * 64)` or, on Windows, `_aligned_malloc(size, 64)`. A
/// mapping of a whole file is aligned already. pleach_grammar_copy() accepts any alignment.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pleach_grammar_borrow(
    data: *const c_void,
    size: usize,
    out: Option<&mut MaybeUninit<Box<pleach_grammar>>>,
) -> pleach_status {
    construct_handle(out, || {
        // SAFETY: the header requires that the bytes outlive every handle that can read them.
        let bytes = unsafe { borrow_array(data.cast(), size, "data") }?;
        pleach_grammar::new(Grammar::from_static(bytes)?)
    })
}

/// Frees a grammar. Parsers, inputs and results that came from it stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_grammar_free(grammar: Option<Box<pleach_grammar>>) {
    drop(grammar);
}

/// The number of phrase labels and tags. Their ids count from 0.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_grammar_label_count(grammar: Option<&pleach_grammar>) -> u32 {
    grammar.map_or(0, |grammar| grammar.grammar.labels().len() as u32)
}

/// The name of a label, ended by a NUL, or NULL if the grammar has no such id. The intermediate
/// symbols of binarised trees have as many ids again, from pleach_grammar_label_count() on.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_grammar_label_name(
    grammar: Option<&pleach_grammar>,
    label: u32,
) -> *const c_char {
    grammar
        .and_then(|grammar| grammar.names.get(*grammar.name_starts.get(label as usize)?..))
        .map_or(std::ptr::null(), |name| name.as_ptr().cast())
}

/// The id of the label called `name`, or PLEACH_NONE if the grammar has none. The constraint calls
/// reject PLEACH_NONE, so a misspelt name is an error there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pleach_grammar_label_id(
    grammar: Option<&pleach_grammar>,
    name: *const c_char,
    length: usize,
) -> u32 {
    // SAFETY: the header requires `length` readable bytes.
    let name = unsafe { borrow_str(name, length, "name") }.ok();
    grammar.and_then(|grammar| grammar.grammar.labels().id(name?)).unwrap_or(PLEACH_NONE)
}
