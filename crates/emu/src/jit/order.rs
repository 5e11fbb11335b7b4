//! Puts the nodes that are needed in order. A value is computed just before its first use, so a
//! chain of instructions runs on eight lanes at a time without leaving the host's registers.

use super::build::{Item, Unit};
use super::graph::{Graph, Id, Kind};

/// The node that has the value: [`Kind::After`] only ties it to a guard.
pub(super) fn carrier(graph: &Graph, mut id: Id) -> Id {
    while graph[id].kind == Kind::After {
        id = graph[id].operands()[0];
    }
    id
}

pub(super) fn order(unit: &Unit) -> Vec<Id> {
    let graph = &unit.graph;
    let mut is_used = vec![false; graph.nodes.len()];
    for item in &unit.items {
        if let Item::Required(id) = item {
            is_used[id.index()] = true;
        }
    }
    for (index, node) in graph.nodes.iter().enumerate().rev() {
        if is_used[index] {
            node.operands()
                .iter()
                .for_each(|operand| is_used[operand.index()] = true);
        }
    }
    let (mut order, mut is_placed, mut stack) =
        (Vec::new(), vec![false; graph.nodes.len()], Vec::new());
    for &(Item::Required(root) | Item::IfUsed(root)) in &unit.items {
        stack.extend(Some(root).filter(|root| is_used[root.index()] && !is_placed[root.index()]));
        while let Some(&id) = stack.last() {
            // The longest chain goes first, so that short ones do not wait in registers.
            let missing = graph[id]
                .operands()
                .iter()
                .filter(|operand| !is_placed[operand.index()]);
            if let Some(&operand) =
                missing.min_by_key(|&&operand| std::cmp::Reverse(graph[operand].depth))
            {
                stack.push(operand);
                continue;
            }
            stack.pop();
            is_placed[id.index()] = true;
            if graph[id].kind != Kind::After {
                order.push(id);
            }
        }
    }
    order
}
