//! Praat's TextGrid. Its long, short and chronological forms share one syntax: numbers, quoted strings and flags in
//! angle brackets are the data, and all else is comment.

use std::collections::HashSet;

use crate::memory::{Grow, try_collect};
use crate::speech::words::{append_words, is_silence};
use crate::speech::{Transcript, Word};
use crate::{Error, Result};

/// The seconds by which intervals may overlap because of rounding.
const TOLERANCE: f64 = 1e-6;

enum Item<'a> {
    Number(f64),
    Text(String),
    Flag(&'a str),
}

struct Scanner<'a> {
    text: &'a str,
    rest: &'a str,
    name: &'a str,
}

impl<'a> Scanner<'a> {
    fn create_error(&self, remaining_bytes: usize, message: String) -> Error {
        let line = self.text[..self.text.len() - remaining_bytes].matches('\n').count() + 1;
        Error::input(format!("{}:{line}: {message}", self.name))
    }

    fn read_item(&mut self) -> Option<Item<'a>> {
        loop {
            self.rest = self.rest.trim_start_matches(|c: char| c.is_whitespace() || c == '=');
            if let Some(quoted) = self.rest.strip_prefix('"') {
                let mut end = quoted.find('"')?;
                while let Some(after) = quoted[end..].strip_prefix("\"\"") {
                    end += 2 + after.find('"')?;
                }
                self.rest = &quoted[end + 1..];
                return Some(Item::Text(quoted[..end].replace("\"\"", "\"")));
            }
            let end = match self.rest.chars().next()? {
                '!' => self.rest.find(['\n', '\r']),
                '[' => self.rest.find(']'),
                _ => self.rest.find(|c: char| c.is_whitespace() || c == '='),
            };
            let word;
            (word, self.rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
            if word.starts_with('<') {
                return Some(Item::Flag(word));
            }
            if word.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) {
                return Some(word.parse().map_or(Item::Flag(word), Item::Number));
            }
        }
    }

    fn expect<T>(
        &mut self,
        description: &str,
        extract: impl Fn(Item<'a>) -> Option<T>,
    ) -> Result<T> {
        let item = self.read_item();
        let cause = if item.is_some() {
            "is missing or malformed"
        } else {
            "is missing: the file ends, or a quote is not closed"
        };
        item.and_then(extract)
            .ok_or_else(|| self.create_error(self.rest.len(), format!("{description} {cause}")))
    }

    fn read_number(&mut self, description: &str) -> Result<f64> {
        self.expect(
            description,
            |item| if let Item::Number(number) = item { Some(number) } else { None },
        )
    }

    fn read_text(&mut self, description: &str) -> Result<String> {
        self.expect(description, |item| if let Item::Text(text) = item { Some(text) } else { None })
    }
}

struct Interval {
    start: f64,
    end: f64,
    text: String,
    /// The bytes of the file that follow it.
    remaining_bytes: usize,
}

struct Tier {
    name: String,
    /// None for a tier of points.
    intervals: Option<Vec<Interval>>,
}

impl Scanner<'_> {
    /// Reads a tier's class, name and time domain.
    fn read_tier_header(&mut self) -> Result<Tier> {
        let has_intervals = self.read_text("a tier's class")? == "IntervalTier";
        let name = self.read_text("a tier's name")?;
        self.read_number("a tier's start")?;
        self.read_number("a tier's end")?;
        Ok(Tier { name, intervals: has_intervals.then(Vec::new) })
    }

    /// Reads an interval into `tier`, or skips a point.
    fn read_element(&mut self, tier: &mut Tier) -> Result<()> {
        let start = self.read_number("a time")?;
        let Some(intervals) = &mut tier.intervals else {
            return self.read_text("a label").map(drop);
        };
        let (end, text) = (self.read_number("an interval's end")?, self.read_text("a label")?);
        intervals.try_push(Interval { start, end, text, remaining_bytes: self.rest.len() })
    }

    /// Reads the chronological form: all tiers' headers, then each element after its tier's number.
    fn read_chronological_tiers(&mut self) -> Result<Vec<Tier>> {
        let tier_count = self.read_number("the number of tiers")? as usize;
        let mut tiers = Vec::new();
        for _ in 0..tier_count {
            tiers.try_push(self.read_tier_header()?)?;
        }
        while let Some(item) = self.read_item() {
            let index = if let Item::Number(number) = item { number as usize } else { 0 };
            let Some(tier) = tiers.get_mut(index.wrapping_sub(1)) else {
                let message = format!("expected a tier number between 1 and {tier_count}");
                return Err(self.create_error(self.rest.len(), message));
            };
            self.read_element(tier)?;
        }
        Ok(tiers)
    }

    fn read_tiers(&mut self) -> Result<Vec<Tier>> {
        let mut read_header = || self.read_text("the header").unwrap_or_default();
        let file_type = read_header();
        let is_chronological = file_type == "Praat chronological TextGrid text file";
        if !(is_chronological || file_type.starts_with("ooTextFile") && read_header() == "TextGrid")
        {
            let message = "not a TextGrid; in Praat, choose `Save as text file`";
            return Err(Error::input(message).at(self.name));
        }
        self.read_number("the start time")?;
        self.read_number("the end time")?;
        if is_chronological {
            return self.read_chronological_tiers();
        }
        let has_tiers = self.expect("<exists>", |item| {
            if let Item::Flag(flag) = item { Some(flag == "<exists>") } else { None }
        })?;
        let mut tiers = Vec::new();
        for _ in 0..if has_tiers { self.read_number("the number of tiers")? as usize } else { 0 } {
            let mut tier = self.read_tier_header()?;
            for _ in 0..self.read_number("a tier's size")? as usize {
                self.read_element(&mut tier)?;
            }
            tiers.try_push(tier)?;
        }
        match self.read_item() {
            Some(_) => {
                let message = "more follows than the stated sizes allow";
                Err(self.create_error(self.rest.len(), message.into()))
            }
            None => Ok(tiers),
        }
    }
}

/// An interval tier, with its number from 1 and the channel that its words become.
#[derive(Clone, Copy)]
struct Selection<'a> {
    number: usize,
    name: &'a str,
    channel: &'a str,
    intervals: &'a [Interval],
}

/// Selects the `requested` tier, or else the word tiers. The Montreal Forced Aligner and
/// [`write_textgrid`](crate::speech::write_textgrid) name each speaker's tiers `SPEAKER - NAME`.
fn select_tiers<'a>(tiers: &'a [Tier], requested: Option<&str>) -> Result<Vec<Selection<'a>>> {
    let candidates =
        try_collect((1..).zip(tiers).filter_map(|(number, Tier { name, intervals })| {
            Some(Ok(Selection { number, name, channel: "1", intervals: intervals.as_ref()? }))
        }))?;
    let is_requested = |name: &str| match requested {
        Some(requested) => name == requested,
        None => ["word", "words"].contains(&&name.trim_matches('"').to_lowercase()[..]),
    };
    let by_name = |tier: Selection<'a>| is_requested(tier.name).then_some(tier);
    let by_speaker = |tier: Selection<'a>| {
        let (channel, name) = tier.name.rsplit_once(" - ")?;
        is_requested(name).then_some(Selection { channel, ..tier })
    };
    let by_number = |tier: Selection<'a>| {
        requested.is_none_or(|number| number.parse() == Ok(tier.number)).then_some(tier)
    };
    let mut selected = Vec::new();
    for select in [&by_name as &dyn Fn(_) -> _, &by_speaker, &by_number] {
        if selected.is_empty() {
            selected = try_collect(candidates.iter().copied().filter_map(select).map(Ok))?;
        }
    }
    let mut channels = HashSet::new();
    let duplicate = selected.iter().find(|tier| !channels.insert(tier.channel));
    let cause = match (duplicate, requested) {
        _ if candidates.is_empty() => {
            return Err(Error::input("the TextGrid has no interval tier"));
        }
        (None, Some(requested)) if selected.is_empty() => {
            format!("no interval tier is {requested:?}; choose one by name or number")
        }
        (None, _) => return Ok(selected),
        (Some(tier), _) if selected.iter().all(|other| other.name == tier.name) => {
            format!("several tiers are named {:?}; choose one by number", tier.name)
        }
        _ => "several tiers may hold the words; choose one by name or number".into(),
    };
    let listed = candidates.iter().take(20).map(|tier| format!("{} {:?}", tier.number, tier.name));
    Err(Error::input(format!("{cause} with --tier: {}", listed.collect::<Vec<_>>().join(", "))))
}

fn read_words(scanner: &Scanner, tier: Selection) -> Result<Vec<Word>> {
    let (mut words, mut previous_end) = (Vec::<Word>::new(), f64::MIN);
    for (number, interval) in (1..).zip(tier.intervals) {
        let &Interval { start, end, ref text, remaining_bytes } = interval;
        // Raises a time to `min` if only rounding has put it below.
        let snap = |time: f64, min: f64| if time < min - TOLERANCE { time } else { time.max(min) };
        let outcome = match text.trim() {
            _ if start < previous_end - TOLERANCE => Err(Error::input(format!(
                "start must be at least the previous interval's end, {previous_end}, got {start}"
            ))),
            // HTK-based aligners mark silence as `sil` and short pauses as `sp`.
            "" | "sil" | "sp" => Ok(()),
            text if is_silence(text) => Ok(()),
            text => {
                let start = snap(start, words.last().map_or(0.0, |word| word.start));
                append_words(text, start, snap(end, start), &mut words)
            }
        };
        outcome.map_err(|error| {
            let message = format!("tier {:?}, interval {number}: {error}", tier.name);
            scanner.create_error(remaining_bytes, message)
        })?;
        previous_end = end;
    }
    Ok(words)
}

/// Returns a transcript for each selected tier, without a recording name.
pub(super) fn read_transcripts(
    text: &str,
    name: &str,
    tier: Option<&str>,
) -> Result<Vec<Transcript>> {
    let mut scanner = Scanner { text, rest: text, name };
    let tiers = scanner.read_tiers()?;
    let selected = select_tiers(&tiers, tier).map_err(|error| error.at(name))?;
    try_collect(selected.into_iter().map(|tier| {
        let words = read_words(&scanner, tier)?;
        Ok(Transcript { channel: tier.channel.into(), words, ..Transcript::default() })
    }))
}
