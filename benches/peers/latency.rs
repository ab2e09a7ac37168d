//! The time of one sentence at a time, through the C interface.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::path::Path;
use std::time::Instant;

use pleach::ffi::{grammar::*, parser::*, result::*, status::*};

use crate::Result;

/// Enough calls for a 99th percentile.
const CALLS: usize = 2000;

fn check(status: pleach_status) -> Result<()> {
    if status == PLEACH_OK { Ok(()) } else { Err(format!("a C call gave status {status}").into()) }
}

fn make<T>(new: impl FnOnce(Option<&mut MaybeUninit<Box<T>>>) -> pleach_status) -> Result<Box<T>> {
    let mut handle = MaybeUninit::uninit();
    check(new(Some(&mut handle)))?;
    // SAFETY: a constructor that succeeds writes its handle.
    Ok(unsafe { handle.assume_init() })
}

/// The seconds on the wall from tokens to a written tree, for many calls that go round the
/// sentences. Each tree must be the sentence's line of `trees`.
pub fn times(grammar: &Path, sentences: &[String], trees: &str) -> Result<Vec<f64>> {
    let path = CString::new(grammar.as_os_str().as_encoded_bytes())?;
    // SAFETY: the path ends in a NUL.
    let grammar = make(|out| unsafe { pleach_grammar_open(path.as_ptr(), out) })?;
    let mut parser = make(|out| pleach_parser_new(Some(&grammar), None, out))?;
    let mut result = make(|out| pleach_result_new(out))?;
    let mut buffer = vec![0_u8; 1 << 16];
    let mut times = Vec::new();
    for (sentence, tree) in sentences.iter().zip(trees.lines()).cycle().take(CALLS) {
        let (tokens, lengths): (Vec<*const c_char>, Vec<_>) =
            sentence.split(' ').map(|token| (token.as_ptr().cast::<c_char>(), token.len())).unzip();
        let (count, out, size) = (tokens.len(), buffer.as_mut_ptr().cast(), buffer.len());
        let start = Instant::now();
        // SAFETY: both arrays have `count` items, which describe strings, and `out` has `size` bytes.
        unsafe {
            let (tokens, lengths) = (tokens.as_ptr(), lengths.as_ptr());
            check(pleach_parse_tokens(
                Some(&mut parser),
                tokens,
                lengths,
                count,
                Some(&mut result),
            ))?;
            check(pleach_result_write(Some(&result), 0, PLEACH_FORMAT_PENN, out, size, None))?;
        }
        times.push(start.elapsed().as_secs_f64());
        if buffer.split(|&byte| byte == 0).next() != Some(tree.as_bytes()) {
            return Err(format!("the C interface and the command differ on: {sentence}").into());
        }
    }
    Ok(times)
}
