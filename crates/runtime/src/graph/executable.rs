//! An instantiated graph.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicU32, Ordering::Relaxed},
};

use super::{Graph, Node, dependency_indices};
use crate::{
    Config, Error, Result, Stream, Work, lock, memory::Place, queue::Point, report, require,
    sanitizer::Past,
};

pub struct Executable {
    pub flags: u64,
    graph: Arc<Graph>,
    /// The end of the latest launch; launches never overlap.
    latest: Mutex<Option<Point>>,
    past: Past,
}

/// Why a graph cannot replace an executable's, as a `hipGraphExecUpdateResult`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mismatch {
    Topology = 2,
    NodeType = 3,
    Parameters = 5,
    Device = 7,
}

impl Executable {
    const AUTO_FREE_ON_LAUNCH: u64 = 1;

    pub fn new(graph: &Graph, flags: u64) -> Result<Arc<Self>> {
        require(graph.is_acyclic(), Error::InvalidValue)?;
        // Two executables would share the addresses of the graph's allocations.
        let mut latest = lock(&graph.executable);
        let allocates = graph
            .nodes()
            .iter()
            .any(|node| matches!(node.work(), Work::Allocate(_)));
        require(
            !allocates || latest.strong_count() == 0,
            Error::NotSupported,
        )?;
        if Config::get().variables.dump_graphs {
            static NEXT: AtomicU32 = AtomicU32::new(1);
            let path = format!(
                "graph_{}_dot_print_{}",
                std::process::id(),
                NEXT.fetch_add(1, Relaxed)
            );
            report::dump(&path, graph.to_dot(true).as_bytes());
        }
        let executable = Arc::new(Self {
            flags,
            graph: graph.deep_copy(),
            latest: Mutex::default(),
            past: Past::default(),
        });
        *latest = Arc::downgrade(&executable);
        Ok(executable)
    }

    /// The executable's own copy of a node.
    pub fn node(&self, original: &Node) -> Result<Arc<Node>> {
        self.graph.copy_of(original)
    }

    pub fn set_work(&self, original: &Node, work: Work) -> Result {
        let node = self.node(original)?;
        compare(&node.work(), &work).or(Err(Error::InvalidValue))?;
        node.set_work(work)
    }

    /// Takes the parameters of a graph of the same shape, or names the node that differs.
    pub fn update(&self, graph: &Graph) -> std::result::Result<(), (Mismatch, Option<Arc<Node>>)> {
        compare_graphs(&self.graph, graph)?;
        take_parameters(&self.graph, graph);
        Ok(())
    }

    pub fn launch(&self, stream: &Stream) -> Result {
        if let Some(capture) = stream.capturing()? {
            return capture.add(stream, Work::Graph(self.graph.duplicate()?));
        }
        let mut latest = lock(&self.latest);
        if self.flags & Self::AUTO_FREE_ON_LAUNCH == 0 {
            self.check_memory_was_freed(latest.is_some())?;
        }
        if let Some(earlier) = latest.take() {
            stream.push(false, move || earlier.wait());
        }
        self.past.precede(stream);
        self.graph.enqueue(stream);
        self.past.record(stream);
        *latest = Some(stream.push(false, || ()));
        Ok(())
    }

    /// Memory that the graph leaves allocated must be freed before it runs again.
    fn check_memory_was_freed(&self, has_run: bool) -> Result {
        let works: Vec<_> = self.graph.nodes().iter().map(|node| node.work()).collect();
        for work in &works {
            let Work::Allocate(memory) = work else {
                continue;
            };
            let frees_it =
                |work: &Work| matches!(work, Work::Free(freed) if *freed == memory.pointer());
            if has_run && !works.iter().any(frees_it) {
                memory.device.drain();
                require(!memory.is_live(), Error::InvalidValue)?;
            }
        }
        Ok(())
    }
}

fn compare_graphs(
    old: &Graph,
    new: &Graph,
) -> std::result::Result<(), (Mismatch, Option<Arc<Node>>)> {
    let (old, new) = (old.nodes(), new.nodes());
    if old.len() != new.len() {
        return Err((Mismatch::Topology, None));
    }
    let edges = dependency_indices(&old)
        .into_iter()
        .zip(dependency_indices(&new));
    for ((old, new), (mut old_edges, mut new_edges)) in old.iter().zip(&new).zip(edges) {
        old_edges.sort_unstable();
        new_edges.sort_unstable();
        let blame = |mismatch| (mismatch, Some(new.clone()));
        compare(&old.work(), &new.work()).map_err(blame)?;
        if old_edges != new_edges {
            return Err(blame(Mismatch::Topology));
        }
    }
    Ok(())
}

fn compare(old: &Work, new: &Work) -> std::result::Result<(), Mismatch> {
    let side = |place: &Place| place.device().is_some();
    match (old, new) {
        _ if !old.is_same_kind(new) => Err(Mismatch::NodeType),
        (Work::Graph(old), Work::Graph(new)) => compare_graphs(old, new).map_err(|(why, _)| why),
        (Work::Kernel(old), Work::Kernel(new))
            if old.function.device() != new.function.device() =>
        {
            Err(Mismatch::Device)
        }
        (Work::Copy(old), Work::Copy(new))
            if old.direction != new.direction
                && (side(&old.to), side(&old.from)) != (side(&new.to), side(&new.from)) =>
        {
            Err(Mismatch::Parameters)
        }
        _ => Ok(()),
    }
}

fn take_parameters(old: &Graph, new: &Graph) {
    for (old, new) in old.nodes().iter().zip(new.nodes()) {
        match (old.work(), new.work()) {
            (Work::Graph(old), Work::Graph(new)) => take_parameters(&old, &new),
            (_, work) => lock(&old.state).work = work,
        }
    }
}
