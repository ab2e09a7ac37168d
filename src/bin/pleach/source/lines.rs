//! Reads and validates lines, with their numbers and byte offsets.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::{Encoding, UTF_8};
use pleach::{Error, Result};

use super::{ENCODING_HINT, Source};

const BUFFER_BYTES: usize = 1 << 16;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Why a line cannot be used.
#[derive(Clone, Copy)]
pub enum LineError {
    /// `offset` counts the bytes of UTF-8 before the malformed sequence.
    Malformed {
        encoding: &'static Encoding,
        offset: usize,
    },
    Nul,
    TooLong {
        max_bytes: usize,
    },
    /// The line makes a CoNLL-U sentence too long.
    SentenceTooLong {
        max_bytes: usize,
    },
}

impl From<LineError> for Error {
    fn from(error: LineError) -> Self {
        match error {
            LineError::Malformed { encoding, offset } if encoding == UTF_8 => Self::input(format!(
                "the line is not valid UTF-8 at byte {}; {ENCODING_HINT}",
                offset + 1
            )),
            LineError::Malformed { encoding, .. } => {
                Self::input(format!("the line is not valid {}; {ENCODING_HINT}", encoding.name()))
            }
            LineError::Nul => Self::input(format!(
                "the line contains a NUL byte, as UTF-16 and binary files do; {ENCODING_HINT}"
            )),
            LineError::TooLong { max_bytes } => {
                Self::limit(format!("the line is above the limit of {max_bytes} bytes"))
            }
            LineError::SentenceTooLong { max_bytes } => {
                Self::limit(format!("the sentence is above the limit of {max_bytes} bytes"))
            }
        }
    }
}

/// A line with its line ending, or a chunk of a long line of running text.
pub struct Line<'a> {
    pub text: Result<&'a str, LineError>,
    /// Counts from 1.
    pub number: u64,
    /// The offset of `text` in the input, in bytes of UTF-8.
    pub offset: usize,
}

pub struct LineReader {
    name: String,
    input: BufReader<Box<dyn Read + Send>>,
    encoding: &'static Encoding,
    max_bytes: usize,
    is_running_text: bool,
    line: Vec<u8>,
    /// The line number, input offset and line offset of the next byte.
    number: u64,
    offset: usize,
    column: usize,
    is_at_end: bool,
}

impl LineReader {
    /// A line of more than `max_bytes` is a [`LineError`]. Byte-order marks at the start of a line,
    /// as in concatenated files, are removed.
    pub fn new(source: Source, max_bytes: usize) -> Self {
        Self {
            name: source.name,
            input: BufReader::with_capacity(BUFFER_BYTES, source.bytes),
            encoding: source.encoding,
            max_bytes,
            is_running_text: false,
            line: Vec::new(),
            number: 1,
            offset: 0,
            column: 0,
            is_at_end: false,
        }
    }

    /// Returns a long line in chunks of about `max_bytes`, and keeps byte-order marks after the
    /// first line, which the tokenizer ignores, so that the lines' offsets are contiguous.
    pub fn for_running_text(source: Source, max_bytes: usize) -> Self {
        Self { is_running_text: true, ..Self::new(source, max_bytes) }
    }

    /// Whether the next [`Self::read_line`] returns without blocking.
    pub fn has_buffered_line(&self) -> bool {
        self.input.buffer().contains(&b'\n')
    }

    /// Whether some of the next line has been read.
    pub fn has_partial_line(&self) -> bool {
        self.column > 0 || !self.input.buffer().is_empty()
    }

    /// Returns the next line, or `None` at the end of the input.
    pub fn read_line(&mut self) -> Result<Option<Line<'_>>> {
        if self.is_at_end {
            return Ok(None);
        }
        let (number, offset, column) = (self.number, self.offset, self.column);
        let is_too_long = self.fill_line().map_err(|error| Error::from(error).at(&self.name))?;
        let mut bytes = &self.line[..];
        while (offset == 0 || !self.is_running_text)
            && let Some(rest) = bytes.strip_prefix(BYTE_ORDER_MARK)
        {
            bytes = rest;
        }
        if bytes.is_empty() && self.is_at_end {
            return Ok(None);
        }
        let text = if is_too_long {
            Err(LineError::TooLong { max_bytes: self.max_bytes })
        } else if bytes.contains(&0) {
            Err(LineError::Nul)
        } else {
            str::from_utf8(bytes).map_err(|error| LineError::Malformed {
                encoding: self.encoding,
                offset: column + error.valid_up_to(),
            })
        };
        Ok(Some(Line { text, number, offset: offset + self.line.len() - bytes.len() }))
    }

    /// Reads the next line or chunk into `line`. Returns whether the line is too long.
    fn fill_line(&mut self) -> io::Result<bool> {
        self.line.clear();
        let limit = self.max_bytes + "\r\n".len();
        let byte_count =
            self.input.by_ref().take(limit as u64).read_until(b'\n', &mut self.line)?;
        let is_unterminated = !self.line.ends_with(b"\n");
        let is_truncated = is_unterminated && byte_count == limit;
        self.is_at_end = is_unterminated && !is_truncated;
        if is_truncated && self.is_running_text {
            self.read_continuation_bytes()?;
            self.offset += self.line.len();
            self.column += self.line.len();
            return Ok(false);
        }
        self.offset += byte_count + if is_truncated { self.input.skip_until(b'\n')? } else { 0 };
        (self.number, self.column) = (self.number + 1, 0);
        Ok(is_truncated)
    }

    /// Completes the last UTF-8 character, which has at most three continuation bytes.
    fn read_continuation_bytes(&mut self) -> io::Result<()> {
        for _ in 0..3 {
            let Some(&byte @ 0x80..0xc0) = self.input.fill_buf()?.first() else { break };
            self.line.push(byte);
            self.input.consume(1);
        }
        Ok(())
    }
}
