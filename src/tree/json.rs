//! Writing trees as JSON.

use std::fmt::{self, Write};

use super::traversal::Event;
use super::{DependencyRef, JsonFixed, JsonWriter, NO_NODE, Node, Tree};

/// A literal key as JSON text between a comma and a colon, so that one call writes it.
macro_rules! encode_key {
    ($key:literal) => {
        concat!(",\"", $key, "\":")
    };
}

impl Tree {
    /// Writes the members `"tokens":[…],"tree":{…}` of a JSON object, without its braces.
    ///
    /// A token has `text`, `byte_start` and `byte_end`. A node has `label`, `token_start`,
    /// `token_end`, `byte_start`, `byte_end`, `posterior` if it has one, and `children`, which is
    /// empty for a preterminal. Words are not among the children. The empty tree is `null`.
    ///
    /// Once heads are found, a node also has `head_token`, and `head_child`, which is an index
    /// into `children` or `null`.
    ///
    /// In a tree with dependencies, a token also has `head`, which is an index into `tokens` or
    /// `null`, `relation` and `upos`. In one with function tags, a node has the array
    /// `function_tags`.
    pub fn write_json_fields(&self, out: &mut impl Write) -> fmt::Result {
        self.write_json_members(&mut JsonWriter::new(out))
    }

    /// Adds the members of [`Self::write_json_fields`] to the object that is open in `json`.
    pub fn write_json_members(&self, json: &mut JsonWriter<impl Write>) -> fmt::Result {
        self.write_json_members_with(json, |_, _| Ok(()))
    }

    /// As [`Self::write_json_members`]. `write_extra_members` adds members to each node.
    pub fn write_json_members_with<'a, W: Write>(
        &self,
        json: &mut JsonWriter<'a, W>,
        write_extra_members: impl Fn(&Node, &mut JsonWriter<'a, W>) -> fmt::Result,
    ) -> fmt::Result {
        json.write_key("tokens")?;
        json.write_array(
            self.sentence.words().zip(self.sentence.tokens()).enumerate(),
            |json, (index, (word, token))| {
                json.write_object(|json| {
                    json.write_encoded_member(encode_key!("text"), word)?;
                    json.write_encoded_member(encode_key!("byte_start"), token.byte_start)?;
                    json.write_encoded_member(encode_key!("byte_end"), token.byte_end)?;
                    let Some(token) = self.get_dependency(index) else { return Ok(()) };
                    let head = token.head().map(DependencyRef::index);
                    json.write_encoded_member(encode_key!("head"), head)?;
                    json.write_encoded_member(encode_key!("relation"), token.relation())?;
                    json.write_encoded_member(encode_key!("upos"), token.upos())
                })
            },
        )?;
        self.write_json_nodes(json, write_extra_members)
    }

    /// Adds only the member `"tree":{…}` to the object that is open in `json`.
    pub fn write_json_root(&self, json: &mut JsonWriter<impl Write>) -> fmt::Result {
        self.write_json_nodes(json, |_, _| Ok(()))
    }

    fn write_json_nodes<'a, W: Write>(
        &self,
        json: &mut JsonWriter<'a, W>,
        write_extra_members: impl Fn(&Node, &mut JsonWriter<'a, W>) -> fmt::Result,
    ) -> fmt::Result {
        json.write_key("tree")?;
        if self.nodes.is_empty() {
            return json.write_value(None::<bool>);
        }
        self.traverse(0, |event| match event {
            Event::Open(node) => {
                json.begin_object()?;
                json.write_encoded_member(encode_key!("label"), self.label(node))?;
                if !self.function_tags.is_empty() {
                    json.write_key("function_tags")?;
                    let tags = self.find_function_tags(node);
                    json.write_array(tags.iter(), |json, tag| json.write_value(tag))?;
                }
                json.write_encoded_member(encode_key!("token_start"), node.token_start)?;
                json.write_encoded_member(encode_key!("token_end"), node.token_end)?;
                json.write_encoded_member(encode_key!("byte_start"), node.byte_start)?;
                json.write_encoded_member(encode_key!("byte_end"), node.byte_end)?;
                write_extra_members(node, json)?;
                if node.posterior >= 0.0 {
                    json.write_encoded_member(
                        encode_key!("posterior"),
                        JsonFixed(node.posterior.into(), 6),
                    )?;
                }
                if node.head_token != NO_NODE {
                    json.write_encoded_member(encode_key!("head_token"), node.head_token)?;
                    json.write_encoded_member(
                        encode_key!("head_child"),
                        self.find_head_position(node),
                    )?;
                }
                json.write_prefix(concat!(encode_key!("children"), "["))
            }
            Event::Word(_) => Ok(()),
            Event::Close => json.end_array().and_then(|()| json.end_object()),
        })
    }

    /// The index of the head child among the children of `node`.
    fn find_head_position(&self, node: &Node) -> Option<usize> {
        let head = self.nodes.get(node.head_child as usize)?;
        self.children(head.parent as usize).position(|child| child == node.head_child as usize)
    }
}
