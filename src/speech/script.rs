//! Line breaking between characters: the Unicode algorithm (UAX #14), and scripts that are written
//! without spaces, such as Chinese, Japanese and Thai.

use unicode_linebreak::{BreakClass, break_property, linebreaks};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// The bytes on each side of a break that the line breaking algorithm sees.
const CONTEXT_BYTES: usize = 12;

/// The Thai and Lao vowels that are written before their syllable's consonant.
const LEADING_VOWELS: &str = "เแโใไເແໂໃໄ";
/// The Thai and Lao vowels and marks that end a syllable.
const FINAL_VOWELS: &str = "ะำๆฯະຳໆ";

/// The columns of `text`: 2 for a full-width character, and at least one for each character.
pub(super) fn count_columns(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.width().max(text.chars().count()) }
}

/// Whether `c` is Thai, Lao, Burmese, Khmer, Han, kana, or CJK punctuation. Hangul uses spaces.
pub(super) fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{e00}'..='\u{eff}'
        | '\u{1000}'..='\u{109f}'
        | '\u{1780}'..='\u{17ff}'
        | '\u{2e80}'..='\u{312f}'
        | '\u{31f0}'..='\u{31ff}'
        | '\u{3400}'..='\u{9fff}'
        | '\u{f900}'..='\u{faff}'
        | '\u{ff01}'..='\u{ff9f}'
        | '\u{20000}'..='\u{3ffff}')
}

/// Whether `left`, apart from trailing punctuation, and `right` meet in an unspaced script.
pub(super) fn is_unspaced_boundary(left: &str, right: &str) -> bool {
    right.starts_with(is_unspaced)
        && left
            .trim_end_matches(|c: char| {
                !is_unspaced(c) && !c.is_alphanumeric() && !c.is_whitespace()
            })
            .ends_with(is_unspaced)
}

/// Whether UAX #14 allows a break before `right` in the concatenation of the three arguments.
fn has_break_opportunity(left: &str, separator: &str, right: &str) -> bool {
    let left = &left[left.ceil_char_boundary(left.len().saturating_sub(CONTEXT_BYTES))..];
    let right = &right[..right.floor_char_boundary(CONTEXT_BYTES)];
    let (mut buffer, mut length) = ([0; 2 * CONTEXT_BYTES + 1], 0);
    for part in [left, separator, right] {
        buffer[length..][..part.len()].copy_from_slice(part.as_bytes());
        length += part.len();
    }
    let context = str::from_utf8(&buffer[..length]).expect("the parts are whole characters");
    linebreaks(context).any(|(offset, _)| offset == length - right.len())
}

/// Whether a line may end between `left` and `right`, although there is no space.
pub(super) fn allows_break(left: &str, right: &str) -> bool {
    let Some(next) = right.chars().next().filter(|_| is_unspaced_boundary(left, right)) else {
        return false;
    };
    if break_property(next.into()) != BreakClass::ComplexContext {
        return has_break_opportunity(left, "", right);
    }
    // UAX #14 leaves Thai, Lao, Khmer and Burmese to a dictionary. This keeps a consonant with its
    // vowels and marks, and with the consonants that are stacked under it.
    let is_dependent = next.width() == Some(0)
        || matches!(next, 'า' | 'ๅ' | 'າ' | '\u{102b}'..='\u{103e}' | '\u{17b6}'..='\u{17d3}')
        || FINAL_VOWELS.contains(next);
    let needs_next = |c: char| {
        LEADING_VOWELS.contains(c)
            || matches!(c, '\u{e31}' | '\u{1039}' | '\u{17d2}' | '“' | '‘')
            || break_property(c.into()) == BreakClass::OpenPunctuation
    };
    !is_dependent && !left.ends_with(needs_next)
}

/// Whether a line may end at the space between two words. It may not separate punctuation that
/// stands alone, as in French, from the word that it belongs to.
pub(super) fn allows_break_at_space(left: &str, right: &str) -> bool {
    let [is_left_mark, is_right_mark] =
        [left, right].map(|word| !word.contains(char::is_alphanumeric));
    // A dash at the start of a line would indicate another speaker.
    !(is_left_mark && left.ends_with(['«', '‹'])
        || is_right_mark && right.starts_with(['»', '›', '-', '–', '—'])
        || (is_left_mark || is_right_mark) && !has_break_opportunity(left, " ", right))
}

/// Returns the cost of a break that [`allows_break`] accepts. It grows with the probability that
/// the break is within a word, which the adjacent characters indicate.
pub(super) fn compute_break_cost(left: &str, right: &str) -> f32 {
    let (Some(previous), Some(next)) = (left.chars().next_back(), right.chars().next()) else {
        return 0.0;
    };
    let is_hiragana = |c: char| matches!(c, '\u{3041}'..='\u{309f}');
    let is_katakana = |c: char| matches!(c, '\u{30a1}'..='\u{30ff}' | '\u{ff66}'..='\u{ff9f}');
    if break_property(next.into()) == BreakClass::ComplexContext {
        let is_syllable_boundary = LEADING_VOWELS.contains(next) || FINAL_VOWELS.contains(previous);
        return if is_syllable_boundary { 2.0 } else { 8.0 };
    }
    let follows_particle = "はがをにでともへの的了".contains(previous);
    match (previous, next) {
        _ if !previous.is_alphanumeric() || !next.is_alphanumeric() => 0.0,
        // Hiragana writes the inflections and particles that end a phrase.
        ('を', _) => 0.0,
        _ if is_hiragana(next) => {
            if follows_particle {
                5.0
            } else {
                10.0
            }
        }
        _ if follows_particle => 0.0,
        ('お' | 'ご', _) => 10.0,
        _ if is_hiragana(previous) => 2.0,
        _ if is_katakana(previous) && is_katakana(next) => 10.0,
        _ => 6.0,
    }
}
