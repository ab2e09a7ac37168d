//! Visualization of trees and charts, as SVG and for terminals.

mod arcs;
mod canvas;
mod chart;
mod layout;
mod svg;
mod terminal;

pub use canvas::SvgStack;

/// `text` with substitutes for the characters that control a terminal, change the text direction
/// or are invalid in XML.
pub fn to_printable_chars(text: &str) -> impl Iterator<Item = char> + Clone + '_ {
    const CONTROL_PICTURES: u32 = 0x2400;
    text.chars().map(|c| match c {
        _ if c.is_whitespace() => ' ',
        '\0'..' ' => char::from_u32(CONTROL_PICTURES + u32::from(c)).expect("a control picture"),
        '\x7f'..='\u{9f}'
        | '\u{202a}'..='\u{202e}'
        | '\u{2066}'..='\u{2069}'
        | '\u{fffe}'
        | '\u{ffff}' => char::REPLACEMENT_CHARACTER,
        _ => c,
    })
}
