//! What a stream runs and a graph's node holds.

use std::{sync::Arc, time::Duration};

use crate::{
    Event, Result, Stream, device_failure,
    graph::Graph,
    kernel::Call,
    log::{self, Log},
    memory::{self, Fill, GraphMemory, Place, Pointer, Transfer},
    sanitizer::{self, Ticket},
};

#[derive(Clone)]
pub enum Work {
    Kernel(Arc<Call>),
    Copy(Transfer),
    Fill(Fill),
    Host(HostFunction),
    Graph(Arc<Graph>),
    Empty,
    WaitEvent(Arc<Event>),
    RecordEvent(Arc<Event>),
    Allocate(Arc<GraphMemory>),
    Free(Pointer),
    Values(Vec<ValueOperation>),
}

/// A function of the program's, and its argument.
#[derive(Clone, Copy, Debug)]
pub struct HostFunction {
    pub function: extern "C" fn(u64),
    pub data: u64,
}

/// A stream's write of a word, or its wait for one.
#[derive(Clone, Copy, Debug)]
pub struct ValueOperation {
    pub pointer: Pointer,
    /// 4 or 8.
    pub bytes: u64,
    pub value: u64,
    /// The comparison and its mask; `None` writes.
    pub wait: Option<(Comparison, u64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    AtLeast,
    Equal,
    And,
    Nor,
}

impl Work {
    /// What HIP checks before it accepts work.
    pub fn check(&self) -> Result {
        match self {
            Self::Copy(copy) => copy.check(),
            Self::Fill(fill) => fill.check(),
            Self::Values(operations) => operations.iter().try_for_each(|operation| {
                memory::Word::at(operation.pointer, operation.bytes).map(drop)
            }),
            _ => Ok(()),
        }
    }

    /// HIP finishes even an `Async` copy before it returns if either side is pageable.
    pub(crate) fn blocks_the_host(&self) -> bool {
        matches!(self, Self::Copy(copy) if copy.is_pageable())
    }

    /// The memory that a copy or a fill touches.
    pub(crate) fn places(&self) -> impl Iterator<Item = Place> {
        let places = match self {
            Self::Copy(copy) => [Some(copy.to), Some(copy.from)],
            Self::Fill(fill) => [Some(fill.to), None],
            _ => [None; 2],
        };
        places.into_iter().flatten()
    }

    /// Logs the work, and serialises it as the environment asks. True if the host must wait for it.
    fn announce(&self, stream: &Stream) -> bool {
        let variables = &stream.device.config.variables;
        let serialization = match self {
            Self::Kernel(call) => {
                let name = &call.function.metadata.name;
                log::write(log::INFO, Log::KERNELS, format_args!("ShaderName : {name}"));
                variables.kernels
            }
            Self::Copy(Transfer {
                to, from, extent, ..
            }) => {
                let (to, from, len) = (to.pointer, from.pointer, extent.iter().product::<u64>());
                log::write(
                    log::DEBUG,
                    Log::COPIES,
                    format_args!("HSA Copy dst={to:?}, src={from:?}, size={len}"),
                );
                variables.copies
            }
            Self::Fill(_) => variables.copies,
            _ => return false,
        };
        if serialization.before {
            stream
                .past
                .wait(|| stream.end().inspect(|point| point.wait()));
        }
        serialization.after
    }

    pub(crate) fn enqueue(self, stream: &Stream, must_wait: bool) {
        // After a fault the device does nothing more.
        fn push(stream: &Stream, must_wait: bool, task: impl FnOnce() + Send + 'static) {
            stream.push(must_wait, move || {
                if device_failure().is_ok() {
                    task();
                }
            });
        }
        let must_wait = self.announce(stream) || must_wait;
        let touches_memory = matches!(
            self,
            Self::Kernel(_) | Self::Copy(_) | Self::Fill(_) | Self::Free(_) | Self::Values(_)
        );
        let mut ticket = touches_memory.then(|| sanitizer::enqueue(stream)).flatten();
        match self {
            Self::Kernel(call) => {
                let multiprocessors = stream.multiprocessors();
                push(stream, must_wait, move || call.run(multiprocessors, ticket));
            }
            Self::Copy(copy) => {
                if let Some((ticket, source)) =
                    ticket.as_mut().filter(|_| !must_wait).zip(copy.first_row())
                {
                    ticket.expect_source(source);
                }
                push(stream, must_wait, move || copy.run(ticket));
            }
            Self::Fill(fill) => push(stream, must_wait, move || fill.run(ticket)),
            Self::Host(host) => {
                let announce = sanitizer::before_host_code(stream);
                push(stream, must_wait, move || {
                    announce();
                    (host.function)(host.data);
                });
            }
            Self::Graph(graph) => graph.enqueue(stream),
            Self::Empty => {}
            Self::WaitEvent(event) => {
                event.past.precede(stream);
                if let Some(point) = event.point() {
                    push(stream, must_wait, move || point.wait());
                }
                if let Some(record) = event.shared_record() {
                    push(stream, must_wait, move || record.wait());
                }
            }
            Self::RecordEvent(event) => event.enqueue_record(stream),
            Self::Allocate(memory) => push(stream, must_wait, move || memory.revive()),
            Self::Free(pointer) => push(stream, must_wait, move || {
                if let Some(ticket) = ticket {
                    ticket.transfer("free").free(pointer.address());
                }
                memory::release(pointer);
            }),
            Self::Values(operations) => {
                sanitizer::get().inspect(|sanitizer| sanitizer.expect_host_signals());
                push(stream, must_wait, move || {
                    ValueOperation::run_all(&operations, ticket)
                });
            }
        }
    }
}

impl ValueOperation {
    fn run_all(operations: &[Self], ticket: Option<Ticket>) {
        let mut checked = ticket.map(|ticket| ticket.transfer("memory operation"));
        for operation in operations {
            if let Some(checked) = checked.as_mut().filter(|_| operation.wait.is_none()) {
                checked.signal(operation.pointer.address(), operation.bytes);
            }
            operation.run();
            if let Some(sanitizer) = sanitizer::get().filter(|_| operation.wait.is_some()) {
                sanitizer.order_all_started();
            }
        }
    }

    fn run(&self) {
        let Ok(word) = memory::Word::at(self.pointer, self.bytes) else {
            return memory::report_stale("a stream's memory operation", self.pointer);
        };
        let Some((comparison, mask)) = self.wait else {
            return word.store(self.value);
        };
        let is_met = |found: u64| match comparison {
            Comparison::AtLeast => found & mask >= self.value,
            Comparison::Equal => found & mask == self.value,
            Comparison::And => found & mask & self.value != 0,
            Comparison::Nor => !(found | self.value) & mask != 0,
        };
        while !is_met(word.load()) && device_failure().is_ok() {
            std::thread::sleep(Duration::from_micros(100));
        }
    }
}
