//! The markup within a cue: WebVTT's tags and character references, and SubRip's HTML-like tags and
//! SubStation override codes. Text that is none of these stays text.

use super::SubtitleFormat;
use super::scanner::parse_timestamp;
use super::writer::WORD_JOINER;
use crate::Result;
use crate::memory::Grow;
use crate::speech::Style;

/// The maximum size of a tag, an override code or a character reference.
const MAX_MARKUP_BYTES: usize = 256;

/// The tags that are removed without effect on the text.
const IGNORED_TAGS: [&str; 5] = ["font", "span", "c", "lang", "s"];

/// HTML's names of U+00A0 to U+00FF, in order.
const LATIN1_NAMES: &str = "nbsp iexcl cent pound curren yen brvbar sect uml copy ordf laquo not shy \
    reg macr deg plusmn sup2 sup3 acute micro para middot cedil sup1 ordm raquo frac14 frac12 frac34 \
    iquest Agrave Aacute Acirc Atilde Auml Aring AElig Ccedil Egrave Eacute Ecirc Euml Igrave Iacute \
    Icirc Iuml ETH Ntilde Ograve Oacute Ocirc Otilde Ouml times Oslash Ugrave Uacute Ucirc Uuml \
    Yacute THORN szlig agrave aacute acirc atilde auml aring aelig ccedil egrave eacute ecirc euml \
    igrave iacute icirc iuml eth ntilde ograve oacute ocirc otilde ouml divide oslash ugrave uacute \
    ucirc uuml yacute thorn yuml";

/// Returns the content and the rest of `text`, if it starts with `open` and soon has `close`.
fn split_delimited(text: &str, open: char, close: u8) -> Option<(&str, &str)> {
    let text = text.strip_prefix(open)?;
    let end = text.bytes().take(MAX_MARKUP_BYTES).position(|byte| byte == close)?;
    Some((&text[..end], &text[end + 1..])).filter(|(content, _)| !content.contains(open))
}

/// Returns the character of the reference that `text` starts with, and the rest.
fn split_reference(text: &str) -> Option<(char, &str)> {
    let (name, rest) = split_delimited(text, '&', b';')?;
    let c = match name {
        "amp" => '&',
        "lt" => '<',
        "gt" => '>',
        "quot" => '"',
        "apos" => '\'',
        "lrm" => '\u{200e}',
        "rlm" => '\u{200f}',
        "ndash" => '–',
        "mdash" => '—',
        "lsquo" => '‘',
        "rsquo" => '’',
        "ldquo" => '“',
        "rdquo" => '”',
        "hellip" => '…',
        "euro" => '€',
        _ => match name.strip_prefix('#') {
            Some(number) => char::from_u32(match number.strip_prefix(['x', 'X']) {
                Some(digits) => u32::from_str_radix(digits, 16).ok()?,
                None => number.parse().ok()?,
            })?,
            None => LATIN1_NAMES.split(' ').zip('\u{a0}'..).find(|entry| entry.0 == name)?.1,
        },
    };
    (c != '\0').then_some((c, rest))
}

/// Returns the first character of the non-empty `text`, or that of its reference, and the rest.
fn split_character(text: &str, is_vtt: bool) -> (char, &str) {
    split_reference(text).filter(|_| is_vtt).unwrap_or_else(|| {
        let mut characters = text.chars();
        (characters.next().expect("text is not empty"), characters.as_str())
    })
}

/// The text of a cue without its markup. Refilling it reuses its memory.
#[derive(Default)]
pub(super) struct CueText {
    /// Each line ends in a line feed.
    pub text: String,
    /// The style of each byte.
    pub styles: Vec<Style>,
    /// The byte offset and the name of each voice span.
    pub voices: Vec<(usize, String)>,
    /// The byte offset and the seconds of each timestamp tag.
    pub timestamps: Vec<(usize, f64)>,
    style: Style,
    is_in_ruby_text: bool,
}

impl CueText {
    /// Replaces the contents with a cue's `lines`. A tag that is not closed lasts to the cue's end.
    pub fn fill(&mut self, lines: &[&str], format: SubtitleFormat) -> Result<()> {
        self.text.clear();
        self.styles.clear();
        self.voices.clear();
        self.timestamps.clear();
        (self.style, self.is_in_ruby_text) = (Style::default(), false);
        for &line in lines {
            let mut rest = line;
            while !rest.is_empty() {
                rest = self.consume(rest, format == SubtitleFormat::Vtt)?;
            }
            self.is_in_ruby_text = false;
            self.push_character('\n')?;
        }
        Ok(())
    }

    fn push_character(&mut self, c: char) -> Result<()> {
        if !self.is_in_ruby_text {
            self.text.try_reserve(c.len_utf8())?;
            self.text.push(c);
        }
        self.styles.try_grow(self.text.len(), self.style)
    }

    /// Consumes one character or one piece of markup, and returns the rest of `text`.
    fn consume<'a>(&mut self, text: &'a str, is_vtt: bool) -> Result<&'a str> {
        if let Some((tag, rest)) = split_delimited(text, '<', b'>')
            && self.apply_tag(tag)?
        {
            return Ok(rest);
        }
        if is_vtt {
            let (c, rest) = split_character(text, true);
            return self.push_character(c).map(|()| rest);
        }
        if let Some((codes, rest)) = split_delimited(text, '{', b'}')
            && self.apply_override_codes(codes)
        {
            return Ok(rest);
        }
        let (c, rest) = match split_character(text, false) {
            ('\\', rest) if rest.starts_with('N') => ('\n', &rest[1..]),
            // These undo the writer's escapes.
            (c @ ('<' | '{' | '\\'), rest) => (c, rest.strip_prefix(WORD_JOINER).unwrap_or(rest)),
            (WORD_JOINER, rest) if rest.starts_with('>') => ('>', &rest[1..]),
            other => other,
        };
        self.push_character(c).map(|()| rest)
    }

    /// Switches the style that is called `name`. Returns whether there is one.
    fn set_style(&mut self, name: &str, is_enabled: bool) -> bool {
        let flag = match name {
            "i" | "I" => &mut self.style.italic,
            "b" | "B" => &mut self.style.bold,
            "u" | "U" => &mut self.style.underline,
            _ => return false,
        };
        *flag = is_enabled;
        true
    }

    /// Applies the text between `<` and `>`. Returns whether it is a known tag.
    fn apply_tag(&mut self, tag: &str) -> Result<bool> {
        if let Some(time) = parse_timestamp(tag).filter(|_| tag.contains('.')) {
            return self.timestamps.try_push((self.text.len(), time)).map(|()| true);
        }
        let (tag, is_opening) = tag.strip_prefix('/').map_or((tag, true), |tag| (tag, false));
        let (name, annotation) = tag.split_once([' ', '\t']).unwrap_or((tag, ""));
        let name = name.split(['.', '/']).next().unwrap_or_default();
        let is_named = |known: &str| name.eq_ignore_ascii_case(known);
        if is_named("v") {
            let (mut speaker, mut rest) = (String::new(), annotation.trim());
            speaker.try_reserve(rest.len())?;
            while !rest.is_empty() {
                let c;
                (c, rest) = split_character(rest, true);
                speaker.push(c);
            }
            if is_opening && !speaker.is_empty() {
                self.push_character(' ')?;
                self.voices.try_push((self.text.len(), speaker))?;
            }
        } else if is_named("br") {
            self.push_character('\n')?;
        } else if is_named("rt") || is_named("rp") || is_named("ruby") {
            self.is_in_ruby_text = is_opening && !is_named("ruby");
        } else {
            // `a <b and c> d` is text.
            let has_prose = !annotation.trim().is_empty() && !annotation.contains('=');
            return Ok((!has_prose || is_named("lang"))
                && (self.set_style(name, is_opening) || IGNORED_TAGS.into_iter().any(is_named)));
        }
        Ok(true)
    }

    /// Applies the text between `{` and `}`, such as `\an8\i1` or `/i`. Returns whether it is markup.
    fn apply_override_codes(&mut self, codes: &str) -> bool {
        let Some(codes) = codes.strip_prefix('\\') else {
            let name = codes.strip_prefix('/');
            return self.set_style(name.unwrap_or(codes), name.is_none());
        };
        for (name, value) in codes.split('\\').filter_map(|code| code.split_at_checked(1)) {
            if matches!(value, "0" | "1") {
                self.set_style(name, value == "1");
            }
        }
        true
    }
}
