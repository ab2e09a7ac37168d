//! Reading the sentences of a CoNLL-U file.

use std::io::BufRead;

use super::ConlluSentence;
use super::sentence::MAX_SENTENCE_BYTES;
use crate::memory::Grow;
use crate::text::for_each_line;
use crate::{Error, Result};

/// Calls `visit` with each sentence of UTF-8 `input`, which messages call `name`.
///
/// It stops at the first error. An error in the input starts with `name:line`, and one of `visit`
/// gets the sentence's first line. Heads are checked only by [`ConlluSentence::validate_tree`], so
/// a file that has only tokens is accepted.
pub fn for_each_conllu_sentence(
    input: impl BufRead,
    name: &str,
    mut visit: impl FnMut(ConlluSentence) -> Result<()>,
) -> Result<()> {
    let mut finish_sentence = |sentence: ConlluSentence| {
        let line_number = sentence.line_number();
        (sentence.validate_ids().and_then(|()| visit(sentence)))
            .map_err(|error| error.at(format_args!("{name}:{line_number}")))
    };
    let (mut sentence, mut next_line_number) = (ConlluSentence::default(), 0);
    let mut sentence_error = None;
    let result = for_each_line(input, name, MAX_SENTENCE_BYTES, |line, line_number| {
        // Blank lines are not visited. Comments before one belong to the next sentence.
        if line_number != next_line_number
            && sentence.rows().next().is_some()
            && let Err(error) = finish_sentence(std::mem::take(&mut sentence))
        {
            // This error has its location, so a placeholder stops the loop.
            sentence_error = Some(error);
            return Err(Error::OUT_OF_MEMORY);
        }
        next_line_number = line_number + 1;
        sentence.push_line(line, line_number)
    });
    sentence_error.map_or(result, Err)?;
    if sentence.rows().next().is_none() { Ok(()) } else { finish_sentence(sentence) }
}

/// Collects the sentences that [`for_each_conllu_sentence`] visits.
pub fn read_conllu(input: impl BufRead, name: &str) -> Result<Vec<ConlluSentence>> {
    let mut sentences = Vec::new();
    for_each_conllu_sentence(input, name, |sentence| sentences.try_push(sentence))?;
    Ok(sentences)
}
