//! The unpaired text, as words of a lexicon.

use rustc_hash::FxHashMap;

use super::language_model::{BOUNDARY, UNKNOWN};
use super::lexicon::{Lexicon, normalize_word};
use super::parameters::Pronunciation;
use crate::Result;
use crate::error::ensure;

/// The minimum and the maximum number of words in a text.
const MIN_TOKENS: usize = 100;
const MAX_TOKENS: usize = 20_000_000;
/// The number of phones, from the start of the text, that phone statistics are estimated on.
const MAX_PHONE_TOKENS: usize = 2_000_000;

/// Sentences that need not be those of the recordings.
#[derive(Clone, Debug)]
pub struct Text {
    lexicon: Lexicon,
    /// The distinct words. The token of `words[index]` is `index + 1`.
    pub(super) words: Vec<String>,
    word_tokens: FxHashMap<String, u32>,
    /// The sentences, between `BOUNDARY` tokens.
    pub(super) tokens: Vec<u32>,
    known_count: usize,
    unknown_count: usize,
}

/// The part of the lexicon that a text uses, and the text as phones.
pub(super) struct Phonemization {
    /// The token of `phones[index]` is `index + 1`.
    pub phones: Vec<String>,
    pub pronunciations: Vec<Pronunciation>,
    /// The first pronunciations of the text's words, with its `BOUNDARY` and `UNKNOWN` tokens.
    pub tokens: Vec<u32>,
}

impl Text {
    /// Creates an empty text.
    pub fn new(lexicon: Lexicon) -> Self {
        let (words, word_tokens) = Default::default();
        Self {
            lexicon,
            words,
            word_tokens,
            tokens: vec![BOUNDARY],
            known_count: 0,
            unknown_count: 0,
        }
    }

    /// Appends a sentence. Words are separated by whitespace or dashes, and their case and
    /// surrounding punctuation are ignored. No n-gram spans a word that the lexicon lacks.
    pub fn add_sentence(&mut self, sentence: &str) -> Result<()> {
        let sentence = normalize_word(sentence);
        let is_separator = |c: char| c.is_whitespace() || "-‐‑–—/".contains(c);
        for field in
            sentence.split(is_separator).filter(|field| field.contains(char::is_alphanumeric))
        {
            ensure(
                self.known_count + self.unknown_count < MAX_TOKENS,
                format_args!("the text is above the limit of {MAX_TOKENS} words"),
            )?;
            let token = self.intern_word(field);
            *if token == UNKNOWN { &mut self.unknown_count } else { &mut self.known_count } += 1;
            self.tokens.try_reserve(2)?;
            self.tokens.push(token);
        }
        if self.tokens.last() != Some(&BOUNDARY) {
            self.tokens.push(BOUNDARY);
        }
        Ok(())
    }

    /// The number of words that the lexicon has.
    pub fn known_word_count(&self) -> usize {
        self.known_count
    }

    /// The number of words that the lexicon lacks.
    pub fn unknown_word_count(&self) -> usize {
        self.unknown_count
    }

    /// Fails if the text is too short to train on.
    pub fn validate(&self) -> Result<()> {
        ensure(
            self.known_count >= MIN_TOKENS,
            format_args!(
                "the text must have at least {MIN_TOKENS} words of the lexicon, got {}",
                self.known_count
            ),
        )
    }

    fn intern_word(&mut self, field: &str) -> u32 {
        // The second spelling keeps a final combining mark, which is not alphanumeric.
        let spellings = [
            field.trim_matches(|c: char| {
                !c.is_alphanumeric() && !('\u{300}'..='\u{1dff}').contains(&c)
            }),
            field.trim_matches(|c: char| !c.is_alphanumeric()),
            field,
        ];
        let Some(word) =
            spellings.into_iter().find(|&word| self.lexicon.pronunciations.contains_key(word))
        else {
            return UNKNOWN;
        };
        if let Some(&token) = self.word_tokens.get(word) {
            return token;
        }
        self.words.push(word.into());
        self.word_tokens.insert(word.into(), self.words.len() as u32);
        self.words.len() as u32
    }

    pub(super) fn phonemize(&self) -> Phonemization {
        let (mut phones, mut phone_tokens) = (Vec::new(), vec![0; self.lexicon.phones.len()]);
        let (mut pronunciations, mut first_variants) = (Vec::new(), Vec::new());
        for (word, spelling) in (1..).zip(&self.words) {
            first_variants.push(pronunciations.len());
            for variant in &self.lexicon.pronunciations[spelling] {
                let get_token = |&phone: &u8| {
                    let token = &mut phone_tokens[usize::from(phone)];
                    if *token == 0 {
                        phones.push(self.lexicon.phones[usize::from(phone)].clone());
                        *token = phones.len() as u8;
                    }
                    *token
                };
                pronunciations
                    .push(Pronunciation { word, phones: variant.iter().map(get_token).collect() });
            }
        }
        let mut tokens = Vec::new();
        for &token in &self.tokens {
            match token {
                _ if tokens.len() >= MAX_PHONE_TOKENS => break,
                BOUNDARY | UNKNOWN => tokens.push(token),
                _ => {
                    let variant = &pronunciations[first_variants[token as usize - 1]];
                    tokens.extend(variant.phones.iter().copied().map(u32::from));
                }
            }
        }
        Phonemization { phones, pronunciations, tokens }
    }
}
