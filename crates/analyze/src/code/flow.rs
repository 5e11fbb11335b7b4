//! Basic blocks and loops.

use std::ops::Range;

use super::{Code, Control};

pub(crate) struct Block {
    pub ops: Range<usize>,
    pub successors: Vec<usize>,
    /// How many loops hold it.
    pub depth: u32,
}

pub(crate) struct Loop {
    pub header: usize,
    pub blocks: Vec<usize>,
}

#[derive(Default)]
pub(crate) struct Flow {
    pub blocks: Vec<Block>,
    /// The reachable blocks, each before its successors except around a loop.
    pub order: Vec<usize>,
    pub loops: Vec<Loop>,
}

impl Flow {
    /// `entries` are the first instructions of the routines.
    pub fn of(code: &Code, entries: &[usize]) -> Self {
        let mut starts = entries.to_vec();
        starts.push(0);
        for (index, op) in code.ops.iter().enumerate() {
            if !matches!(op.traits.control, Control::Next | Control::Call) {
                starts.push(index + 1);
                starts.extend(code.branch_target(index));
            }
        }
        starts.push(code.ops.len());
        starts.sort_unstable();
        starts.dedup();
        let block_at = |op: usize| starts[..starts.len() - 1].binary_search(&op).ok();
        let block = |bounds: &[usize]| {
            let last = bounds[1] - 1;
            let next = code.ops[last].falls_through().then_some(bounds[1]);
            let successors = code.branch_target(last).into_iter().chain(next);
            Block {
                ops: bounds[0]..bounds[1],
                successors: successors.filter_map(block_at).collect(),
                depth: 0,
            }
        };
        let mut flow = Self {
            blocks: starts.windows(2).map(block).collect(),
            ..Self::default()
        };
        flow.sort(entries.iter().filter_map(|&entry| block_at(entry)));
        flow.find_loops();
        flow
    }

    pub fn block_of(&self, op: usize) -> &Block {
        &self.blocks[self.blocks.partition_point(|block| block.ops.end <= op)]
    }

    fn sort(&mut self, roots: impl Iterator<Item = usize>) {
        let mut is_seen = vec![false; self.blocks.len()];
        for root in roots {
            let mut path = Vec::new();
            if !std::mem::replace(&mut is_seen[root], true) {
                path.push((root, self.blocks[root].successors.iter()));
            }
            while let Some((block, successors)) = path.last_mut() {
                match successors.find(|&&next| !std::mem::replace(&mut is_seen[next], true)) {
                    Some(&next) => path.push((next, self.blocks[next].successors.iter())),
                    None => {
                        self.order.push(*block);
                        path.pop();
                    }
                }
            }
        }
        self.order.reverse();
    }

    fn find_loops(&mut self) {
        let mut rank = vec![0; self.blocks.len()];
        let mut predecessors = vec![Vec::new(); self.blocks.len()];
        for (place, &block) in self.order.iter().enumerate() {
            rank[block] = place;
            for &next in &self.blocks[block].successors {
                predecessors[next].push(block);
            }
        }
        let mut latest_loop = vec![usize::MAX; self.blocks.len()];
        for &header in &self.order {
            let is_inside = |&&block: &&usize| rank[block] >= rank[header];
            let mut pending: Vec<_> = predecessors[header].iter().filter(is_inside).collect();
            if pending.is_empty() {
                continue;
            }
            let mut blocks = vec![header];
            latest_loop[header] = header;
            while let Some(&block) = pending.pop() {
                if std::mem::replace(&mut latest_loop[block], header) != header {
                    blocks.push(block);
                    pending.extend(predecessors[block].iter().filter(is_inside));
                }
            }
            for &block in &blocks {
                self.blocks[block].depth += 1;
            }
            self.loops.push(Loop { header, blocks });
        }
    }
}
