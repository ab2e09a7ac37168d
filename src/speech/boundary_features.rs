//! The features of the sentence boundary classifier: hashed word n-grams and suffixes around a
//! fencepost. Its trainer includes this file, and a change here requires new weights.

/// The number of weights. Each is one signed byte.
pub const WEIGHT_COUNT: usize = 1 << 18;
/// The log odds of one unit of a weight.
pub const WEIGHT_SCALE: f32 = 1.0 / 32.0;

const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
const SUFFIX_LENGTH: usize = 2;
/// The words on each side of a fencepost that its features cover.
const RADIUS: usize = 4;

/// The hashes of a word and of its suffix.
#[derive(Clone, Copy, Default)]
pub struct WordKey {
    word: u64,
    suffix: u64,
}

fn combine_hashes(hash: u64, value: u64) -> u64 {
    (hash.rotate_left(26) ^ value).wrapping_mul(MULTIPLIER)
}

impl WordKey {
    /// Ignores case and punctuation, and the difference between digits.
    pub fn new(text: &str) -> Self {
        let normalize = |c: char| if c.is_numeric() { '0' } else { c.to_ascii_lowercase() };
        let characters = text.chars().filter(|c| c.is_alphanumeric()).map(normalize).map(u64::from);
        Self {
            word: characters.clone().fold(1, combine_hashes),
            suffix: characters.rev().take(SUFFIX_LENGTH).fold(1, combine_hashes),
        }
    }
}

/// Returns the indices of the weights of the fencepost before `words[fencepost]`. Index 0 is the bias.
pub fn compute_features(
    words: &[WordKey],
    fencepost: usize,
) -> impl Iterator<Item = usize> + Clone + use<> {
    let [left4, left3, left2, left1, right1, right2, right3, right4] =
        std::array::from_fn(|offset| {
            let word = (fencepost + offset).checked_sub(RADIUS).and_then(|index| words.get(index));
            word.copied().unwrap_or_default()
        });
    let templates = [
        [left4.word, 0, 0],
        [left3.word, 0, 0],
        [left2.word, 0, 0],
        [left1.word, 0, 0],
        [right1.word, 0, 0],
        [right2.word, 0, 0],
        [right3.word, 0, 0],
        [right4.word, 0, 0],
        [left2.word, left1.word, 0],
        [left1.word, right1.word, 0],
        [right1.word, right2.word, 0],
        [right2.word, right3.word, 0],
        [right1.word, right3.word, 0],
        [right1.word, right4.word, 0],
        [left2.word, right1.word, 0],
        [left2.word, left1.suffix, 0],
        [left1.suffix, right1.word, 0],
        [right1.word, right2.suffix, 0],
        [right1.word, right3.suffix, 0],
        [right1.suffix, right2.word, 0],
        [left1.suffix, right1.suffix, right2.suffix],
    ];
    let indices = (1..).zip(templates).map(|(template, values): (u64, _)| {
        let hash = values.into_iter().fold(template.wrapping_mul(MULTIPLIER), combine_hashes);
        (hash >> (u64::BITS - WEIGHT_COUNT.ilog2())) as usize
    });
    std::iter::once(0).chain(indices)
}
