//! A trained function tag classifier, and its sections in a grammar file.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::features::KEY_BITS;
use crate::Result;
use crate::model_file::{Table, are_offsets, ensure, stored};
use crate::simd::set_bit_indices;
use crate::tree::FunctionTags;

/// A feature key's high bits select its bucket, and its entries store the other bits.
pub(super) const FINGERPRINT_BITS: u32 = 19;
pub(super) const BUCKET_COUNT: usize = 1 << (KEY_BITS - FINGERPRINT_BITS);
/// The tags that the five bits of an entry can number.
pub(super) const TAG_SLOTS: usize = 32;

/// The limits of a bucket's entries and of a label's candidates, which bound a phrase's cost.
pub(super) const MAX_BUCKET_LEN: usize = 256;
pub(super) const MAX_CANDIDATES: usize = 64;

/// A set of tags that phrases with some label can have.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Candidate {
    pub label_hash: u32,
    pub tags: u32,
    /// In the units of the weights.
    pub bias: f32,
}

impl Candidate {
    /// The bias plus the scores of its tags.
    pub(super) fn compute_score(&self, tag_scores: &[f32; TAG_SLOTS]) -> f32 {
        self.iterate_tags().fold(self.bias, |sum, tag| sum + tag_scores[tag])
    }

    /// The indices of its tags in [`FunctionTags::NAMES`].
    pub(super) fn iterate_tags(&self) -> impl Iterator<Item = usize> + use<> {
        let high_bits = set_bit_indices((self.tags >> 16) as u16).map(|bit| bit + 16);
        set_bit_indices(self.tags as u16).chain(high_bits)
    }
}

/// The range of a label in sorted `candidates`. It is empty if its phrases never have a tag.
pub(super) fn find_candidates(candidates: &[Candidate], label_hash: u32) -> Range<usize> {
    candidates.partition_point(|candidate| candidate.label_hash < label_hash)
        ..candidates.partition_point(|candidate| candidate.label_hash <= label_hash)
}

stored! {
    /// A tag's score is the sum of its weights for a phrase's features. The phrase gets the
    /// candidate of its label that has the highest score.
    struct Classifier {
        /// Sorted by label.
        candidates: Table<'a, Candidate>,
        bucket_offsets: Table<'a, u32>,
        /// From the highest bit: a key's fingerprint, a tag in 5 bits, and a signed 8-bit weight.
        entries: Table<'a, u32>,
    }
}

/// The entry for one weight of the feature `key`.
#[cfg(feature = "train")]
pub(super) fn encode_entry(key: u32, tag: u8, weight: i8) -> u32 {
    key << (32 - FINGERPRINT_BITS) | u32::from(tag) << 8 | u32::from(weight.cast_unsigned())
}

impl Classifier<'_> {
    pub fn validate(&self) -> Result<()> {
        let offsets = &self.bucket_offsets;
        ensure(
            offsets.len() == BUCKET_COUNT + 1
                && are_offsets(offsets, self.entries.len())
                && offsets
                    .array_windows()
                    .all(|[start, end]| (end - start) as usize <= MAX_BUCKET_LEN),
            "the function tag classifier's buckets are out of range",
        )?;
        let mut groups = self.candidates.chunk_by(|a, b| a.label_hash == b.label_hash);
        ensure(
            self.candidates.is_sorted_by_key(|candidate| candidate.label_hash)
                && groups.all(|group| group.len() <= MAX_CANDIDATES),
            format_args!(
                "the function tag classifier's candidates must be sorted, with at most {MAX_CANDIDATES} for a label"
            ),
        )
    }

    pub(super) fn select_tags(
        &self,
        candidates: &[Candidate],
        feature_keys: &[u32],
    ) -> FunctionTags {
        let (offsets, entries) = (&*self.bucket_offsets, &*self.entries);
        let mut tag_scores = [0.0; TAG_SLOTS];
        for &key in feature_keys {
            let bucket = (key >> FINGERPRINT_BITS) as usize;
            let fingerprint = key & ((1 << FINGERPRINT_BITS) - 1);
            for &entry in &entries[offsets[bucket] as usize..offsets[bucket + 1] as usize] {
                if entry >> (32 - FINGERPRINT_BITS) == fingerprint {
                    tag_scores[(entry >> 8) as usize % TAG_SLOTS] += f32::from(entry as i8);
                }
            }
        }
        let scored = candidates.iter().map(|c| (c.compute_score(&tag_scores), c.tags));
        FunctionTags::from_bits(scored.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |best| best.1))
    }
}
