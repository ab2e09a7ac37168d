//! How often a sentence's derivations use each rule.

use super::Forest;

impl Forest {
    /// After an outside pass, visits each edge: its node's symbol and start, its rule, which is
    /// none over a word, and its posterior.
    pub fn for_each_use(&self, mut visit: impl FnMut(u32, u32, u32, f32)) {
        for node in self.order.iter().map(|&id| &self.nodes[id as usize]) {
            for edge in &self.edges[node.edges.range()] {
                visit(node.symbol, node.start, edge.rule, edge.posterior);
            }
        }
    }
}
