//! Interpolated Kneser-Ney n-gram models in backoff form.

use rustc_hash::FxHashMap;

use crate::Result;

/// The token of a sentence boundary, which is also the phone of silence.
pub(super) const BOUNDARY: u32 = 0;
/// A token that no n-gram contains.
pub(super) const UNKNOWN: u32 = u32::MAX;
const DISCOUNT: f32 = 0.75;
/// The number of n-grams of two or more tokens above which the rarest are pruned.
const MAX_NGRAMS: usize = 1_000_000;

/// An entry of a language model. The entry at index `i` has the ID `i + 1`, the empty n-gram has the
/// ID 0, and an n-gram follows its prefix and its suffix.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ngram {
    /// The ID of the n-gram without its last token.
    pub prefix: u32,
    /// The ID of the n-gram without its first token.
    pub suffix: u32,
    /// The last token.
    pub token: u32,
    /// The natural logarithm of the probability of `token` after `prefix`.
    pub log_probability: f32,
    /// The natural logarithm of the weight of backing off from this context to `suffix`.
    pub log_backoff: f32,
}

#[derive(Clone, Copy, Default)]
struct NgramCounts {
    prefix: u32,
    suffix: u32,
    token: u32,
    count: u32,
    /// The number of distinct tokens that precede the n-gram, plus its occurrences without one.
    /// For the highest order this equals `count`.
    adjusted_count: u32,
}

/// Counts the n-grams of up to `order` tokens, indexed by ID. None spans a boundary.
fn count_ngrams(tokens: &[u32], order: usize) -> Result<Vec<NgramCounts>> {
    let (mut ngrams, mut ids) =
        (vec![NgramCounts::default()], FxHashMap::<(u32, u32), u32>::default());
    // The IDs of the n-grams that end before the token, by increasing length.
    let (mut contexts, mut next_contexts) = (vec![0], Vec::new());
    for &token in tokens {
        if token == UNKNOWN {
            contexts.truncate(1);
            continue;
        }
        ids.try_reserve(order)?;
        ngrams.try_reserve(order)?;
        let mut suffix = 0;
        next_contexts.clear();
        next_contexts.push(0);
        for &prefix in &contexts {
            suffix = *ids.entry((prefix, token)).or_insert_with(|| {
                ngrams[suffix as usize].adjusted_count += 1;
                ngrams.push(NgramCounts { prefix, suffix, token, count: 0, adjusted_count: 0 });
                ngrams.len() as u32 - 1
            });
            ngrams[suffix as usize].count += 1;
            next_contexts.push(suffix);
        }
        ngrams[suffix as usize].adjusted_count += 1;
        next_contexts.truncate(if token == BOUNDARY { order.min(2) } else { order });
        std::mem::swap(&mut contexts, &mut next_contexts);
    }
    Ok(ngrams)
}

/// Estimates a model of `order` from `tokens`.
pub(super) fn estimate_model(tokens: &[u32], order: usize) -> Result<Vec<Ngram>> {
    estimate_pruned_model(tokens, order, MAX_NGRAMS)
}

fn estimate_pruned_model(tokens: &[u32], order: usize, max_ngrams: usize) -> Result<Vec<Ngram>> {
    let ngrams = count_ngrams(tokens, order)?;
    let count_kept = |min_count| {
        ngrams.iter().filter(|ngram| ngram.prefix != 0 && ngram.count >= min_count).count()
    };
    let min_count =
        (1..u32::MAX).find(|&min_count| count_kept(min_count) <= max_ngrams).unwrap_or(u32::MAX);
    // A prefix or a suffix is at least as frequent as its n-gram, so it is kept with it.
    let is_kept = |ngram: &NgramCounts| ngram.prefix == 0 || ngram.count >= min_count;

    // For each context, the total count of its successors, and the part that remains after discounting.
    let mut totals = vec![(0.0_f64, 0.0_f64); ngrams.len()];
    for ngram in &ngrams[1..] {
        let (total, discounted) = &mut totals[ngram.prefix as usize];
        *total += f64::from(ngram.adjusted_count);
        if is_kept(ngram) {
            *discounted += f64::from(ngram.adjusted_count as f32 - DISCOUNT);
        }
    }
    let get_backoff = |id: usize| (1.0 - totals[id].1 / totals[id].0.max(1.0)) as f32;

    let (mut model, mut new_ids) = (Vec::<Ngram>::new(), vec![0; ngrams.len()]);
    for (id, ngram) in ngrams.iter().enumerate().skip(1).filter(|(_, ngram)| is_kept(ngram)) {
        let (count, total) = (ngram.adjusted_count as f32, totals[ngram.prefix as usize].0 as f32);
        let suffix = new_ids[ngram.suffix as usize];
        let probability = if ngram.prefix == 0 {
            count / total
        } else {
            let lower_order = model[suffix as usize - 1].log_probability.exp();
            (count - DISCOUNT) / total + get_backoff(ngram.prefix as usize) * lower_order
        };
        model.push(Ngram {
            prefix: new_ids[ngram.prefix as usize],
            suffix,
            token: ngram.token,
            log_probability: probability.ln().min(0.0),
            log_backoff: get_backoff(id).ln(),
        });
        new_ids[id] = model.len() as u32;
    }
    Ok(model)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn get_probability(model: &[Ngram], context: u32, token: u32) -> f32 {
        match model.iter().find(|ngram| (ngram.prefix, ngram.token) == (context, token)) {
            Some(ngram) => ngram.log_probability.exp(),
            None => {
                let Ngram { suffix, log_backoff, .. } = model[context as usize - 1];
                log_backoff.exp() * get_probability(model, suffix, token)
            }
        }
    }

    #[test]
    fn each_context_is_normalized_with_and_without_pruning() {
        let mut random = fastrand::Rng::with_seed(1);
        let tokens: Vec<_> = (0..200)
            .map(|index| if index % 37 == 36 { UNKNOWN } else { random.u32(0..6) })
            .collect();
        for max_ngrams in [MAX_NGRAMS, 20] {
            let model = estimate_pruned_model(&tokens, 3, max_ngrams).unwrap();
            assert!((7..=6 + max_ngrams).contains(&model.len()));
            for context in 0..=model.len() as u32 {
                let total: f32 = (0..6).map(|token| get_probability(&model, context, token)).sum();
                assert!((total - 1.0).abs() < 1e-5, "context {context} sums to {total}");
            }
        }
    }
}
