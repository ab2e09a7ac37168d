//! Writes CSV rows as RFC 4180 quotes them, with text cells that a spreadsheet neither evaluates nor
//! converts.

use std::fmt::{Display, Write};

/// A spreadsheet reads a cell that starts with one of these as a formula, even if it is quoted.
const FORMULA_PREFIXES: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// Whether a spreadsheet may read `text` as a number, a date, a time, a Boolean or an error value:
/// `007`, `1e5`, `$5`, `3/4`, `March 5`, `9 pm`, `true` or `#N/A`.
fn is_convertible(text: &str) -> bool {
    let is_listed =
        |word: &str, list: &[&str]| list.iter().any(|entry| entry.eq_ignore_ascii_case(word));
    let is_month = |word: &str| {
        let get_prefix = |month: &'static str| month.get(..word.len().max(3));
        MONTHS.into_iter().filter_map(get_prefix).any(|prefix| prefix.eq_ignore_ascii_case(word))
    };
    let mut words = text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    let constants =
        ["true", "false", "#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"];
    is_listed(text.trim(), &constants)
        || text.contains(char::is_numeric)
            && words
                .all(|word| is_month(word) || is_listed(word, &["e", "t", "a", "p", "am", "pm"]))
}

/// Appends the cells of one row to a string.
pub struct CsvRow<'a> {
    output: &'a mut String,
    is_first_cell: bool,
}

impl<'a> CsvRow<'a> {
    pub fn new(output: &'a mut String) -> Self {
        Self { output, is_first_cell: true }
    }

    fn begin_cell(&mut self) {
        self.output.extend((!std::mem::take(&mut self.is_first_cell)).then_some(','));
    }

    /// Appends a text cell. One that looks like a formula or a value gets an apostrophe in front.
    pub fn add_text(&mut self, text: &str) -> &mut Self {
        self.begin_cell();
        let needs_apostrophe = text.starts_with(['\t', '\r'])
            || text.trim_start().starts_with(FORMULA_PREFIXES)
            || is_convertible(text);
        // Some locales separate cells with semicolons or tabs.
        let quote = text.contains([',', '"', '\n', '\r', ';', '\t']).then_some('"');
        self.output.extend(quote.into_iter().chain(needs_apostrophe.then_some('\'')));
        self.output.push_str(&text.replace('"', "\"\""));
        self.output.extend(quote);
        self
    }

    pub fn add_number(&mut self, number: impl Display) -> &mut Self {
        self.begin_cell();
        write!(self.output, "{number}").expect("writing to a String is infallible");
        self
    }

    pub fn finish(&mut self) {
        self.output.push('\n');
    }
}
