//! A prior over trees that needs only plain text: phrases seldom cross punctuation, and a language
//! has a dominant branching direction. A *segment* is a run of tokens between punctuation marks.

use std::ops::Range;

use super::Corpus;

/// The bonus, as a fraction of all votes, of a span that reaches the end of its segment in the
/// branching direction.
const BRANCHING_BONUS: f32 = 0.5;
/// The penalty of a span that contains punctuation and only part of a segment.
const CROSSING_PENALTY: f32 = 10.0;

/// Whether a token, in its normal form, is punctuation that separates phrases. Hyphens and symbols
/// are not.
pub(super) fn is_separator(form: &str) -> bool {
    matches!(form, "--" | "..." | "``" | "''")
        || form.chars().nth(1).is_none()
            && ".,;:!?()[]{}\"¡¿«»、。，．；：！？（）「」『』،؛؟।".contains(form)
}

/// Whether the last words of segments have a lower entropy than the first words. Function words are
/// few, and occur at the edge of a phrase that is opposite to its branching direction.
pub(crate) fn branches_left(corpus: &Corpus) -> bool {
    let separators: Vec<_> = corpus.words().into_iter().map(is_separator).collect();
    let (mut firsts, mut lasts) = (vec![0.0; separators.len()], vec![0.0; separators.len()]);
    for sentence in corpus.iterate_sentences() {
        for segment in
            sentence.split(|&word| separators[word as usize]).filter(|segment| !segment.is_empty())
        {
            firsts[segment[0] as usize] += 1.0;
            lasts[segment[segment.len() - 1] as usize] += 1.0;
        }
    }
    // Both have the same total, so the greater sum has the lower entropy.
    let concentration =
        |counts: &[f64]| counts.iter().map(|count| count * count.max(1.0).ln()).sum::<f64>();
    concentration(&lasts) > concentration(&firsts)
}

/// The prior's votes for `span`, as a fraction of all votes. `separators` tells which tokens are
/// punctuation.
pub(super) fn compute_votes(separators: &[bool], span: Range<usize>, branches_left: bool) -> f32 {
    let starts_segment = span.start == 0 || separators[span.start - 1] || separators[span.start];
    let ends_segment =
        span.end == separators.len() || separators[span.end] || separators[span.end - 1];
    let crosses = !(starts_segment && ends_segment) && separators[span].contains(&true);
    BRANCHING_BONUS * f32::from(if branches_left { starts_segment } else { ends_segment })
        - CROSSING_PENALTY * f32::from(crosses)
}
