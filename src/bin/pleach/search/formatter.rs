//! Formats the records of `pleach search`.

use std::fmt::{self, Write};

use pleach::query::{Match, Pattern, QueryNode};
use pleach::tree::{JsonString, JsonWriter, PennWord, Tree, to_printable_chars};

use super::args::{Args, OutputFormat, PennArgs};
use crate::console;
use crate::corpus::TreeLocation;
use crate::csv::CsvRow;

const CSV_COLUMNS: [&str; 8] =
    ["file", "line", "tree", "label", "byte_start", "byte_end", "text", "sentence"];

/// What `--format text` writes before and after a match: bold red on a terminal, else brackets.
const TERMINAL_MARKERS: [&str; 2] = ["\x1b[1;31m", "\x1b[0m"];
const PLAIN_MARKERS: [&str; 2] = ["[[", "]]"];

#[derive(Clone)]
pub struct MatchFormatter {
    format: OutputFormat,
    penn: PennArgs,
    pattern: Pattern,
    markers: [&'static str; 2],
}

/// A match, or the root of a tree without one.
#[derive(Clone, Copy)]
struct Record<'a> {
    root: QueryNode<'a>,
    found: Option<&'a Match<'a>>,
    location: TreeLocation<'a>,
}

impl<'a> Record<'a> {
    fn get_tree(self) -> &'a Tree {
        self.root.node().tree()
    }

    /// The sentence's text before and after the root.
    fn split_context(self) -> (&'a str, &'a str) {
        let (sentence, range) = (self.get_tree().sentence(), self.root.byte_range());
        let (text, origin) = (sentence.text(), sentence.origin());
        (&text[..range.start - origin], &text[range.end - origin..])
    }

    /// The line on which the root starts in running text, or else the line of its tree.
    fn find_line_number(self) -> u64 {
        let before = if self.location.is_running_text { self.split_context().0 } else { "" };
        self.location.line_number + before.matches('\n').count() as u64
    }

    fn get_named_node(self, name: &str) -> Option<QueryNode<'a>> {
        self.found?.get(name)
    }
}

impl MatchFormatter {
    pub fn new(args: &Args, pattern: &Pattern) -> Self {
        let markers = if ::console::colors_enabled() { TERMINAL_MARKERS } else { PLAIN_MARKERS };
        Self { format: args.format, penn: args.penn.clone(), pattern: pattern.clone(), markers }
    }

    /// The header of CSV output. Other formats have none.
    pub fn format_header(&self) -> String {
        let mut header = String::new();
        if self.format == OutputFormat::Csv {
            let mut row = CsvRow::new(&mut header);
            for column in CSV_COLUMNS {
                row.add_text(column);
            }
            for name in self.pattern.names() {
                let suffix = if CSV_COLUMNS.contains(&name.as_str()) { ".node" } else { "" };
                row.add_text(&format!("{name}{suffix}"));
            }
            row.finish();
        }
        header
    }

    pub fn write_match(&self, found: &Match, location: TreeLocation, output: &mut String) {
        self.write_record(Record { root: found.root(), found: Some(found), location }, output);
    }

    pub fn write_unmatched_tree(&self, tree: &Tree, location: TreeLocation, output: &mut String) {
        if let Some(root) = QueryNode::from_root(tree) {
            self.write_record(Record { root, found: None, location }, output);
        }
    }

    fn write_record(&self, record: Record, output: &mut String) {
        let result = match self.format {
            OutputFormat::Penn => self.write_penn(record, output),
            OutputFormat::Text => self.write_text(record, output),
            OutputFormat::Json => self.write_json(record, output),
            OutputFormat::Csv => {
                self.write_csv(record, output);
                Ok(())
            }
        };
        result.expect("writing to a String is infallible");
    }

    fn write_penn(&self, record: Record, output: &mut String) -> fmt::Result {
        let (penn, TreeLocation { file, line_number, tree_number, .. }) =
            (&self.penn, record.location);
        if penn.file_names {
            writeln!(output, "# {file}")?;
        }
        if penn.node_numbers && record.found.is_some() {
            return writeln!(output, "{tree_number}:{}", record.root.number());
        }
        if penn.tree_numbers {
            write!(output, "{tree_number}: ")?;
        }
        if penn.whole_tree || penn.node_names.is_empty() || record.found.is_none() {
            let tree_root = QueryNode::from_root(record.get_tree()).filter(|_| penn.whole_tree);
            return self.write_penn_node(tree_root.unwrap_or(record.root), output);
        }
        for name in &penn.node_names {
            match record.get_named_node(name) {
                Some(node) => self.write_penn_node(node, output)?,
                None => console::warn(format_args!("{file}:{line_number}: {name:?} is unbound")),
            }
        }
        // The tree number stands alone if every name is unbound.
        output.extend((penn.tree_numbers && !output.ends_with('\n')).then_some('\n'));
        Ok(())
    }

    fn write_penn_node(&self, node: QueryNode, output: &mut String) -> fmt::Result {
        if self.penn.label {
            write!(output, "{}", PennWord(&node.label_with_function_tags()))?;
        } else if self.penn.one_line {
            write!(output, "{node}")?;
        } else if self.penn.words {
            for (index, word) in node.words().enumerate() {
                output.extend((index > 0).then_some(' '));
                output.extend(to_printable_chars(word));
            }
        } else {
            node.write_indented(output)?;
            output.push('\n');
        }
        output.write_char('\n')
    }

    fn write_text(&self, record: Record, output: &mut String) -> fmt::Result {
        output.extend(to_printable_chars(record.location.file));
        write!(output, ":{}: ", record.find_line_number())?;
        let (before, after) = record.split_context();
        let [opening, closing] = if record.found.is_some() { self.markers } else { [""; 2] };
        for (text, suffix) in [(before, opening), (record.root.text(), closing), (after, "\n")] {
            for c in to_printable_chars(text) {
                output.extend((c != ' ' || !output.ends_with(' ')).then_some(c));
            }
            output.push_str(suffix);
        }
        Ok(())
    }

    fn write_json(&self, record: Record, output: &mut String) -> fmt::Result {
        let sentence = record.get_tree().sentence();
        JsonWriter::new(output).write_object(|json| {
            json.write_member("file", record.location.file)?;
            json.write_member("line", record.find_line_number())?;
            json.write_member("tree", record.location.tree_number)?;
            write_node_members(record.root, json)?;
            json.write_member("sentence", sentence.text())?;
            json.write_member("sentence_byte_start", sentence.origin())?;
            json.write_key("nodes")?;
            json.write_object(|json| {
                self.pattern.names().iter().try_for_each(|name| {
                    json.write_key(name)?;
                    match record.get_named_node(name) {
                        Some(node) => json.write_object(|json| write_node_members(node, json)),
                        None => json.write_value(None::<bool>),
                    }
                })
            })
        })?;
        output.write_char('\n')
    }

    fn write_csv(&self, record: Record, output: &mut String) {
        let (root, mut row) = (record.root, CsvRow::new(output));
        row.add_text(record.location.file)
            .add_number(record.find_line_number())
            .add_number(record.location.tree_number)
            .add_text(&root.label_with_function_tags())
            .add_number(root.byte_range().start)
            .add_number(root.byte_range().end)
            .add_text(root.text())
            .add_text(record.get_tree().sentence().text());
        for name in self.pattern.names() {
            row.add_text(record.get_named_node(name).map_or("", QueryNode::text));
        }
        row.finish();
    }
}

fn write_node_members(node: QueryNode, json: &mut JsonWriter<String>) -> fmt::Result {
    json.write_member("node", node.number())?;
    json.write_member("label", &*node.label_with_function_tags())?;
    json.write_member("token_start", node.token_range().start)?;
    json.write_member("token_end", node.token_range().end)?;
    json.write_member("byte_start", node.byte_range().start)?;
    json.write_member("byte_end", node.byte_range().end)?;
    json.write_member("text", node.text())?;
    json.write_member("penn", JsonString(node))
}
