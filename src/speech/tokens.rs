//! Tokenizes a recognizer's words, and maps the tokens back to them.

use std::ops::Range;

use super::Word;
use crate::Result;
use crate::memory::{Grow, try_collect, try_join};
use crate::text::{self, Conventions};
use crate::tree::Sentence;

/// Returns the words joined by single spaces, and the byte offset of each.
pub(super) fn join_words(words: &[Word]) -> Result<(String, Vec<usize>)> {
    let texts = words.iter().map(|word| word.text.trim());
    let starts = texts
        .clone()
        .scan(0, |offset, text| Some(Ok(std::mem::replace(offset, *offset + text.len() + 1))));
    Ok((try_join(texts)?, try_collect(starts)?))
}

/// Whether `word` marks a noise or an out-of-vocabulary word, such as `<unk>` or `[noise]`.
pub(super) fn is_marker(word: &str) -> bool {
    [('<', '>'), ('[', ']')]
        .into_iter()
        .any(|(open, close)| word.starts_with(open) && word.ends_with(close))
        && !word.contains(' ')
}

/// Whether `token` is pronounced. A lone apostrophe is so only as a plural possessive.
fn is_pronounced(token: &str, before: &str) -> bool {
    token.contains(|c: char| c.is_alphanumeric() || "$%&#@+=£€¥°".contains(c))
        || matches!(token, "'" | "’") && before.ends_with(['s', 'S'])
}

/// The tokens of consecutive words. Every word has at least one.
#[derive(Default)]
pub(super) struct Tokens {
    /// The tokens in their original spelling.
    pub sentence: Sentence,
    /// The index of each token's word.
    pub word_indices: Vec<usize>,
}

impl Tokens {
    /// Tokenizes `words`. Without `is_written`, each word is tokenized alone, and for a spoken
    /// grammar it loses its punctuation.
    pub fn new(words: &[Word], conventions: Conventions, is_written: bool) -> Result<Self> {
        let ((text, starts), mut tokenized) = (join_words(words)?, Sentence::default());
        let mut tokens = Self::default();
        tokens.sentence.set_text(&text, 0)?;
        if is_written {
            text::tokenize(&text, 0, conventions, &mut tokenized)?;
        }
        let mut next_token = 0;
        for (index, (&start, word)) in starts.iter().zip(words).enumerate() {
            let (word, count) = (word.text.trim(), tokens.word_indices.len());
            if !is_written {
                next_token = 0;
                text::tokenize(word, start, conventions, &mut tokenized)?;
            }
            while let Some(token) = tokenized
                .tokens()
                .get(next_token)
                .filter(|token| token.byte_start < start + word.len())
            {
                let bytes = token.byte_start.max(start)..token.byte_end.min(start + word.len());
                next_token += usize::from(token.byte_end == bytes.end);
                if !is_marker(word)
                    && (!conventions.spoken
                        || is_pronounced(&text[bytes.clone()], &text[start..bytes.start]))
                {
                    tokens.push(bytes.clone(), index)?;
                }
                if token.byte_end > bytes.end {
                    break;
                }
            }
            if tokens.word_indices.len() == count {
                tokens.push(start..start + word.len(), index)?;
            }
        }
        Ok(tokens)
    }

    /// One token for each word.
    pub fn from_whole_words(words: &[Word]) -> Result<Self> {
        let mut sentence = Sentence::default();
        sentence.set_tokens(words.iter().map(|word| word.text.trim()))?;
        Ok(Self { sentence, word_indices: try_collect((0..words.len()).map(Ok))? })
    }

    fn push(&mut self, bytes: Range<usize>, word: usize) -> Result<()> {
        self.sentence.push_token(bytes.start, bytes.end)?;
        self.word_indices.try_push(word)
    }

    /// Returns the range of the tokens of `words`.
    pub fn get_range(&self, words: Range<usize>) -> Range<usize> {
        let before = |word| self.word_indices.partition_point(|&index| index < word);
        before(words.start)..before(words.end)
    }
}
