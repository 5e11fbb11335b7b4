//! Starting a kernel as the command processor would, and standing by while it runs.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Instant, SystemTime},
};

use wavelift_emu::{Fault, Host, Instrument, Launch, Region, Statistics, Watch};
use wavelift_protocol::{Event, codes};

use super::{Call, diagnosis::Watchers, explain, hostcall::Hostcalls, printf, profile};
use crate::{
    Device, Result, device_failure,
    memory::{self, Backing},
    report, runtime,
    sanitizer::Ticket,
};

// Offsets in the block of memory that belongs to one launch.
const PACKET: u64 = 0;
const GRID_SYNC: u64 = 64;
const QUEUE: u64 = 128;
const KERNARG: u64 = 384;
/// Scalar loads are widened up to this.
const KERNARG_PADDING: u64 = 64;

struct Dispatch<'a> {
    call: &'a Call,
    device: &'static Device,
    block: Arc<Backing>,
    hostcalls: Option<Hostcalls>,
    printf_buffer: Option<Arc<Backing>>,
    started: Instant,
    watchers: Watchers,
    reported_seconds: AtomicU64,
    checks: Option<wavelift_sanitize::Launch<'static>>,
}

impl Call {
    pub(crate) fn run(&self, multiprocessors: u32, ticket: Option<Ticket>) {
        match Dispatch::new(self, ticket) {
            Ok(dispatch) => dispatch.run(multiprocessors),
            Err(error) => {
                let cause = format!(
                    "there is no memory to start kernel `{}`",
                    self.function.name()
                );
                report::finding(codes::RUNTIME_FAILURE.finding(cause, "free some memory"));
                runtime::fail(error);
            }
        }
    }
}

impl<'a> Dispatch<'a> {
    fn new(call: &'a Call, ticket: Option<Ticket>) -> Result<Self> {
        let metadata = &call.function.metadata;
        let ends = metadata
            .arguments
            .iter()
            .map(|argument| argument.offset + argument.size);
        let kernarg_bytes = ends
            .fold(metadata.kernarg_bytes, u32::max)
            .max(call.arguments.len() as u32);
        let mut dispatch = Self {
            call,
            device: call.function.device(),
            block: Backing::zeroed(KERNARG + u64::from(kernarg_bytes) + KERNARG_PADDING)?,
            hostcalls: None,
            printf_buffer: None,
            started: Instant::now(),
            watchers: Watchers::start(call),
            reported_seconds: AtomicU64::new(0),
            checks: None,
        };
        dispatch.checks = ticket.map(|ticket| {
            let (function, shape) = (&call.function, &call.shape);
            let shape = wavelift_sanitize::Shape {
                grid: shape.grid.map(|items| items as u32),
                workgroup: shape.workgroup,
                lds_bytes: function.kernel.descriptor.lds_bytes + shape.dynamic_lds_bytes as u32,
                own_memory: dispatch.address(0)
                    ..dispatch.address(KERNARG + u64::from(kernarg_bytes)),
            };
            ticket.launch(function.sanitized(), shape)
        });
        dispatch.write_packet();
        dispatch.block.write(KERNARG, &call.arguments);
        for argument in &metadata.arguments {
            if let Some(kind) = argument.kind.strip_prefix("hidden_") {
                let value = dispatch.hidden_argument(kind)?.to_le_bytes();
                let offset = KERNARG + u64::from(argument.offset);
                dispatch
                    .block
                    .write(offset, &value[..argument.size.min(8) as usize]);
            }
        }
        Ok(dispatch)
    }

    fn address(&self, offset: u64) -> u64 {
        self.block.host_address() + offset
    }

    /// An `hsa_kernel_dispatch_packet_t`.
    fn write_packet(&self) {
        const KERNEL_DISPATCH: u16 = 2;
        let (shape, kernel) = (&self.call.shape, &self.call.function.kernel);
        let write = |offset, bytes: &[u8]| self.block.write(PACKET + offset, bytes);
        write(0, &KERNEL_DISPATCH.to_le_bytes());
        write(2, &3u16.to_le_bytes());
        for (axis, (size, items)) in (0..).zip(shape.workgroup.into_iter().zip(shape.grid)) {
            write(4 + 2 * axis, &(size as u16).to_le_bytes());
            write(12 + 4 * axis, &(items as u32).to_le_bytes());
        }
        let descriptor = &kernel.descriptor;
        let lds_bytes = descriptor
            .lds_bytes
            .saturating_add(shape.dynamic_lds_bytes as u32);
        let descriptor_address = kernel.entry.wrapping_sub(descriptor.entry_offset as u64);
        write(24, &descriptor.scratch_bytes.to_le_bytes());
        write(28, &lds_bytes.to_le_bytes());
        write(32, &descriptor_address.to_le_bytes());
        write(40, &self.address(KERNARG).to_le_bytes());
    }

    /// The device library's `mg_info`; null unless the launch is cooperative.
    fn grid_sync(&self) -> u64 {
        let Some(group) = &self.call.cooperation else {
            return 0;
        };
        let write = |offset, bytes: &[u8]| self.block.write(GRID_SYNC + offset, bytes);
        let barrier = group
            .barrier
            .as_ref()
            .map_or(0, |barrier| barrier.host_address());
        write(0, &barrier.to_le_bytes());
        write(8, &group.index.to_le_bytes());
        write(12, &group.grids.to_le_bytes());
        write(16, &group.preceding.to_le_bytes());
        write(24, &group.total.to_le_bytes());
        write(40, &(self.call.shape.workgroups() as u32).to_le_bytes());
        self.address(GRID_SYNC)
    }

    fn hidden_argument(&mut self, kind: &str) -> Result<u64> {
        let shape = &self.call.shape;
        let (name, axis) = match kind.rsplit_once('_') {
            Some((name, "x")) => (name, 0),
            Some((name, "y")) => (name, 1),
            Some((name, "z")) => (name, 2),
            _ => (kind, 0),
        };
        let (items, size) = (shape.grid[axis], u64::from(shape.workgroup[axis]));
        Ok(match name {
            "block_count" => items / size,
            "group_size" => size,
            "remainder" => items % size,
            "grid_dims" => 3,
            "dynamic_lds_size" => shape.dynamic_lds_bytes,
            "queue_ptr" => self.address(QUEUE),
            "multigrid_sync_arg" => self.grid_sync(),
            "heap_v1" => self.device.services.heap(self.device)?,
            "hostcall_buffer" => self
                .hostcalls
                .insert(Hostcalls::new(self.device)?)
                .address(),
            "printf_buffer" => self
                .printf_buffer
                .insert(printf::new_buffer()?)
                .host_address(),
            // Global offsets, OpenCL's device queues, and apertures that these targets read from
            // registers.
            _ => 0,
        })
    }

    /// The one place where checks and counters attach to a launch.
    fn run_watched(&self, launch: &Launch) -> std::result::Result<Statistics, Fault> {
        let mut instruments: Vec<&dyn Instrument> = Vec::new();
        instruments.extend(self.watchers.instruments());
        instruments.extend(self.checks.as_ref().map(|one| one as &dyn Instrument));
        let mut profiler = profile::start(&self.call.function, launch);
        if let Some(profiler) = &mut profiler {
            if !instruments.is_empty() {
                profiler.share_launch();
            }
            instruments.push(profiler);
        }
        let watch = Watch {
            instruments: &instruments,
            schedule_seed: self
                .device
                .config
                .schedule_seed
                .map(|seed| seed ^ launch.dispatch_id.rotate_right(24)),
        };
        let result = self.call.function.kernel.run_watched(launch, self, watch);
        profile::finish(profiler);
        result
    }

    fn run(&self, multiprocessors: u32) {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (call, function) = (self.call, &self.call.function);
        let multiprocessors = match call.cooperation {
            Some(_) => self.device.multiprocessors(),
            None => multiprocessors,
        };
        let launch = Launch {
            grid: call.shape.grid.map(|items| items as u32),
            workgroup: call.shape.workgroup,
            kernarg: self.address(KERNARG),
            dispatch_packet: self.address(PACKET),
            queue: self.address(QUEUE),
            dispatch_id: NEXT_ID.fetch_add(1, Relaxed),
            dynamic_lds_bytes: call.shape.dynamic_lds_bytes as u32,
            dynamic_stack_bytes: self.device.options().stack_bytes,
            resident_workgroups: call.resident_workgroups(multiprocessors),
            threads: self.device.config.threads,
        };
        let result = self.run_watched(&launch);
        if let Some(buffer) = &self.printf_buffer {
            printf::print_buffer(buffer, &function.image.formats);
        }
        match result {
            Ok(statistics) => {
                self.watchers.finish(call);
                runtime::count_launch(statistics.wave_instructions);
                if !function.has_run.swap(true, Relaxed) && report::wants_events() {
                    report::event(&Event::KernelRan {
                        name: function.name(),
                    });
                }
            }
            // It was stopped because another kernel faulted.
            Err(_) if device_failure().is_err() => {}
            Err(fault) => {
                let last_words = self
                    .hostcalls
                    .as_ref()
                    .and_then(Hostcalls::last_error_message);
                let (finding, error) = explain::fault(function, &fault, last_words);
                match &self.checks {
                    Some(checks) => checks.report_fault(finding, &fault),
                    None => report::finding(finding),
                }
                runtime::fail(error);
            }
        }
    }
}

impl Host for Dispatch<'_> {
    fn region(&self, address: u64) -> Option<Region> {
        let barrier = self
            .call
            .cooperation
            .as_ref()
            .and_then(|group| group.barrier.as_ref());
        let hostcalls = self.hostcalls.as_ref().map(Hostcalls::buffer);
        let own = [
            Some(&self.block),
            hostcalls,
            self.printf_buffer.as_ref(),
            barrier,
        ];
        if let Some(region) = own
            .into_iter()
            .find_map(|memory| memory?.identity_region(address))
        {
            return Some(region);
        }
        match memory::find_padded(address) {
            Some(allocation) => {
                if let Some(buffers) = &self.watchers.buffers {
                    buffers.add(&allocation, None);
                }
                allocation.region(self.device, address)
            }
            None if self.device.target_id.xnack == Some(true) => Backing::pageable_region(address),
            None => None,
        }
    }

    fn serve(&self) {
        self.hostcalls
            .as_ref()
            .inspect(|hostcalls| hostcalls.serve());
    }

    fn should_stop(&self) -> bool {
        let elapsed = self.started.elapsed();
        let seconds = elapsed.as_secs();
        if seconds > 0 && self.reported_seconds.fetch_max(seconds, Relaxed) < seconds {
            report::event(&Event::KernelRunning {
                name: self.call.function.name(),
                seconds: elapsed.as_secs_f64(),
                progress: self.watchers.progress(self.call),
                unix_seconds: SystemTime::UNIX_EPOCH
                    .elapsed()
                    .unwrap_or_default()
                    .as_secs_f64(),
            });
        }
        let is_hung = self
            .device
            .config
            .kernel_timeout
            .is_some_and(|limit| elapsed > limit);
        let is_deadlocked = self
            .checks
            .as_ref()
            .is_some_and(|checks| checks.is_deadlocked());
        is_hung || is_deadlocked || device_failure().is_err()
    }
}
