//! A sentence's text and the byte ranges of its tokens.

use crate::memory::Grow;
use crate::{Error, Result};

/// A token's half-open range of bytes in the text that it came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Token {
    /// The first byte.
    pub byte_start: usize,
    /// One past the last byte.
    pub byte_end: usize,
}

/// The source text of one sentence, and its tokens. Refilling it reuses its memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sentence {
    text: String,
    origin: usize,
    tokens: Vec<Token>,
    /// The words that differ from their tokens' source text, concatenated.
    joined_text: String,
    /// For each such token, in order: its index, and the end of its word in `joined_text`.
    joined_tokens: Vec<(usize, usize)>,
    /// The indices, in order, of the tokens that only markup separates from the previous token.
    attached_tokens: Vec<usize>,
}

impl Sentence {
    /// Reserves capacity for `token_count` tokens in `byte_count` bytes of text.
    pub fn reserve(&mut self, token_count: usize, byte_count: usize) -> Result<()> {
        self.reserve_words(token_count, byte_count)?;
        self.joined_text.try_reserve(byte_count.saturating_sub(self.joined_text.len()))?;
        self.attached_tokens.try_reserve_total(token_count)?;
        self.joined_tokens.try_reserve_total(token_count)
    }

    /// As [`Self::reserve`], for a sentence that is filled by [`Self::push_word`].
    pub(super) fn reserve_words(&mut self, token_count: usize, byte_count: usize) -> Result<()> {
        self.text.try_reserve(byte_count.saturating_sub(self.text.len()))?;
        self.tokens.try_reserve_total(token_count)
    }

    /// Removes the text and the tokens.
    pub fn clear(&mut self) {
        self.text.clear();
        self.origin = 0;
        self.tokens.clear();
        self.joined_text.clear();
        self.joined_tokens.clear();
        self.attached_tokens.clear();
    }

    /// Replaces the sentence with the given tokens. Its text is those tokens, separated by spaces.
    /// An empty token is an error that names its index.
    pub fn set_tokens<S: AsRef<str>>(&mut self, words: impl IntoIterator<Item = S>) -> Result<()> {
        self.clear();
        words.into_iter().try_for_each(|word| self.push_word(word.as_ref()))
    }

    /// Appends a token, after a space if there is text before it.
    pub fn push_word(&mut self, word: &str) -> Result<()> {
        self.push_word_with_space(word, !self.text.is_empty())
    }

    /// Appends a token, after a space if `has_space_before`.
    pub(super) fn push_word_with_space(
        &mut self,
        word: &str,
        has_space_before: bool,
    ) -> Result<()> {
        if word.is_empty() {
            let message = format!("token {} is empty", self.tokens.len());
            return Err(Error::input(message));
        }
        self.text.try_reserve(word.len() + 1)?;
        if has_space_before {
            self.text.push(' ');
        }
        self.text.push_str(word);
        self.push_token(self.text.len() - word.len(), self.text.len())
    }

    /// Replaces the sentence with text that has no tokens yet, and that starts at byte `origin` of
    /// its source.
    pub(crate) fn set_text(&mut self, text: &str, origin: usize) -> Result<()> {
        self.clear();
        self.text.try_reserve(text.len())?;
        self.text.push_str(text);
        self.origin = origin;
        Ok(())
    }

    /// Appends the token at bytes `start..end` of [`Self::text`].
    pub(crate) fn push_token(&mut self, start: usize, end: usize) -> Result<()> {
        self.tokens.try_push(Token { byte_start: self.origin + start, byte_end: self.origin + end })
    }

    /// Sets the word of the last token, which differs from its source text, to `parts` concatenated.
    pub(crate) fn set_joined_word(&mut self, parts: &[&str]) -> Result<()> {
        self.joined_text.try_reserve(parts.iter().map(|part| part.len()).sum())?;
        self.joined_tokens.try_reserve(1)?;
        parts.iter().for_each(|part| self.joined_text.push_str(part));
        self.joined_tokens.try_push((self.tokens.len() - 1, self.joined_text.len()))
    }

    /// The word that [`Self::set_joined_word`] gave token `index`, if any.
    #[inline]
    pub(super) fn find_joined_word(&self, index: usize) -> Option<&str> {
        let entry = self.joined_tokens.binary_search_by_key(&index, |&(token, _)| token).ok()?;
        let start = entry.checked_sub(1).map_or(0, |previous| self.joined_tokens[previous].1);
        Some(&self.joined_text[start..self.joined_tokens[entry].1])
    }

    /// Records that only markup separates token `index` from the previous token. Calls must have
    /// ascending indices.
    pub(crate) fn attach_token(&mut self, index: usize) -> Result<()> {
        self.attached_tokens.try_push(index)
    }

    /// Whether [`Self::attach_token`] was called for token `index`.
    pub(super) fn is_attached(&self, index: usize) -> bool {
        self.attached_tokens.binary_search(&index).is_ok()
    }

    /// Becomes a copy of `other`, reusing memory.
    pub fn copy_from(&mut self, other: &Self) -> Result<()> {
        self.set_text(&other.text, other.origin)?;
        self.joined_text.try_reserve(other.joined_text.len())?;
        self.joined_text.push_str(&other.joined_text);
        self.joined_tokens.try_extend(&other.joined_tokens)?;
        self.attached_tokens.try_extend(&other.attached_tokens)?;
        self.tokens.try_extend(&other.tokens)
    }

    /// The sentence's text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The offset of [`Self::text`] in its source. Byte ranges count from the start of the source.
    pub fn origin(&self) -> usize {
        self.origin
    }

    /// The tokens' byte ranges.
    pub fn tokens(&self) -> &[Token] {
        &self.tokens
    }

    /// The text between two byte offsets of the source, such as a node's.
    ///
    /// # Panics
    /// If the range is outside the sentence or is not on character boundaries.
    pub fn slice(&self, byte_start: usize, byte_end: usize) -> &str {
        &self.text[byte_start - self.origin..byte_end - self.origin]
    }

    /// The word of token `index`. It is the token's source text, except that a word hyphenated
    /// across a line break has neither the hyphen nor the break, and a word of Markdown has no markup.
    ///
    /// # Panics
    /// If there is no such token.
    pub fn word(&self, index: usize) -> &str {
        let token = self.tokens[index];
        self.find_joined_word(index).unwrap_or_else(|| self.slice(token.byte_start, token.byte_end))
    }

    /// The word of each token.
    pub fn words(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        (0..self.len()).map(|index| self.word(index))
    }

    /// The number of tokens.
    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    /// Whether there is no token.
    pub fn is_empty(&self) -> bool {
        self.tokens.is_empty()
    }
}
