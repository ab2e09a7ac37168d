//! Suffixes, from which rare and unknown words get their vectors.

use std::collections::BTreeMap;

use crate::Result;
use crate::memory::Grow;
use crate::nn::matrix::add_assign;

/// The maximum number of characters in a suffix.
const MAX_SUFFIX_CHARS: usize = 3;
/// The minimum number of words that share a suffix that is not empty.
const MIN_WORD_COUNT: usize = 8;

/// Calls `find` with the UTF-8 suffixes of `word`, from the longest to the empty one, until it
/// returns a value. ASCII digits are replaced by `0`.
pub(super) fn find_by_suffix<T>(word: &[u8], find: impl FnMut(&[u8]) -> Option<T>) -> Option<T> {
    let mut buffer = [0; MAX_SUFFIX_CHARS * char::MAX_LEN_UTF8];
    let tail = &word[word.len().saturating_sub(buffer.len())..];
    for (target, &byte) in buffer.iter_mut().zip(tail) {
        *target = if byte.is_ascii_digit() { b'0' } else { byte };
    }
    let is_char_boundary = |&index: &usize| tail.get(index).is_none_or(|byte| byte & 0xc0 != 0x80);
    let starts = (0..=tail.len()).filter(is_char_boundary);
    let excess = starts.clone().count().saturating_sub(MAX_SUFFIX_CHARS + 1);
    starts.skip(excess).map(|start| &buffer[start..tail.len()]).find_map(find)
}

/// Scales `vector` to unit L2 norm, unless it is 0.
pub(super) fn normalize(vector: &mut [f32]) {
    let norm = vector.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt().max(1e-20);
    vector.iter_mut().for_each(|value| *value = (f64::from(*value) / norm) as f32);
}

/// The mean vector of the words with each frequent suffix. The empty suffix is always present.
pub(super) struct SuffixVectors(pub BTreeMap<Vec<u8>, Vec<f32>>);

impl SuffixVectors {
    /// `words` has words with their vectors of dimension `size`.
    pub fn new<'a>(
        words: impl Iterator<Item = (&'a str, &'a [f32])> + Clone,
        size: usize,
    ) -> Result<Self> {
        let mut counts = BTreeMap::from([(Vec::new(), 0usize)]);
        for (word, _) in words.clone() {
            find_by_suffix(word.as_bytes(), |suffix| {
                *counts.entry(suffix.to_vec()).or_default() += 1;
                None::<()>
            });
        }
        counts.retain(|suffix, count| suffix.is_empty() || *count >= MIN_WORD_COUNT);
        let mut means = BTreeMap::<_, Vec<f32>>::new();
        for suffix in counts.keys() {
            means.entry(suffix.clone()).or_default().try_fill(size, 0.0)?;
        }
        for (word, vector) in words {
            find_by_suffix(word.as_bytes(), |suffix| {
                means.get_mut(suffix).into_iter().for_each(|sum| add_assign(sum, vector));
                None::<()>
            });
        }
        for (mean, &count) in means.values_mut().zip(counts.values()) {
            mean.iter_mut().for_each(|value| *value /= count.max(1) as f32);
        }
        Ok(Self(means))
    }

    /// The vector of the longest known suffix of `word`.
    pub fn get_vector(&self, word: &str) -> &[f32] {
        find_by_suffix(word.as_bytes(), |suffix| self.0.get(suffix))
            .expect("the empty suffix is present")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suffixes_end_on_character_boundaries_and_generalize_digits() {
        for (word, expected) in [
            ("hunted", &["ted", "ed", "d", ""][..]),
            ("1984s", &["00s", "0s", "s", ""]),
            ("é", &["é", ""]),
            ("a𠮷野家です", &["家です", "です", "す", ""]),
            ("", &[""]),
        ] {
            let mut suffixes = Vec::new();
            find_by_suffix(word.as_bytes(), |suffix| {
                suffixes.push(String::from_utf8(suffix.to_vec()).unwrap());
                None::<()>
            });
            assert_eq!(suffixes, expected);
        }
    }
}
