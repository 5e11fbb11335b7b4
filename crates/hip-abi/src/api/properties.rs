//! What a device says about itself.

use wavelift_arch::{Target, WaveSize};
use wavelift_runtime::Runtime;

use super::prelude::*;

fn padded<const LEN: usize>(text: &str) -> [u8; LEN] {
    std::array::from_fn(|index| text.as_bytes().get(index).copied().unwrap_or(0))
}

/// Image limits stay 0, since image instructions are not emulated.
fn properties(device: &Device) -> hipDeviceProp_tR0600 {
    /// Atomics, doubles, votes, shuffles, system fences and 3D grids.
    const FEATURES: u32 = 0b1001_0111_1111_1111;
    let (facts, product, variables) = (
        device.target().facts(),
        device.product,
        &device.config.variables,
    );
    let lanes = facts.wave_size.lanes() as i32;
    let lds_bytes = u64::from(facts.max_lds_bytes);
    let scale = if facts.wave_size == WaveSize::Wave32 {
        2
    } else {
        1
    };
    let simds = Target::SIMDS_PER_MULTIPROCESSOR as i32;
    let registers = simds * facts.vgpr_pool as i32 * scale * lanes;
    let takes_page_faults = (device.target_id.xnack == Some(true)).into();
    hipDeviceProp_tR0600 {
        name: padded(product.name),
        uuid: padded(&format!("{:016x}", device.gpu.unique_id)),
        gcnArchName: padded(&device.target_id.to_string()),
        major: device.version()[0].into(),
        minor: device.version()[1].into(),
        arch: FEATURES,
        totalGlobalMem: device.total_bytes(),
        totalConstMem: i32::MAX as u64,
        memPitch: i32::MAX as u64,
        sharedMemPerBlock: lds_bytes,
        sharedMemPerBlockOptin: lds_bytes,
        sharedMemPerMultiprocessor: lds_bytes,
        maxSharedMemoryPerMultiProcessor: lds_bytes,
        regsPerBlock: registers,
        regsPerMultiprocessor: registers,
        warpSize: lanes,
        maxThreadsPerBlock: Device::MAX_WORKGROUP_SIZE as i32,
        maxThreadsDim: [Device::MAX_WORKGROUP_SIZE as i32; 3],
        maxGridSize: [i32::MAX, 1 << 16, 1 << 16],
        multiProcessorCount: device.multiprocessors() as i32,
        maxThreadsPerMultiProcessor: simds * facts.max_waves_per_simd as i32 * lanes,
        maxBlocksPerMultiProcessor: simds * facts.max_waves_per_simd as i32,
        clockRate: product.clock_mhz as i32 * 1000,
        clockInstructionRate: 1_000_000,
        memoryClockRate: product.memory_clock_mhz as i32 * 1000,
        memoryBusWidth: product.memory_bus_bits as i32,
        l2CacheSize: product.l2_bytes as i32,
        persistingL2CacheMaxSize: product.l2_bytes as i32,
        textureAlignment: 256,
        texturePitchAlignment: 256,
        surfaceAlignment: 256,
        pciBusID: device.gpu.pci_bus.into(),
        ECCEnabled: (device.target_id.sramecc == Some(true)).into(),
        asyncEngineCount: 8,
        singleToDoublePrecisionPerfRatio: if device.target().is_cdna() { 1 } else { 32 },
        pageableMemoryAccess: takes_page_faults,
        pageableMemoryAccessUsesHostPageTables: takes_page_faults,
        deviceOverlap: 1,
        canMapHostMemory: 1,
        concurrentKernels: 1,
        unifiedAddressing: 1,
        streamPrioritiesSupported: 1,
        globalL1CacheSupported: 1,
        localL1CacheSupported: 1,
        managedMemory: 1,
        hostNativeAtomicSupported: 1,
        concurrentManagedAccess: 1,
        canUseHostPointerForRegisteredMem: 1,
        cooperativeLaunch: variables.cooperative_launch.into(),
        cooperativeMultiDeviceLaunch: variables.cooperative_launch.into(),
        hostRegisterSupported: 1,
        memoryPoolsSupported: variables.memory_pools.into(),
        memoryPoolSupportedHandleTypes: hipMemHandleTypePosixFileDescriptor,
        ipcEventSupported: 1,
        _unmatched_launches: [1, 0, 0, 0],
        ..Plain::zeroed()
    }
}

pub fn hipGetDevicePropertiesR0600(out: Ptr<hipDeviceProp_tR0600>, ordinal: i32) -> Result {
    out.set_with(|| device(ordinal).map(properties))
}

/// The layout from before HIP 6, which the name without a suffix still fills.
pub fn hipGetDevicePropertiesR0000(out: Ptr<hipDeviceProp_tR0000>, ordinal: i32) -> Result {
    let new = out.required().and(device(ordinal)).map(properties)?;
    macro_rules! with_fields {
        ($($field:ident)*) => { hipDeviceProp_tR0000 { $($field: new.$field,)* ..Plain::zeroed() } };
    }
    out.set(with_fields! {
        name totalGlobalMem sharedMemPerBlock regsPerBlock warpSize maxThreadsPerBlock maxThreadsDim
        maxGridSize clockRate memoryClockRate memoryBusWidth totalConstMem major minor
        multiProcessorCount l2CacheSize maxThreadsPerMultiProcessor clockInstructionRate arch
        concurrentKernels pciBusID maxSharedMemoryPerMultiProcessor canMapHostMemory gcnArchName
        cooperativeLaunch cooperativeMultiDeviceLaunch memPitch textureAlignment
        texturePitchAlignment ECCEnabled _unmatched_launches managedMemory concurrentManagedAccess
        pageableMemoryAccess pageableMemoryAccessUsesHostPageTables
    })
}

pub fn hipDeviceGetAttribute(value: Ptr<i32>, attribute: u32, ordinal: i32) -> Result {
    let device = value.required().and(device(ordinal))?;
    let p = properties(device);
    let clamp = |bytes: u64| bytes.min(i32::MAX as u64) as i32;
    value.set(match attribute {
        hipDeviceAttributeEccEnabled => p.ECCEnabled,
        hipDeviceAttributeAsyncEngineCount => p.asyncEngineCount,
        hipDeviceAttributeCanMapHostMemory => p.canMapHostMemory,
        hipDeviceAttributeCanUseHostPointerForRegisteredMem => p.canUseHostPointerForRegisteredMem,
        hipDeviceAttributeClockRate => p.clockRate,
        hipDeviceAttributeConcurrentKernels => p.concurrentKernels,
        hipDeviceAttributeConcurrentManagedAccess => p.concurrentManagedAccess,
        hipDeviceAttributeCooperativeLaunch => p.cooperativeLaunch,
        hipDeviceAttributeCooperativeMultiDeviceLaunch => p.cooperativeMultiDeviceLaunch,
        hipDeviceAttributeDeviceOverlap => p.deviceOverlap,
        hipDeviceAttributeGlobalL1CacheSupported => p.globalL1CacheSupported,
        hipDeviceAttributeHostNativeAtomicSupported => p.hostNativeAtomicSupported,
        hipDeviceAttributeL2CacheSize => p.l2CacheSize,
        hipDeviceAttributeLocalL1CacheSupported => p.localL1CacheSupported,
        hipDeviceAttributeComputeCapabilityMajor => p.major,
        hipDeviceAttributeComputeCapabilityMinor => p.minor,
        hipDeviceAttributeManagedMemory => p.managedMemory,
        hipDeviceAttributeMaxBlocksPerMultiProcessor => p.maxBlocksPerMultiProcessor,
        hipDeviceAttributeMaxBlockDimX..=hipDeviceAttributeMaxBlockDimZ => {
            p.maxThreadsDim[(attribute - hipDeviceAttributeMaxBlockDimX) as usize]
        }
        hipDeviceAttributeMaxGridDimX..=hipDeviceAttributeMaxGridDimZ => {
            p.maxGridSize[(attribute - hipDeviceAttributeMaxGridDimX) as usize]
        }
        hipDeviceAttributeMaxThreadsPerBlock | hipDeviceAttributeMaxThreadsDim => {
            p.maxThreadsPerBlock
        }
        hipDeviceAttributeMaxThreadsPerMultiProcessor => p.maxThreadsPerMultiProcessor,
        hipDeviceAttributeMaxPitch => clamp(p.memPitch),
        hipDeviceAttributeMemoryBusWidth => p.memoryBusWidth,
        hipDeviceAttributeMemoryClockRate => p.memoryClockRate,
        hipDeviceAttributeMultiprocessorCount => p.multiProcessorCount,
        hipDeviceAttributePhysicalMultiProcessorCount => {
            (device.gpu.compute_units / device.target().cus_per_multiprocessor()) as i32
        }
        hipDeviceAttributePageableMemoryAccess => p.pageableMemoryAccess,
        hipDeviceAttributePageableMemoryAccessUsesHostPageTables => {
            p.pageableMemoryAccessUsesHostPageTables
        }
        hipDeviceAttributePciBusId => p.pciBusID,
        hipDeviceAttributePersistingL2CacheMaxSize => p.persistingL2CacheMaxSize,
        hipDeviceAttributeMaxRegistersPerBlock => p.regsPerBlock,
        hipDeviceAttributeMaxRegistersPerMultiprocessor => p.regsPerMultiprocessor,
        hipDeviceAttributeMaxSharedMemoryPerBlock => clamp(p.sharedMemPerBlock),
        hipDeviceAttributeSharedMemPerBlockOptin => clamp(p.sharedMemPerBlockOptin),
        hipDeviceAttributeSharedMemPerMultiprocessor => clamp(p.sharedMemPerMultiprocessor),
        hipDeviceAttributeMaxSharedMemoryPerMultiprocessor => {
            clamp(p.maxSharedMemoryPerMultiProcessor)
        }
        hipDeviceAttributeSingleToDoublePrecisionPerfRatio => p.singleToDoublePrecisionPerfRatio,
        hipDeviceAttributeStreamPrioritiesSupported => p.streamPrioritiesSupported,
        hipDeviceAttributeSurfaceAlignment => clamp(p.surfaceAlignment),
        hipDeviceAttributeTextureAlignment => clamp(p.textureAlignment),
        hipDeviceAttributeTexturePitchAlignment => clamp(p.texturePitchAlignment),
        hipDeviceAttributeTotalConstantMemory => clamp(p.totalConstMem),
        hipDeviceAttributeTotalGlobalMem => clamp(p.totalGlobalMem),
        hipDeviceAttributeUnifiedAddressing => p.unifiedAddressing,
        hipDeviceAttributeWarpSize => p.warpSize,
        hipDeviceAttributeMemoryPoolsSupported => p.memoryPoolsSupported,
        hipDeviceAttributeMemoryPoolSupportedHandleTypes => p.memoryPoolSupportedHandleTypes as i32,
        hipDeviceAttributeHostRegisterSupported => p.hostRegisterSupported,
        hipDeviceAttributeClockInstructionRate => p.clockInstructionRate,
        hipDeviceAttributeCooperativeMultiDeviceUnmatchedFunc => p._unmatched_launches[0],
        hipDeviceAttributeVirtualMemoryManagementSupported => {
            device.config.variables.virtual_memory.into()
        }
        hipDeviceAttributeCanUseStreamWaitValue | hipDeviceAttributeFineGrainSupport => 1,
        hipDeviceAttributeWallClockRate => 100_000,
        hipDeviceAttributeNumberOfXccs => {
            device.target().compute_dies(device.gpu.compute_units) as i32
        }
        hipDeviceAttributeMaxAvailableVgprsPerThread => device.target().max_vgprs() as i32,
        // These two are pointers.
        hipDeviceAttributeHdpMemFlushCntl | hipDeviceAttributeHdpRegFlushCntl => {
            return value.cast().set(0u64);
        }
        // The rest are features that the device lacks, and image limits.
        ..=hipDeviceAttributeHostNumaId
        | hipDeviceAttributeAmdSpecificBegin..=hipDeviceAttributePciChipId => 0,
        _ => return Err(Error::InvalidValue),
    })
}

/// What `hipChooseDevice` compares, from either layout.
macro_rules! merits {
    ($properties:expr) => {{
        let p = $properties;
        let counts = [p.major, p.minor, p.multiProcessorCount].map(|count| count as u64);
        [&counts[..], &[p.totalGlobalMem, p.sharedMemPerBlock]].concat()
    }};
}

/// The first device that meets most of the wishes.
fn choose(ordinal: Ptr<i32>, wishes: &[u64]) -> Result {
    let score = |device: &&Device| {
        let merits = merits!(properties(device));
        merits
            .iter()
            .zip(wishes)
            .filter(|(has, wish)| has >= wish)
            .count()
    };
    let best = Runtime::get()?.devices.iter().rev().max_by_key(score);
    ordinal.set(best.ok_or(Error::NoDevice)?.ordinal as i32)
}

pub fn hipChooseDeviceR0600(ordinal: Ptr<i32>, wanted: Ptr<hipDeviceProp_tR0600>) -> Result {
    choose(ordinal, &merits!(wanted.get()?))
}

pub fn hipChooseDeviceR0000(ordinal: Ptr<i32>, wanted: Ptr<hipDeviceProp_tR0000>) -> Result {
    choose(ordinal, &merits!(wanted.get()?))
}

pub fn hipDeviceComputeCapability(major: Ptr<i32>, minor: Ptr<i32>, ordinal: i32) -> Result {
    let version = device(ordinal)?.version();
    minor.required().and(major.set(version[0].into()))?;
    minor.set(version[1].into())
}

pub fn hipDeviceGetName(name: Untyped, room: i32, ordinal: i32) -> Result {
    name.set_text(room.max(0) as usize, device(ordinal)?.product.name)
}

pub fn hipDeviceGetUuid(uuid: Ptr<[u8; 16]>, ordinal: i32) -> Result {
    uuid.set(properties(device(ordinal)?).uuid)
}

pub fn hipDeviceTotalMem(bytes: Ptr<u64>, ordinal: i32) -> Result {
    bytes.set(device(ordinal)?.total_bytes())
}

pub fn hipDeviceGetPCIBusId(id: Untyped, room: i32, ordinal: i32) -> Result {
    let text = format!("0000:{:02x}:00.0", device(ordinal)?.gpu.pci_bus);
    id.set_text(room.max(0) as usize, &text)?;
    valid(room as usize > text.len())
}

pub fn hipDeviceGetByPCIBusId(ordinal: Ptr<i32>, id: Text) -> Result {
    let fields = id.get()?.split([':', '.']).take(3);
    let numbers: Vec<_> = fields
        .map(|digits| u32::from_str_radix(digits, 16).ok())
        .collect();
    let is_there = |device: &&Device| numbers == [0, device.gpu.pci_bus.into(), 0].map(Some);
    let found = Runtime::get()?.devices.iter().find(is_there);
    ordinal.set(found.ok_or(Error::InvalidValue)?.ordinal as i32)
}
