//! Binary serialization of trees, for sending them to another process.

use std::sync::Arc;

use super::dependencies::validate_arcs;
use super::{
    ByteReader, ByteWriter, Dependency, FunctionTags, Labels, NO_NODE, Tree, TreeBuilder,
    create_decode_error,
};
use crate::Result;
use crate::memory::Grow;

/// The header of a tree with its label table.
const TREE_MAGIC: &[u8; 4] = b"PLT1";
/// The header of a tree without its label table.
const NODES_MAGIC: &[u8; 4] = b"PLN1";

impl Tree {
    /// Serializes the sentence, the nodes and the label table for [`Self::from_bytes`].
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut writer = ByteWriter::new(TREE_MAGIC)?;
        Labels::encode(self.labels(), &mut writer)?;
        self.encode(&mut writer).map(|()| writer.into_bytes())
    }

    /// Deserializes the output of [`Self::to_bytes`]. Bytes that do not describe a well-formed
    /// tree give an error of the kind [`InvalidInput`](crate::ErrorKind::InvalidInput).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut reader = ByteReader::new(bytes, TREE_MAGIC)?;
        let labels = Labels::decode(&mut reader)?;
        let tree = Self::decode(&mut reader, labels.as_ref())?;
        reader.finish().map(|()| tree)
    }

    /// As [`Self::to_bytes`], for many trees whose shared table of [`Self::labels`] is sent once,
    /// with [`Labels::to_bytes`].
    pub fn to_bytes_without_labels(&self) -> Result<Vec<u8>> {
        let mut writer = ByteWriter::new(NODES_MAGIC)?;
        self.encode(&mut writer).map(|()| writer.into_bytes())
    }

    /// As [`Self::from_bytes`], for the output of [`Self::to_bytes_without_labels`].
    pub fn from_bytes_with_labels(bytes: &[u8], labels: &Arc<Labels>) -> Result<Self> {
        let mut reader = ByteReader::new(bytes, NODES_MAGIC)?;
        let tree = Self::decode(&mut reader, Some(labels))?;
        reader.finish().map(|()| tree)
    }

    /// Writes everything but the table of the nodes' labels.
    pub(crate) fn encode(&self, writer: &mut ByteWriter) -> Result<()> {
        writer.write_str(self.sentence.text())?;
        writer.write_usize(self.sentence.origin())?;
        writer.write_usize(self.sentence.len())?;
        let mut previous_end = self.sentence.origin();
        for (index, token) in self.sentence.tokens().iter().enumerate() {
            writer.write_usize(token.byte_start - previous_end)?;
            writer.write_usize(token.byte_end - token.byte_start)?;
            writer.write_str(self.sentence.find_joined_word(index).unwrap_or(""))?;
            writer.write_bool(self.sentence.is_attached(index))?;
            previous_end = token.byte_end;
        }
        writer.write_usize(self.nodes.len())?;
        for node in &self.nodes {
            // The increment wraps `NO_NODE` to 0, which takes one byte.
            let heads = [node.head_child, node.head_token].map(|index| index.wrapping_add(1));
            for value in [node.label, node.token_start, node.token_end, heads[0], heads[1]] {
                writer.write_u32(value)?;
            }
            writer.write_f32(node.posterior)?;
        }
        writer.write_bool(!self.function_tags.is_empty())?;
        self.function_tags.iter().try_for_each(|tags| writer.write_u32(tags.bits()))?;
        Labels::encode(self.dependency_labels(), writer)?;
        for &Dependency { head, relation, upos } in &self.dependencies {
            for value in [head.wrapping_add(1), relation, upos] {
                writer.write_u32(value)?;
            }
        }
        Ok(())
    }

    /// Reads and validates what [`Self::encode`] wrote.
    pub(crate) fn decode(reader: &mut ByteReader, labels: Option<&Arc<Labels>>) -> Result<Self> {
        let mut tree = Self { labels: labels.cloned(), ..Self::default() };
        tree.decode_sentence(reader)?;
        let label_count = labels.map_or(0, |labels| labels.len());
        let node_count = reader.read_length()?;
        tree.nodes.try_reserve_total(node_count)?;
        let mut builder = TreeBuilder::new(&mut tree);
        for index in 0..node_count {
            let label = reader.read_u32()?;
            if label as usize >= label_count {
                return Err(create_decode_error(format_args!(
                    "the label of node {index} must be below {label_count}, got {label}"
                )));
            }
            let node = (builder.add_node(label, reader.read_u32()?..reader.read_u32()?))
                .map_err(|error| error.at("invalid serialized data"))?;
            node.head_child = reader.read_u32()?.wrapping_sub(1);
            node.head_token = reader.read_u32()?.wrapping_sub(1);
            node.posterior = reader.read_f32()?;
        }
        if reader.read_bool()? {
            for tags in tree.reset_function_tags()? {
                *tags = FunctionTags::from_bits(reader.read_u32()?);
            }
        }
        tree.decode_dependencies(reader)?;
        tree.validate_heads().map(|()| tree)
    }

    fn decode_dependencies(&mut self, reader: &mut ByteReader) -> Result<()> {
        let Some(labels) = Labels::decode(reader)? else { return Ok(()) };
        let dependencies = self.reset_dependencies(&labels)?;
        for (index, dependency) in dependencies.iter_mut().enumerate() {
            let head = reader.read_u32()?.wrapping_sub(1);
            let (relation, upos) = (reader.read_u32()?, reader.read_u32()?);
            if relation.max(upos) as usize >= labels.len() {
                return Err(create_decode_error(format_args!(
                    "relation and upos of token {index} must be below {}, got {relation} and {upos}",
                    labels.len()
                )));
            }
            *dependency = Dependency { head, relation, upos };
        }
        validate_arcs(dependencies.len(), |index| dependencies[index].head_index())
            .map_err(|error| error.at("invalid serialized data"))
    }

    fn decode_sentence(&mut self, reader: &mut ByteReader) -> Result<()> {
        let (text, origin) = (reader.read_str()?, reader.read_usize()?);
        let max_origin = isize::MAX as usize - text.len();
        if origin > max_origin {
            let cause = format_args!("origin must be at most {max_origin}, got {origin}");
            return Err(create_decode_error(cause));
        }
        self.sentence.set_text(text, origin)?;
        let mut end = 0usize;
        for index in 0..reader.read_length()? {
            let start = end.saturating_add(reader.read_usize()?);
            end = start.saturating_add(reader.read_usize()?);
            if text.get(start..end).is_none_or(str::is_empty) {
                return Err(create_decode_error(format_args!(
                    "token {index} must be a non-empty range of whole characters in 0..{}, got \
                     {start}..{end}",
                    text.len()
                )));
            }
            self.sentence.push_token(start, end)?;
            match reader.read_str()? {
                "" => {}
                word => self.sentence.set_joined_word(&[word])?,
            }
            if reader.read_bool()? {
                self.sentence.attach_token(index)?;
            }
        }
        Ok(())
    }

    fn validate_heads(&self) -> Result<()> {
        for (index, node) in self.nodes.iter().enumerate() {
            let (head_child, head_token) = (node.head_child, node.head_token);
            let parent = self.nodes.get(head_child as usize).map(|child| child.parent as usize);
            if head_child != NO_NODE && parent != Some(index) {
                return Err(create_decode_error(format_args!(
                    "head_child of node {index} must be one of its children, got {head_child}"
                )));
            }
            let span = node.token_start..node.token_end;
            if head_token != NO_NODE && !span.contains(&head_token) {
                return Err(create_decode_error(format_args!(
                    "head_token of node {index} must be in {span:?}, got {head_token}"
                )));
            }
        }
        Ok(())
    }
}
