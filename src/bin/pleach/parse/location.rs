//! Adds the file and line of a sentence to its record.

use std::fmt::Write;

use pleach::Format;
use pleach::tree::{JsonWriter, to_printable_chars};

/// Adds `file` and `line_number` to the record that starts at `output[record_start]`. With
/// `is_list`, the record ends in a blank line, which stays blank.
pub fn add_location(
    output: &mut String,
    record_start: usize,
    (file, line_number): (&str, u64),
    format: Format,
    is_list: bool,
) {
    let record = output.split_off(record_start);
    if record.is_empty() {
        return;
    }
    let format_location =
        || format!("{}:{line_number}", String::from_iter(to_printable_chars(file)));
    let result = match format {
        Format::Json => {
            let mut json = JsonWriter::new(output);
            (json.begin_object())
                .and_then(|()| json.write_member("file", file))
                .and_then(|()| json.write_member("line", line_number))
                .and_then(|()| write!(output, ",{}", &record["{".len()..]))
        }
        Format::Penn => {
            let (lines, separator) = record.split_at(record.len() - usize::from(is_list));
            let location = format_location();
            (lines.split_inclusive('\n'))
                .try_for_each(|line| write!(output, "{location}\t{line}"))
                .and_then(|()| output.write_str(separator))
        }
        Format::Indented | Format::Pretty => write!(output, "# {}\n{record}", format_location()),
        Format::Conllu => write!(output, "# location = {}\n{record}", format_location()),
        _ => output.write_str(&record),
    };
    result.expect("writing to a String is infallible");
}
