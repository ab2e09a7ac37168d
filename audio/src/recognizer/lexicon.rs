//! Pronunciation lexicons in the format of CMUdict, Kaldi or the Montreal Forced Aligner.

use rustc_hash::FxHashMap;

use crate::Result;
use crate::error::ensure;

/// The maximum number of distinct phones. The cost of matching grows with its fourth power.
pub(super) const MAX_PHONES: usize = 100;
/// The maximum number of phones in a pronunciation.
pub(super) const MAX_PRONUNCIATION_LENGTH: usize = 100;
/// The number of pronunciations that are kept for each word.
pub(super) const MAX_VARIANTS: usize = 8;
const MAX_WORDS: usize = 5_000_000;

/// The pronunciations of words.
#[derive(Clone, Debug, Default)]
pub struct Lexicon {
    pub(super) phones: Vec<String>,
    /// The pronunciations of each normalized word, as indices into `phones`.
    pub(super) pronunciations: FxHashMap<String, Vec<Vec<u8>>>,
}

/// Returns the spelling by which a lexicon and a text are compared.
pub(super) fn normalize_word(word: &str) -> String {
    word.to_lowercase().replace('’', "'")
}

/// Removes the suffix of `word(2)`.
fn strip_variant_number(word: &str) -> &str {
    match word.strip_suffix(')').and_then(|rest| rest.rsplit_once('(')) {
        Some((stem, number)) if !stem.is_empty() && number.parse::<u32>().is_ok() => stem,
        _ => word,
    }
}

/// Removes the stress digit of an ARPAbet vowel, such as `AH0`.
fn strip_stress(phone: &str) -> &str {
    match phone.as_bytes() {
        [b'A' | b'E' | b'I' | b'O' | b'U', b'A'..=b'Z', b'0'..=b'2'] => &phone[..2],
        _ => phone,
    }
}

impl Lexicon {
    /// Adds a line that has a word, optional probabilities, and phones, separated by whitespace.
    /// Comments start with `;;;` or with the field `#`.
    pub fn add_line(&mut self, line: &str) -> Result<()> {
        let mut fields = line.split_whitespace().take_while(|&field| field != "#");
        let Some(word) = fields.next().filter(|word| !word.starts_with(";;;")) else {
            return Ok(());
        };
        let is_probability =
            |field: &&str| *field == "1" || field.contains('.') && field.parse::<f32>().is_ok();
        let names: Vec<_> = fields.skip_while(is_probability).map(strip_stress).collect();
        ensure(
            (1..=MAX_PRONUNCIATION_LENGTH).contains(&names.len()),
            format_args!(
                "the pronunciation of {word:?} must have between 1 and {MAX_PRONUNCIATION_LENGTH} phones, got {}",
                names.len()
            ),
        )?;
        let phones =
            names.iter().map(|name| self.intern_phone(name)).collect::<Result<Vec<_>>>()?;
        ensure(
            self.pronunciations.len() < MAX_WORDS,
            format_args!("the lexicon is above the limit of {MAX_WORDS} words"),
        )?;
        self.pronunciations.try_reserve(1)?;
        let variants =
            self.pronunciations.entry(normalize_word(strip_variant_number(word))).or_default();
        if variants.len() < MAX_VARIANTS && !variants.contains(&phones) {
            variants.push(phones);
        }
        Ok(())
    }

    /// The number of distinct words.
    pub fn word_count(&self) -> usize {
        self.pronunciations.len()
    }

    /// Returns the phones of the first pronunciation of `word`, in any case.
    pub fn get_phones(&self, word: &str) -> Option<Vec<&str>> {
        let phones = &self.pronunciations.get(&normalize_word(word))?[0];
        Some(phones.iter().map(|&phone| self.phones[usize::from(phone)].as_str()).collect())
    }

    fn intern_phone(&mut self, name: &str) -> Result<u8> {
        if let Some(index) = self.phones.iter().position(|phone| phone == name) {
            return Ok(index as u8);
        }
        ensure(
            self.phones.len() < MAX_PHONES,
            format_args!("the phone {name:?} is above the limit of {MAX_PHONES} distinct phones"),
        )?;
        self.phones.push(name.into());
        Ok(self.phones.len() as u8 - 1)
    }
}
