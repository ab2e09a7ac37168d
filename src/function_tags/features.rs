//! A phrase's features. Grammar files store their hashes, so a change here is a change of the file
//! format.

use xxhash_rust::xxh3::xxh3_64;

use crate::Result;
use crate::memory::Grow;
use crate::text::Forms;
use crate::tree::{NO_NODE, Node, Tree, is_punctuation_tag};

/// The bits of a feature's key.
pub(super) const KEY_BITS: u32 = 31;
pub(super) const FEATURE_COUNT: usize = 58;

/// The most bytes of a word that are hashed.
const MAX_WORD_BYTES: usize = 24;
/// The most labels that a hash of a sequence of children or siblings includes.
const MAX_SEQUENCE_LEN: usize = 5;

/// Hashes of a token in lower case. All are 0 for an absent token.
#[derive(Clone, Copy, Default)]
struct TokenHashes {
    word: u32,
    /// The first four bytes, which stand in for a lemma.
    stem: u32,
    suffix: u32,
    /// The length of a token with digits, or else whether it is capitalized.
    shape: u32,
    tag: u32,
}

impl TokenHashes {
    fn new(form: &str) -> Self {
        let mut buffer = [0; MAX_WORD_BYTES];
        let word = &mut buffer[..form.len().min(MAX_WORD_BYTES)];
        for (target, byte) in word.iter_mut().zip(form.bytes()) {
            *target = if byte.is_ascii_digit() { b'0' } else { byte.to_ascii_lowercase() };
        }
        let shape = match word.contains(&b'0') {
            true => 3 + word.len().min(6) as u32,
            false => 1 + u32::from(form.starts_with(char::is_uppercase)),
        };
        let [word, stem, suffix] =
            [&*word, &word[..word.len().min(4)], &word[word.len().saturating_sub(3)..]]
                .map(hash_bytes);
        Self { word, stem, suffix, shape, tag: 0 }
    }
}

/// What the features use of one node. Its siblings and children exclude punctuation.
#[derive(Clone, Copy)]
struct NodeContext {
    label: u32,
    previous_sibling: u32,
    next_sibling: u32,
    /// The hash of the labels of its first children.
    children: u32,
    /// The first phrase among the children after its head child, such as a preposition's object.
    complement: u32,
    /// The hash of the labels of its parent's first children after the head child and before it.
    inner_siblings: u32,
}

const ABSENT_NODE: NodeContext = NodeContext {
    label: 0,
    previous_sibling: NO_NODE,
    next_sibling: NO_NODE,
    children: 0,
    complement: NO_NODE,
    inner_siblings: 0,
};

fn hash_bytes(bytes: &[u8]) -> u32 {
    xxh3_64(bytes) as u32
}

#[inline(always)]
fn combine_hashes(parts: &[u32]) -> u32 {
    let mix = |state: u64, &part: &u32| {
        (state.rotate_left(29) ^ u64::from(part)).wrapping_mul(0x9E37_79B9_7F4A_7C15)
    };
    (parts.iter().fold(1, mix) >> 32) as u32
}

/// The hashes of one tree's tokens and nodes.
#[derive(Default)]
pub(super) struct FeatureExtractor {
    forms: Forms,
    tokens: Vec<TokenHashes>,
    nodes: Vec<NodeContext>,
}

impl FeatureExtractor {
    pub fn reserve(
        &mut self,
        node_count: usize,
        token_count: usize,
        byte_count: usize,
    ) -> Result<()> {
        self.forms.reserve(token_count, byte_count)?;
        self.tokens.try_reserve_total(token_count)?;
        self.nodes.try_reserve_total(node_count)
    }

    /// Reads a tree that has heads, in linear time.
    pub fn load(&mut self, tree: &Tree) -> Result<()> {
        self.forms.set(tree.sentence())?;
        self.tokens.clear();
        for index in 0..self.forms.len() {
            self.tokens.try_push(TokenHashes::new(self.forms.get(index)))?;
        }
        self.nodes.clear();
        for node in tree.nodes() {
            let label = hash_bytes(tree.label(node).as_bytes());
            self.nodes.try_push(NodeContext { label, ..ABSENT_NODE })?;
            if node.is_tag() {
                self.tokens[node.token_start as usize].tag = label;
            }
        }
        (0..tree.nodes().len()).for_each(|index| self.link_children(tree, index));
        Ok(())
    }

    fn link_children(&mut self, tree: &Tree, parent: usize) {
        let (nodes, contexts) = (tree.nodes(), &mut self.nodes);
        let is_punctuation =
            |child: usize| nodes[child].is_tag() && is_punctuation_tag(tree.label(&nodes[child]));
        let (mut previous, mut inner_siblings, mut inner_count) = (NO_NODE, 0, 0);
        for (position, child) in
            tree.children(parent).filter(|&child| !is_punctuation(child)).enumerate()
        {
            let label = contexts[child].label;
            if position < MAX_SEQUENCE_LEN {
                contexts[parent].children = combine_hashes(&[contexts[parent].children, label]);
            }
            if let Some(sibling) = contexts.get_mut(previous as usize) {
                sibling.next_sibling = child as u32;
            }
            contexts[child].previous_sibling = std::mem::replace(&mut previous, child as u32);
            if child as u32 > nodes[parent].head_child {
                contexts[child].inner_siblings = inner_siblings;
                inner_count += 1;
                if inner_count <= MAX_SEQUENCE_LEN {
                    inner_siblings = combine_hashes(&[inner_siblings, label]);
                }
                if contexts[parent].complement == NO_NODE && !nodes[child].is_tag() {
                    contexts[parent].complement = child as u32;
                }
            }
        }
    }

    pub fn get_label_hash(&self, index: usize) -> u32 {
        self.nodes[index].label
    }

    /// The keys of the features of node `index` of the loaded tree, which is not the root.
    pub fn extract_features(&self, nodes: &[Node], index: usize) -> [u32; FEATURE_COUNT] {
        let get_context = |index: u32| self.nodes.get(index as usize).unwrap_or(&ABSENT_NODE);
        let get_token = |index: u32| self.tokens.get(index as usize).copied().unwrap_or_default();
        let get_head =
            |index: u32| get_token(nodes.get(index as usize).map_or(NO_NODE, |n| n.head_token));
        let get_parent = |index: u32| nodes.get(index as usize).map_or(NO_NODE, |node| node.parent);

        let (node, own) = (&nodes[index], &self.nodes[index]);
        let (parent_node, grandparent_index) =
            (&nodes[node.parent as usize], get_parent(node.parent));
        let (parent, grandparent) = (get_context(node.parent), get_context(grandparent_index));
        let (previous, next) = (get_context(own.previous_sibling), get_context(own.next_sibling));
        let (before_previous, after_next) =
            (get_context(previous.previous_sibling).label, get_context(next.next_sibling).label);
        let (previous_head, next_head) =
            (get_head(own.previous_sibling), get_head(own.next_sibling));
        let head = get_token(node.head_token);
        let object = get_head(own.complement);
        let object_label = get_context(own.complement).label;
        let object_first =
            get_token(nodes.get(own.complement as usize).map_or(NO_NODE, |node| node.token_start));
        let (governor, outer_governor) = (get_head(node.parent), get_head(grandparent_index));
        let (first, last) = (get_token(node.token_start), get_token(node.token_end - 1));
        let second = get_token(if node.token_end - node.token_start > 1 {
            node.token_start + 1
        } else {
            NO_NODE
        });
        let (before, after) =
            (get_token(node.token_start.wrapping_sub(1)), get_token(node.token_end));
        let side = ((index as u32).cmp(&parent_node.head_child) as i32 + 1) as u32;
        let length = (node.token_end - node.token_start).ilog2().min(4);
        let label = own.label;
        let position = combine_hashes(&[label, parent.label, side]);

        let templates: [&[u32]; FEATURE_COUNT] = [
            // The configuration.
            &[position],
            &[position, grandparent.label],
            &[position, previous.label],
            &[position, next.label],
            &[position, previous.label, next.label],
            &[position, previous.label, before_previous],
            &[position, next.label, after_next],
            &[position, own.inner_siblings],
            &[position, parent.children],
            &[position, own.children],
            &[position, own.children, head.tag],
            &[position, length],
            &[position, before.word],
            &[position, after.word],
            &[position, before.tag, after.tag],
            &[position, head.tag, object.tag],
            &[position, grandparent.label, own.children, head.tag, previous.label],
            // The phrase's words.
            &[head.word],
            &[label, head.word],
            &[position, head.word],
            &[position, head.word, own.inner_siblings],
            &[label, head.suffix],
            &[label, head.tag, first.shape, last.shape],
            &[label, first.word],
            &[position, first.word],
            &[label, first.word, second.word],
            &[label, first.word, head.word],
            &[label, last.word],
            &[position, first.tag, last.tag],
            &[position, head.word, next.label],
            // Its complement.
            &[object.word],
            &[label, object.stem],
            &[label, object.suffix],
            &[label, head.word, object.word],
            &[label, head.word, object.suffix],
            &[label, head.word, object_label, object.tag, object.shape],
            &[label, head.word, object_first.word],
            &[label, head.word, get_context(own.complement).children],
            // Its parent's head.
            &[side, parent.label, governor.word],
            &[side, parent.label, governor.stem],
            &[position, governor.word],
            &[position, governor.stem],
            &[position, governor.word, own.inner_siblings],
            &[position, governor.stem, next.label],
            &[position, governor.stem, head.word],
            &[position, governor.stem, head.tag, own.children],
            &[position, governor.tag],
            &[position, governor.tag, head.word],
            &[position, governor.tag, grandparent.label, own.inner_siblings],
            &[position, governor.word, get_head(parent.previous_sibling).tag, parent.children],
            // The wider context.
            &[position, governor.word, outer_governor.tag, grandparent.label],
            &[position, outer_governor.word],
            &[position, governor.word, get_head(parent.previous_sibling).word],
            &[position, previous_head.word],
            &[position, previous_head.tag, previous.label, head.word],
            &[position, next_head.tag, next.label],
            &[position, next_head.word],
            &[position, head.word, next_head.tag],
        ];
        std::array::from_fn(|template| {
            combine_hashes(&[template as u32, combine_hashes(templates[template])])
                >> (32 - KEY_BITS)
        })
    }
}
