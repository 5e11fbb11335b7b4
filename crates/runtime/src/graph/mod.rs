//! Graphs of work: built by hand or by capture, then instantiated and launched.

mod capture;
mod dot;
mod executable;
mod user_object;

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex, Weak},
};

pub use capture::{Capture, CaptureMode, exchange_capture_mode};
pub(crate) use capture::{CapturedPoint, forbid_during_capture, forbid_null_stream};
pub use executable::{Executable, Mismatch};
pub use user_object::UserObject;

use crate::{Attributes, Error, Result, Stream, Work, lock, require};

#[derive(Default)]
pub struct Graph {
    /// In the order that they were added.
    nodes: Mutex<Vec<Arc<Node>>>,
    user_objects: Mutex<Vec<user_object::Share>>,
    /// The latest instantiation.
    executable: Mutex<Weak<Executable>>,
}

pub struct Node {
    graph: Weak<Graph>,
    /// The node that this one is a copy of.
    original: Weak<Node>,
    state: Mutex<NodeState>,
    pub attributes: Attributes,
    /// Memory that the program has been given a pointer to, in reading the node's parameters.
    pub lent: Mutex<Option<Box<dyn std::any::Any + Send>>>,
}

struct NodeState {
    work: Work,
    dependencies: Vec<Weak<Node>>,
    is_enabled: bool,
}

fn is(weak: &Weak<Node>, node: &Node) -> bool {
    std::ptr::eq(weak.as_ptr(), node)
}

impl Node {
    pub fn work(&self) -> Work {
        lock(&self.state).work.clone()
    }

    /// Changes the work, but never its kind.
    pub fn set_work(&self, work: Work) -> Result {
        work.check()?;
        let mut state = lock(&self.state);
        require(state.work.is_same_kind(&work), Error::InvalidValue)?;
        state.work = work;
        Ok(())
    }

    pub fn is_enabled(&self) -> bool {
        lock(&self.state).is_enabled
    }

    pub fn set_enabled(&self, is_enabled: bool) {
        lock(&self.state).is_enabled = is_enabled;
    }

    pub fn dependencies(&self) -> Vec<Arc<Self>> {
        lock(&self.state)
            .dependencies
            .iter()
            .filter_map(Weak::upgrade)
            .collect()
    }

    fn depends_on(&self, other: &Self) -> bool {
        lock(&self.state)
            .dependencies
            .iter()
            .any(|dependency| is(dependency, other))
    }

    pub fn dependents(&self) -> Vec<Arc<Self>> {
        let mut nodes = self
            .graph
            .upgrade()
            .map(|graph| graph.nodes())
            .unwrap_or_default();
        nodes.retain(|node| node.depends_on(self));
        nodes
    }

    pub fn destroy(&self) -> Result {
        let graph = self.graph.upgrade().ok_or(Error::InvalidValue)?;
        require(!self.work().manages_memory(), Error::NotSupported)?;
        let mut nodes = lock(&graph.nodes);
        nodes.retain(|node| !std::ptr::eq(&**node, self));
        for node in nodes.iter() {
            lock(&node.state)
                .dependencies
                .retain(|dependency| !is(dependency, self));
        }
        Ok(())
    }
}

impl Graph {
    pub fn nodes(&self) -> Vec<Arc<Node>> {
        lock(&self.nodes).clone()
    }

    /// Each as the earlier node and the later one.
    pub fn edges(&self) -> Vec<(Arc<Node>, Arc<Node>)> {
        let edges_into = |to: Arc<Node>| {
            to.dependencies()
                .into_iter()
                .map(move |from| (from, to.clone()))
        };
        self.nodes().into_iter().flat_map(edges_into).collect()
    }

    fn check_members<'a>(&self, nodes: impl IntoIterator<Item = &'a Arc<Node>>) -> Result {
        let mut seen = BTreeSet::new();
        let is_new_member = |node: &Arc<Node>| {
            std::ptr::eq(node.graph.as_ptr(), self) && seen.insert(Arc::as_ptr(node))
        };
        require(nodes.into_iter().all(is_new_member), Error::InvalidValue)
    }

    pub fn add(self: &Arc<Self>, work: Work, dependencies: &[Arc<Node>]) -> Result<Arc<Node>> {
        self.check_members(dependencies)?;
        work.check()?;
        if let Work::Free(pointer) = work {
            let is_freed =
                |node: &Arc<Node>| matches!(node.work(), Work::Free(freed) if freed == pointer);
            require(!self.nodes().iter().any(is_freed), Error::InvalidValue)?;
        }
        Ok(self.push(
            work,
            Weak::new(),
            dependencies.iter().map(Arc::downgrade).collect(),
        ))
    }

    fn push(
        self: &Arc<Self>,
        work: Work,
        original: Weak<Node>,
        dependencies: Vec<Weak<Node>>,
    ) -> Arc<Node> {
        let node = Arc::new(Node {
            graph: Arc::downgrade(self),
            original,
            state: Mutex::new(NodeState {
                work,
                dependencies,
                is_enabled: true,
            }),
            attributes: Attributes::default(),
            lent: Mutex::default(),
        });
        lock(&self.nodes).push(node.clone());
        node
    }

    pub fn add_edge(&self, from: &Arc<Node>, to: &Arc<Node>) -> Result {
        self.check_members([from, to])?;
        require(!to.depends_on(from), Error::InvalidValue)?;
        lock(&to.state).dependencies.push(Arc::downgrade(from));
        Ok(())
    }

    pub fn remove_edge(&self, from: &Arc<Node>, to: &Arc<Node>) -> Result {
        self.check_members([from, to])?;
        require(to.depends_on(from), Error::InvalidValue)?;
        lock(&to.state)
            .dependencies
            .retain(|dependency| !is(dependency, from));
        Ok(())
    }

    /// A copy for the program. Memory cannot belong to two graphs.
    pub fn duplicate(&self) -> Result<Arc<Self>> {
        let owns_memory = self.nodes().iter().any(|node| node.work().manages_memory());
        require(!owns_memory, Error::NotSupported).map(|()| self.deep_copy())
    }

    fn deep_copy(&self) -> Arc<Self> {
        let (copy, nodes) = (Arc::new(Self::default()), self.nodes());
        for node in &nodes {
            let work = match node.work() {
                Work::Graph(child) => Work::Graph(child.deep_copy()),
                work => work,
            };
            let twin = copy.push(work, Arc::downgrade(node), Vec::new());
            lock(&twin.attributes).clone_from(&lock(&node.attributes));
        }
        let twins = copy.nodes();
        for (twin, indices) in twins.iter().zip(dependency_indices(&nodes)) {
            let dependencies = indices
                .into_iter()
                .map(|index| Arc::downgrade(&twins[index]));
            lock(&twin.state).dependencies = dependencies.collect();
        }
        lock(&copy.user_objects).clone_from(&lock(&self.user_objects));
        copy
    }

    /// This graph's copy of a node of the graph that it was copied from, in child graphs too.
    pub fn copy_of(&self, original: &Node) -> Result<Arc<Node>> {
        let nodes = self.nodes();
        let own = nodes
            .iter()
            .find(|node| is(&node.original, original))
            .cloned();
        let in_child = |node: &Arc<Node>| match node.work() {
            Work::Graph(child) => child.copy_of(original).ok(),
            _ => None,
        };
        own.or_else(|| nodes.iter().find_map(in_child))
            .ok_or(Error::InvalidValue)
    }

    /// The nodes in an order that respects the edges; `None` if there is a cycle. Taking the latest
    /// of the ready nodes first brings out a missing edge.
    fn order(&self, latest_first: bool) -> Option<Vec<Arc<Node>>> {
        let nodes = self.nodes();
        let dependencies = dependency_indices(&nodes);
        let mut unmet: Vec<_> = dependencies.iter().map(Vec::len).collect();
        let mut dependents = vec![Vec::new(); nodes.len()];
        for (index, dependencies) in dependencies.iter().enumerate() {
            dependencies
                .iter()
                .for_each(|&dependency| dependents[dependency].push(index));
        }
        let mut ready: BTreeSet<_> = (0..nodes.len())
            .filter(|&index| unmet[index] == 0)
            .collect();
        let mut order = Vec::new();
        while let Some(index) = if latest_first {
            ready.pop_last()
        } else {
            ready.pop_first()
        } {
            order.push(nodes[index].clone());
            for &dependent in &dependents[index] {
                unmet[dependent] -= 1;
                if unmet[dependent] == 0 {
                    ready.insert(dependent);
                }
            }
        }
        (order.len() == nodes.len()).then_some(order)
    }

    fn is_acyclic(&self) -> bool {
        let is_sound =
            |node: &Arc<Node>| !matches!(node.work(), Work::Graph(child) if !child.is_acyclic());
        self.order(false)
            .is_some_and(|nodes| nodes.iter().all(is_sound))
    }

    /// Branches run one after another.
    pub(crate) fn enqueue(&self, stream: &Stream) {
        let order = self
            .order(stream.device.config.late_start)
            .unwrap_or_default();
        let mut branches = crate::sanitizer::Branches::new(stream);
        for node in &order {
            let enqueue = || {
                _ = node
                    .is_enabled()
                    .then(|| node.work().enqueue(stream, false))
            };
            let Some(branches) = &mut branches else {
                enqueue();
                continue;
            };
            let dependencies = lock(&node.state).dependencies.clone();
            let dependencies: Vec<_> = dependencies.iter().map(|one| one.as_ptr().addr()).collect();
            branches.enqueue(Arc::as_ptr(node).addr(), &dependencies, enqueue);
        }
        drop(branches);
        let shares = lock(&self.user_objects).clone();
        if !shares.is_empty() {
            stream.push(false, move || drop(shares));
        }
    }
}

/// The positions in `nodes` of each node's dependencies.
fn dependency_indices(nodes: &[Arc<Node>]) -> Vec<Vec<usize>> {
    let positions: HashMap<_, _> = nodes.iter().map(Arc::as_ptr).zip(0..).collect();
    let indices = |node: &Arc<Node>| {
        let dependencies = &lock(&node.state).dependencies;
        dependencies
            .iter()
            .filter_map(|weak| positions.get(&weak.as_ptr()).copied())
            .collect()
    };
    nodes.iter().map(indices).collect()
}

impl Work {
    fn is_same_kind(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }

    fn manages_memory(&self) -> bool {
        matches!(self, Self::Allocate(_) | Self::Free(_))
    }
}
