//! The cost of ending a line on an English article, possessive, preposition or conjunction, and
//! the smaller costs of separating other words that belong together.

use crate::Result;
use crate::memory::Grow;
use crate::speech::Speech;

/// It exceeds the cost of any other break and of any additional line or cue.
const FUNCTION_WORD_COST: f32 = 60.0;
/// The cost where the word may have another use, as in `give up` and `what it is for`.
const POSSIBLE_FUNCTION_WORD_COST: f32 = 8.0;

/// The cost of separating a noun from its modifier, or a verb from its pronoun or modal.
const DEPENDENT_WORD_COST: f32 = 2.0;
/// The cost of a break after a comma, a semicolon, a colon or a dash.
const PUNCTUATION_COST: f32 = -1.0;

/// The Penn tags of prepositions, conjunctions and possessive determiners.
const FUNCTION_TAGS: [&str; 5] = ["IN", "TO", "CC", "PRP$", "WP$"];
/// The Penn tag of `'s`.
const POSSESSIVE_TAG: &str = "POS";
/// The tags of DIORA's trees and of words that no rule covers.
const UNINFORMATIVE_TAGS: [&str; 2] = ["T", "X"];

/// Whether a word can end a phrase.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ambiguity {
    /// It practically never does, whatever its tag.
    None,
    /// It is also a pronoun, a particle or an adverb, or can be stranded.
    PartOfSpeech,
}

fn classify_word(word: &str) -> Option<Ambiguity> {
    let mut buffer = [0; 10];
    let lowercase = buffer.get_mut(..word.len())?;
    lowercase.copy_from_slice(word.as_bytes());
    lowercase.make_ascii_lowercase();
    match str::from_utf8(lowercase).ok()? {
        "a" | "an" | "the" | "my" | "your" | "its" | "our" | "their" | "whose" | "and" | "or"
        | "but" | "nor" | "of" | "than" | "if" | "because" | "although" | "unless" | "whereas"
        | "whether" | "until" | "during" | "despite" | "toward" | "towards" | "via" | "among"
        | "amongst" => Some(Ambiguity::None),
        "his" | "her" | "that" | "so" | "yet" | "as" | "though" | "while" | "whilst" | "when"
        | "where" | "since" | "to" | "in" | "on" | "at" | "by" | "for" | "from" | "with"
        | "into" | "onto" | "upon" | "about" | "above" | "across" | "after" | "against"
        | "along" | "around" | "before" | "behind" | "below" | "beneath" | "beside" | "between"
        | "beyond" | "except" | "inside" | "near" | "outside" | "over" | "per" | "through"
        | "throughout" | "till" | "under" | "within" | "without" => Some(Ambiguity::PartOfSpeech),
        _ => None,
    }
}

/// Whether a word with `tag` belongs with a following one that has `next_tag`.
fn is_dependent(tag: &str, next_tag: &str) -> bool {
    match tag {
        "DT" | "JJ" | "JJR" | "JJS" | "CD" => next_tag.starts_with("NN") || next_tag == "JJ",
        "PRP" | "EX" => next_tag.starts_with("VB") || next_tag == "MD",
        _ => tag == "MD",
    }
}

/// Returns the cost of a break after `text`, whose last token has `tag`. `next_tag` is that of the
/// next token of the sentence.
fn compute_word_cost(text: &str, tag: &str, next_tag: Option<&str>, is_one_token: bool) -> f32 {
    let ends_sentence = next_tag.is_none();
    let text = text.trim().trim_start_matches(|c: char| !c.is_alphanumeric());
    let word = text.trim_end_matches(|c: char| !c.is_alphanumeric());
    let punctuation = &text[word.len()..];
    if tag == POSSESSIVE_TAG && !ends_sentence && matches!(punctuation, "" | "'" | "’") {
        return FUNCTION_WORD_COST;
    }
    let has_function_tag = is_one_token && FUNCTION_TAGS.contains(&tag);
    match (classify_word(word), punctuation) {
        (Some(Ambiguity::None), "") => FUNCTION_WORD_COST,
        (Some(_), "") if !ends_sentence && UNINFORMATIVE_TAGS.contains(&tag) => FUNCTION_WORD_COST,
        (_, "") if has_function_tag && !ends_sentence => FUNCTION_WORD_COST,
        (Some(_), "") | (Some(Ambiguity::None), ",") => POSSIBLE_FUNCTION_WORD_COST,
        (_, "") if next_tag.is_some_and(|next_tag| is_dependent(tag, next_tag)) => {
            DEPENDENT_WORD_COST
        }
        _ if !ends_sentence && punctuation.contains([',', ';', ':', '—']) => PUNCTUATION_COST,
        _ => 0.0,
    }
}

/// Returns, for each word, the additional cost of ending a line with it.
pub(super) fn compute_function_word_costs(speech: &Speech) -> Result<Vec<f32>> {
    let mut costs = Vec::new();
    costs.try_fill(speech.words.len(), 0.0)?;
    for sentence in speech.sentences.iter().filter(|sentence| !sentence.is_other_language) {
        let tree = &sentence.tree;
        let get_word = |token: usize| sentence.tokens.get(token).map(|token| token.0);
        let mut preterminals = tree.nodes().iter().filter(|node| node.is_tag()).peekable();
        while let Some(node) = preterminals.next() {
            let token = node.token_start as usize;
            let word = sentence.tokens[token].0;
            let follows_token = token.checked_sub(1).and_then(get_word) == Some(word);
            // The cost of the word's last token replaces those of its earlier ones.
            let next_tag = preterminals.peek().map(|next| tree.label(next));
            costs[word] = compute_word_cost(
                &speech.words[word].text,
                tree.label(node),
                next_tag,
                !follows_token,
            );
        }
    }
    Ok(costs)
}
