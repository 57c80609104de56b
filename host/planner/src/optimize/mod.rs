//! The passes, in their order.

mod estimate;
mod keys;
mod numbering;
mod order;
mod prune;
mod pushdown;
mod region;
mod simplify;

pub use estimate::rows;

use crate::tree::{Column, Node, Query};
use std::mem::take;

/// `output` is renamed where a column turns out to be another.
pub fn optimize(query: &mut Query, mut root: Node, output: &mut [Column]) -> Node {
    simplify::simplify(query, &mut root, output);
    prune::prune(query, &mut root, output);
    // Conditions go down first, since decorrelation may have to hold a subquery's outer rows as it finds them.
    root = pushdown::push(query, root, Vec::new());
    root = crate::decorrelate::close(query, root);
    root = each_tree(query, root, |query, node| pushdown::push(query, node, Vec::new()));
    prune::prune(query, &mut root, output);
    root = each_tree(query, root, numbering::bound);
    each_tree(query, root, order::order)
}

fn each_tree(query: &mut Query, root: Node, pass: impl Fn(&mut Query, Node) -> Node) -> Node {
    for index in 0..query.shared.len() {
        let node = take(&mut query.shared[index].node);
        let node = pass(query, node);
        query.shared[index].rows = rows(query, &node);
        query.shared[index].node = node;
    }
    pass(query, root)
}
