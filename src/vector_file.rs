//! The text format of GloVe's, word2vec's and fastText's word vectors.

use std::io::BufRead;

use crate::memory::Grow;
use crate::text::for_each_line;
use crate::{Error, Result};

const MAX_LINE_BYTES: usize = 1 << 20;

/// One line of a vector file. Its numbers are parsed only on request.
pub(crate) struct VectorLine<'a> {
    pub word: &'a str,
    numbers: &'a [&'a str],
}

impl VectorLine<'_> {
    /// Appends the vector to `values`.
    pub fn append_to(&self, values: &mut Vec<f32>) -> Result<()> {
        self.numbers.iter().try_for_each(|number| match number.parse::<f32>() {
            Ok(value) if value.is_finite() => values.try_push(value),
            _ => Err(Error::input(format!("`{}` is not a finite number", number.escape_debug()))),
        })
    }
}

/// Visits the lines of a word and its vector, after an optional header line with the word count and
/// the dimension. Returns the dimension, which is 0 for an empty file.
pub(crate) fn for_each_vector(
    input: impl BufRead,
    name: &str,
    mut visit: impl FnMut(VectorLine) -> Result<()>,
) -> Result<usize> {
    let (mut size, mut word_count, mut stated_count) = (0, 0, None);
    for_each_line(input, name, MAX_LINE_BYTES, |line, _| {
        let fields: Vec<_> = line.split_ascii_whitespace().collect();
        if size == 0 {
            if let [Ok(count), Ok(stated_size @ 1..)] =
                fields.iter().map(|field| field.parse()).collect::<Vec<_>>()[..]
            {
                (stated_count, size) = (Some(count), stated_size);
                return Ok(());
            }
            size = (fields.len() - 1).max(1);
        }
        let (word, numbers) = fields.split_at(fields.len().saturating_sub(size));
        let is_decimal = |field: &&str| field.parse::<f32>().is_ok() && field.contains('.');
        if word.is_empty() || word[1..].last().is_some_and(is_decimal) {
            let number_count = fields.len() - 1;
            return Err(Error::input(format!(
                "the word has {number_count} numbers, and must have {size}"
            )));
        }
        word_count += 1;
        match word {
            [word] => visit(VectorLine { word, numbers }),
            // Some files have words with spaces in them, which no token can be.
            _ => Ok(()),
        }
    })?;
    match stated_count.filter(|&count| count != word_count) {
        Some(count) => {
            Err(Error::input(format!("it has {word_count} words, but its first line says {count}"))
                .at(name))
        }
        None => Ok(size),
    }
}
