//! Selects the symbols or rules that fit the tags on the two sides of a position.

use crate::Result;
use crate::memory::Grow;
use crate::simd::set_bit_indices;

/// A set of preterminals. Several may share a bit, which only weakens the filters.
pub(super) type TagSet = u64;

/// The element of a [`TagSet`] that precedes the first word, where any symbol may be the root.
pub(super) const BOUNDARY: TagSet = 1 << 63;

const TAG_BITS: usize = TagSet::BITS as usize;
const WORD_BITS: usize = u64::BITS as usize;

/// The words of one cache line.
const CHUNK_WORDS: usize = 8;

/// The items of one [`ChunkBits`].
pub(super) const CHUNK_LEN: usize = CHUNK_WORDS * WORD_BITS;

pub(super) fn get_tag_bit(tag_index: usize) -> TagSet {
    1 << (tag_index % BOUNDARY.ilog2() as usize)
}

/// The tags of the word after a position, and of the word before it.
#[derive(Clone, Copy, Default)]
pub(super) struct Context {
    pub first_tags: TagSet,
    pub preceding_tags: TagSet,
}

/// A bit for each of a chunk's items.
pub(super) type ChunkBits = [u64; CHUNK_WORDS];

/// A list of items, with a bit set of them for each tag on each side.
#[derive(Default)]
pub(super) struct FilteredList<T> {
    items: Vec<T>,
    /// By chunk, side and tag.
    bits: Vec<ChunkBits>,
}

#[inline(always)]
fn unite_bits(bits_by_tag: &[ChunkBits; TAG_BITS], tags: TagSet) -> ChunkBits {
    let mut union = [0; CHUNK_WORDS];
    for tag in set_bit_indices(tags) {
        union.iter_mut().zip(&bits_by_tag[tag]).for_each(|(union, bits)| *union |= bits);
    }
    union
}

impl<T> FilteredList<T> {
    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// Appends an item that fits the tags of `context`.
    pub fn push(&mut self, item: T, context: Context) -> Result<()> {
        let (word, bit) = (self.len() / WORD_BITS, self.len() % WORD_BITS);
        if self.len().is_multiple_of(CHUNK_WORDS * WORD_BITS) {
            self.bits.try_grow(self.bits.len() + 2 * TAG_BITS, [0; _])?;
        }
        let sides = self.bits[word / CHUNK_WORDS * 2 * TAG_BITS..].chunks_mut(TAG_BITS);
        for (bits, tags) in sides.zip([context.first_tags, context.preceding_tags]) {
            set_bit_indices(tags).for_each(|tag| bits[tag][word % CHUNK_WORDS] |= 1 << bit);
        }
        self.items.try_push(item)
    }

    /// The items that share a tag with `context` on both sides. `buffer` has an element for each chunk.
    #[inline(always)]
    pub fn select<'a>(&'a self, context: Context, buffer: &'a mut [ChunkBits]) -> Selected<'a, T> {
        let chunks = self.bits.as_chunks().0.as_chunks().0;
        for ([first, preceding], selected) in chunks.iter().zip(&mut *buffer) {
            let first = unite_bits(first, context.first_tags);
            let preceding = unite_bits(preceding, context.preceding_tags);
            *selected = std::array::from_fn(|word| first[word] & preceding[word]);
        }
        let words = buffer[..chunks.len()].as_flattened().iter();
        Selected { items: &self.items, words, bits: 0, offset: WORD_BITS.wrapping_neg() }
    }
}

/// An iterator over the items whose bits are set.
pub(super) struct Selected<'a, T> {
    items: &'a [T],
    words: std::slice::Iter<'a, u64>,
    /// The remaining bits of the current word, and the index of its first item.
    bits: u64,
    offset: usize,
}

impl<'a, T> Iterator for Selected<'a, T> {
    type Item = &'a T;

    #[inline(always)]
    fn next(&mut self) -> Option<&'a T> {
        while self.bits == 0 {
            (self.bits, self.offset) = (*self.words.next()?, self.offset.wrapping_add(WORD_BITS));
        }
        let index = self.offset + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        Some(&self.items[index])
    }
}
