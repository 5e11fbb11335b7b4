//! Vector clocks as persistent Patricia tries.
//!
//! In a look-back scan each workgroup knows of all earlier ones. Copies share their structure, and a
//! join skips what is shared, so that costs a few nodes for each hand-off and not a whole vector.

use std::sync::Arc;

/// How much of one party's past is known. Both bounds are exclusive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Times {
    /// Its accesses before this time have happened.
    pub ordered: u32,
    /// Its writes before this time have also left its caches.
    pub released: u32,
}

impl Times {
    pub fn max(self, other: Self) -> Self {
        Self {
            ordered: self.ordered.max(other.ordered),
            released: self.released.max(other.released),
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Clock(Option<Arc<Node>>);

struct Node {
    /// The bits above `bit` that all keys below share; a leaf's whole key.
    prefix: u64,
    /// The bit that picks a side; 0 in a leaf.
    bit: u64,
    body: Body,
}

enum Body {
    Leaf(Times),
    Branch([Arc<Node>; 2]),
}

impl Clock {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn get(&self, key: u64) -> Times {
        let mut next = self.0.as_ref();
        while let Some(node) = next {
            match &node.body {
                Body::Branch(sides) => next = Some(&sides[node.side(key)]),
                Body::Leaf(times) if node.prefix == key => return *times,
                Body::Leaf(_) => break,
            }
        }
        Times::default()
    }

    pub fn raise(&mut self, key: u64, times: Times) {
        self.join(&Self(Some(Node::new(key, 0, Body::Leaf(times)))));
    }

    pub fn join(&mut self, other: &Self) {
        match (&mut self.0, &other.0) {
            (_, None) => {}
            (None, _) => self.clone_from(other),
            (Some(own), Some(other)) => join_into(own, other),
        }
    }
}

impl Node {
    fn new(prefix: u64, bit: u64, body: Body) -> Arc<Self> {
        Arc::new(Self { prefix, bit, body })
    }

    fn side(&self, key: u64) -> usize {
        usize::from(key & self.bit != 0)
    }

    /// Whether `body` is what it holds already.
    fn has(&self, body: &Body) -> bool {
        match (&self.body, body) {
            (Body::Leaf(own), Body::Leaf(other)) => own == other,
            (Body::Branch(own), Body::Branch(other)) => {
                Arc::ptr_eq(&own[0], &other[0]) && Arc::ptr_eq(&own[1], &other[1])
            }
            _ => false,
        }
    }
}

fn above(key: u64, bit: u64) -> u64 {
    key & !(bit | (bit - 1))
}

/// Changes in place the nodes that no other clock shares.
fn join_into(own: &mut Arc<Node>, other: &Arc<Node>) {
    if let Some(Node {
        prefix,
        bit,
        body: Body::Branch(sides),
    }) = Arc::get_mut(own)
    {
        if *bit > other.bit && above(other.prefix, *bit) == *prefix {
            return join_into(&mut sides[usize::from(other.prefix & *bit != 0)], other);
        }
        if let Body::Branch(others) = &other.body
            && (*prefix, *bit) == (other.prefix, other.bit)
        {
            return sides
                .iter_mut()
                .zip(others)
                .for_each(|(own, other)| join_into(own, other));
        }
    }
    if !Arc::ptr_eq(own, other) {
        *own = join(own, other);
    }
}

fn join(a: &Arc<Node>, b: &Arc<Node>) -> Arc<Node> {
    if Arc::ptr_eq(a, b) {
        return a.clone();
    }
    // Of two equal nodes the same one always wins, so that equal clocks come to share.
    let rank = |node: &Arc<Node>| (node.bit, Arc::as_ptr(node));
    let (a, b) = if rank(a) > rank(b) { (a, b) } else { (b, a) };
    let is_level = (a.prefix, a.bit) == (b.prefix, b.bit);
    let body = match (&a.body, &b.body) {
        (Body::Leaf(x), Body::Leaf(y)) if is_level => Body::Leaf(x.max(*y)),
        (Body::Branch(x), Body::Branch(y)) if is_level => {
            Body::Branch([join(&x[0], &y[0]), join(&x[1], &y[1])])
        }
        (Body::Branch(sides), _) if a.bit > b.bit && above(b.prefix, a.bit) == a.prefix => {
            Body::Branch(match a.side(b.prefix) {
                0 => [join(&sides[0], b), sides[1].clone()],
                _ => [sides[0].clone(), join(&sides[1], b)],
            })
        }
        _ => {
            let bit = 1 << (a.prefix ^ b.prefix).ilog2();
            let sides = if a.prefix & bit == 0 { [a, b] } else { [b, a] };
            return Node::new(
                above(a.prefix, bit),
                bit,
                Body::Branch(sides.map(Arc::clone)),
            );
        }
    };
    let same = [a, b].into_iter().find(|node| node.has(&body));
    same.map_or_else(|| Node::new(a.prefix, a.bit, body), Arc::clone)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn agrees_with_a_map_under_random_joins() {
        let mut random = fastrand::Rng::with_seed(1);
        let keys: Vec<u64> = (0..40)
            .map(|_| random.u64(..) >> random.u32(..64))
            .collect();
        let mut all = vec![(Clock::default(), BTreeMap::<u64, Times>::new()); 6];
        for _ in 0..2000 {
            let (other, other_map) = all[random.usize(..6)].clone();
            let (clock, map) = &mut all[random.usize(..6)];
            let times = Times {
                ordered: random.u32(..1000),
                released: random.u32(..1000),
            };
            let mut added = vec![(keys[random.usize(..40)], times)];
            clock.raise(added[0].0, times);
            if random.u8(..8) == 0 {
                clock.join(&other);
                added.extend(other_map);
            }
            for (key, times) in added {
                let entry = map.entry(key).or_default();
                *entry = entry.max(times);
            }
            for key in &keys {
                assert_eq!(clock.get(*key), map.get(key).copied().unwrap_or_default());
            }
        }
    }
}
