//! The conventions by which subtitle text marks a change of speaker.

/// The maximum size of a label such as `JOHN:`.
pub(super) const MAX_LABEL_WORDS: usize = 3;
const MAX_LABEL_BYTES: usize = 48;

const DASHES: [char; 4] = ['-', '‐', '–', '—'];

/// Whether `line` starts with a dialogue dash or with the `>>` of closed captions.
pub(super) fn starts_with_dash(line: &str) -> bool {
    let is_dialogue = |rest: &str| {
        rest.starts_with(|c: char| !c.is_ascii_digit() && !DASHES.contains(&c) && c != '>')
    };
    line.starts_with(">>") || line.strip_prefix(DASHES).is_some_and(is_dialogue)
}

/// Whether `line` starts with a name and a colon, such as `JOHN:` or `[SPEAKER_01]:`. A name that
/// has lower-case letters counts only if `is_first_line`.
pub(super) fn starts_with_label(line: &str, is_first_line: bool) -> bool {
    let Some(colon) = line.bytes().take(MAX_LABEL_BYTES).position(|byte| byte == b':') else {
        return false;
    };
    let name = line[..colon].trim_matches(['[', ']', '(', ')']);
    let is_name_part = |part: &str| {
        part.starts_with(|c: char| c.is_uppercase() || c.is_ascii_digit() || c == '#')
            && part.chars().all(|c| c.is_alphanumeric() || ".'’-_#".contains(c))
    };
    line[colon + 1..].chars().next().is_none_or(char::is_whitespace)
        && name.starts_with(char::is_uppercase)
        && name.split(' ').count() <= MAX_LABEL_WORDS
        && name.split(' ').all(is_name_part)
        && (is_first_line || !name.contains(char::is_lowercase))
}
