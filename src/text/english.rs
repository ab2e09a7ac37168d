//! The English word lists of the tokenizer and the sentence segmenter.

use super::chars::{is_apostrophe, word_at};

/// The length of the longest word in any list.
const MAX_WORD_BYTES: usize = 12;

/// Applies `predicate` to `word` with its ASCII letters in lower case. It is false for a word that
/// is too long for any list.
#[inline]
pub(super) fn matches_lowercase(word: &str, predicate: impl FnOnce(&[u8]) -> bool) -> bool {
    let mut buffer = [0; MAX_WORD_BYTES];
    let Some(lowercase) = buffer.get_mut(..word.len()) else { return false };
    for (target, byte) in lowercase.iter_mut().zip(word.bytes()) {
        *target = byte.to_ascii_lowercase();
    }
    predicate(lowercase)
}

/// Whether a word is one of the given ones, ignoring ASCII case.
macro_rules! is_listed {
    ($word:expr, $($entry:literal)+) => {
        $crate::text::english::matches_lowercase($word, |lowercase| matches!(lowercase, $($entry)|+))
    };
}

pub(super) use is_listed;

/// Whether an abbreviation can end a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Abbreviation {
    /// It precedes another word, as `Dr.` and `e.g.` do.
    Prefix,
    /// It may be the last word, as `Inc.` and `U.S.` may.
    MayBeFinal,
}

/// The kind of abbreviation that `word` is, if any, before a period, white space and `following`.
pub(super) fn classify_abbreviation(word: &str, following: &str) -> Option<Abbreviation> {
    const MAX_LISTED_BYTES: usize = "approx".len();
    if word.len() > MAX_LISTED_BYTES {
        return is_initials(word).then_some(Abbreviation::MayBeFinal);
    }
    let is_prefix = is_title(word)
        || is_listed!(word, b"e.g" b"i.e" b"eg" b"cf" b"vs" b"viz" b"approx" b"qtd" b"p.s")
        || word == "v"
        || is_numbered_reference(word, following);
    if is_prefix {
        return Some(Abbreviation::Prefix);
    }
    let may_be_final = is_listed!(word, b"etc" b"al" b"inc" b"corp" b"ltd" b"jr" b"sr" b"esq" b"bros" b"dept" b"univ"
        b"govt" b"ibid" b"pp" b"ff" b"seq" b"ave" b"blvd" b"ft" b"vol" b"eds" b"assn" b"misc" b"incl" b"esp" b"resp")
        || is_capitalized(word) && is_abbreviated_name(word)
        || is_initials(word);
    may_be_final.then_some(Abbreviation::MayBeFinal)
}

fn is_capitalized(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_uppercase())
}

/// Whether `word` is an abbreviated title that precedes a name.
pub(super) fn is_title(word: &str) -> bool {
    is_listed!(word, b"mr" b"mrs" b"dr" b"drs" b"prof" b"messrs" b"mme" b"mlle" b"sgt" b"capt" b"lt" b"cmdr" b"adm")
        || is_capitalized(word) && is_ambiguous_title(word)
        || word == "Ms"
}

/// Titles that are recognized only with a capital.
fn is_ambiguous_title(word: &str) -> bool {
    is_listed!(word, b"sen" b"rep" b"gov" b"gen" b"col" b"maj" b"rev" b"hon" b"pres" b"mt" b"fr")
}

/// Other abbreviations that are recognized only with a capital.
pub(super) fn is_abbreviated_name(word: &str) -> bool {
    is_listed!(word, b"st" b"co" b"rd" b"ph" b"fig" b"figs" b"tel" b"jan" b"feb" b"mar" b"apr" b"jun" b"jul" b"aug"
        b"sep" b"sept" b"oct" b"nov" b"dec" b"mon" b"tue" b"tues" b"wed" b"thu" b"thurs" b"fri" b"calif" b"fla"
        b"conn" b"mich" b"minn" b"colo" b"ariz" b"tenn")
}

/// Whether `word` and `following` refer to a numbered part: `Sec. 5`, `Art. III`, `Fig. S1`.
fn is_numbered_reference(word: &str, following: &str) -> bool {
    let is_part = || {
        is_listed!(word, b"fig" b"figs" b"vol" b"vols" b"ch" b"chs" b"chap" b"sec" b"secs" b"subsec" b"art" b"eq"
        b"eqs" b"eqn" b"ref" b"refs" b"ex" b"pt" b"para" b"paras" b"suppl" b"pp")
            || is_capitalized(word)
                && is_listed!(word, b"sect" b"arts" b"app" b"tab" b"sch" b"cl" b"bk" b"tit" b"reg" b"thm")
    };
    if following.starts_with(|c: char| c.is_ascii_digit()) {
        return is_part()
            || is_listed!(word, b"no" b"nos" b"nr" b"p" b"pg" b"ext" b"c" b"ca" b"op" b"ver" b"tel" b"est");
    }
    let is_number = match word_at(following, 0).as_bytes() {
        [b'A'] if word == "Art" => following.len() == 1,
        // At the end of the text, the letter may be the start of a longer number.
        [b'A'..=b'Z'] => is_capitalized(word) || following.len() == 1,
        [b'A'..=b'Z', b'0'..=b'9', ..] => true,
        [] => false,
        numeral => {
            [b"IVXL", b"ivxl"].iter().any(|digits| numeral.iter().all(|c| digits.contains(c)))
                && (numeral != b"i" || following.len() == 1)
        }
    };
    is_number && is_part()
}

/// Whether a short word that [`classify_abbreviation`] rejects could still be an abbreviation in
/// text without capitals: a single letter, a word without a vowel, or one that is listed.
pub(super) fn may_be_abbreviation(word: &str) -> bool {
    let has_vowel = word.contains(|c: char| !c.is_ascii_alphabetic() || "aeiouyAEIOUY".contains(c));
    word.len() == 1 && word.as_bytes()[0].is_ascii_alphabetic()
        || !has_vowel
        || word.contains('.')
        || !word.is_ascii()
        || is_ambiguous_title(word)
        || is_abbreviated_name(word)
        || is_listed!(word, b"oz" b"min" b"max" b"sec" b"avg" b"yr" b"yrs" b"mo" b"mi" b"gal" b"ca" b"ie" b"ed" b"var")
}

/// One capital, or letters with periods between them: `J`, `U.S`, `a.m`, `Ph.D`.
fn is_initials(word: &str) -> bool {
    if word.len() > MAX_WORD_BYTES {
        return false;
    }
    let mut letters = word.chars();
    if let (Some(only), None) = (letters.next(), letters.next()) {
        return only.is_uppercase();
    }
    let is_initial = |part: &str| match part.as_bytes() {
        [only] => only.is_ascii_alphabetic(),
        [first, second] => first.is_ascii_uppercase() && second.is_ascii_lowercase(),
        _ => false,
    };
    word.contains('.') && word.split('.').all(is_initial)
}

/// Whether a capitalized word is far likelier to start a sentence than to continue a name.
pub(super) fn is_sentence_starter(word: &str) -> bool {
    is_listed!(word, b"the" b"a" b"an" b"this" b"that" b"these" b"those" b"there" b"here" b"it" b"its" b"i" b"he" b"she"
        b"we" b"they" b"you" b"his" b"her" b"our" b"their" b"my" b"your" b"but" b"and" b"or" b"yet" b"however" b"thus"
        b"then" b"if" b"when" b"while" b"although" b"though" b"because" b"since" b"after" b"before" b"as" b"at" b"in"
        b"on" b"for" b"by" b"with" b"from" b"to" b"what" b"why" b"how" b"who" b"where" b"which" b"some" b"many"
        b"most" b"all" b"each" b"both" b"such" b"not" b"now" b"also" b"is" b"are" b"was" b"were" b"did" b"does"
        b"please" b"so" b"therefore" b"moreover" b"furthermore" b"finally" b"meanwhile" b"instead" b"despite")
}

/// Whether `word` is a pronoun that usually starts a clause.
pub(super) fn is_subject_pronoun(word: &str) -> bool {
    is_listed!(word, b"i" b"it" b"we" b"he" b"she" b"they" b"you" b"there")
}

/// Whether `word` is an article, a conjunction, a preposition or a copula.
pub(super) fn is_function_word(word: &str) -> bool {
    is_listed!(word, b"the" b"a" b"an" b"and" b"or" b"nor" b"of" b"to" b"in" b"on" b"at" b"by" b"for" b"from" b"with"
        b"than" b"as" b"about" b"over" b"under" b"until" b"only" b"is" b"are" b"was" b"were" b"be")
}

/// Whether a number commonly follows `word`.
pub(super) fn is_numbered_noun(word: &str) -> bool {
    is_listed!(word, b"figure" b"table" b"chapter" b"section" b"page" b"line" b"step" b"part" b"article" b"paragraph"
        b"volume" b"version" b"number" b"level" b"grade" b"age" b"aged" b"day" b"week" b"year" b"room" b"rule"
        b"equation" b"january" b"february" b"march" b"april" b"may" b"june" b"july" b"august" b"september" b"october"
        b"november" b"december")
}

/// Whether `word` is a finite verb that reports direct speech.
pub(super) fn is_reporting_verb(word: &str) -> bool {
    is_listed!(word, b"said" b"says" b"say" b"asked" b"asks" b"ask" b"shouted" b"shouts" b"cried" b"cries" b"replied"
        b"replies" b"answered" b"answers" b"exclaimed" b"exclaims" b"whispered" b"whispers" b"yelled" b"yells"
        b"screamed" b"screams" b"called" b"calls" b"demanded" b"demands" b"inquired" b"enquired" b"wondered" b"wonders"
        b"muttered" b"mutters" b"murmured" b"added" b"adds" b"continued" b"repeated" b"insisted" b"snapped" b"gasped"
        b"roared" b"begged" b"pleaded" b"protested" b"ordered" b"commanded" b"warned" b"urged" b"responded" b"retorted"
        b"thought" b"told" b"wrote" b"writes" b"tweeted" b"joked" b"remarked" b"declared" b"announced" b"suggested"
        b"interrupted" b"stammered" b"growled" b"hissed" b"barked" b"shrieked" b"bellowed" b"groaned" b"moaned"
        b"sobbed" b"wailed" b"blurted" b"queried" b"echoed" b"objected" b"persisted" b"prompted" b"teased")
}

/// Whether `word` can stand between a subject and its verb: an adverb or an auxiliary.
pub(super) fn is_verb_modifier(word: &str) -> bool {
    word.ends_with("ly")
        || is_listed!(word, b"had" b"would" b"then" b"once" b"just" b"often" b"always" b"almost")
}

/// Whether a word is a contraction written with a slash.
pub(super) fn is_slash_contraction(word: &str) -> bool {
    is_listed!(word, b"w/o" b"b/c" b"c/o" b"n/a" b"i/o" b"a/c" b"b/w")
}

/// Whether these letters, after an apostrophe, are a clitic.
pub(super) fn is_clitic(letters: &str) -> bool {
    is_listed!(letters, b"s" b"m" b"d" b"re" b"ve" b"ll" b"em")
}

/// Whether `word` is a clitic of `host`, which directly precedes it: `do` and `n't`, `owl` and
/// `'s`, or `gon` and `na`.
pub(crate) fn is_clitic_pair(host: &str, word: &str) -> bool {
    if let Some((before, after)) = word.split_once(is_apostrophe) {
        let is_negation = is_listed!(before, b"n") && is_listed!(after, b"t");
        return host.ends_with(|c: char| c.is_alphanumeric() || c == '.')
            && (is_negation || before.is_empty() && is_clitic(after));
    }
    let mut buffer = [0; MAX_WORD_BYTES];
    let Some(joined) = buffer.get_mut(..host.len() + word.len()) else { return false };
    for (target, byte) in joined.iter_mut().zip(host.bytes().chain(word.bytes())) {
        *target = byte.to_ascii_lowercase();
    }
    find_contraction_split(joined) == Some(host.len())
}

/// Whether these letters take a leading apostrophe for an elision: `'til`, `'90s`.
pub(super) fn is_clipped(letters: &str) -> bool {
    matches!(letters, "s" | "re" | "ve" | "ll" | "em" | "til" | "cause" | "bout")
        || matches!(letters.as_bytes(), [b'0'..=b'9', b'0'..=b'9'] | [b'0'..=b'9', b'0', b's'])
}

/// The offset of the second word in a contraction without an apostrophe: `cannot`, `gonna`, `dont`.
#[inline]
pub(super) fn find_contraction_split(word: &[u8]) -> Option<usize> {
    let (first, rest) = word.split_first()?;
    match (first | 0x20, rest) {
        (b'c', b"annot")
        | (b'g', b"onna" | b"otta" | b"imme")
        | (b'w', b"anna")
        | (b'l', b"emme") => Some(3),
        (b'd', b"ont" | b"idnt" | b"oesnt") | (b'i', b"snt") | (b'w', b"asnt" | b"ouldnt") => {
            Some(word.len() - 2)
        }
        _ => None,
    }
}

/// Whether a word is a unit that is often attached to its number.
pub(super) fn is_unit(word: &str) -> bool {
    const UNITS: [&str; 27] = [
        "mm", "cm", "km", "ft", "mg", "kg", "lb", "lbs", "oz", "ml", "ms", "min", "hr", "hrs",
        "mph", "am", "pm", "AM", "PM", "KB", "MB", "GB", "TB", "Hz", "kHz", "MHz", "GHz",
    ];
    word.len() <= 3 && UNITS.contains(&word)
}

/// The offset of the unit in a number with a unit, such as `2.5km`.
pub(super) fn find_unit_start(word: &str) -> Option<usize> {
    if !word.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    word.find(|c| !matches!(c, '0'..='9' | '.' | ',' | ':'))
        .filter(|&offset| is_unit(&word[offset..]))
}
