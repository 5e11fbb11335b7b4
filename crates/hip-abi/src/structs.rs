//! HIP's structures, under their own names. A test compares each layout with the real headers.

#![allow(unsafe_code)]

use wavelift_runtime::{Event, graph::Node, kernel::Function, memory::Pointer};

use crate::{
    c::{Plain, Ptr, Untyped},
    handle::Handle,
    thread::StreamHandle,
};

macro_rules! structs {
    ($($name:ident { $($field:ident: $type:ty),* $(,)? })*) => {
        $(
            #[derive(Clone, Copy, Debug)]
            #[repr(C)]
            pub struct $name {
                $(pub $field: $type),*
            }

            // SAFETY: C's structures hold only numbers and pointers.
            unsafe impl Plain for $name {}
        )*

        /// Each structure's name and size, and each field's name and offset. The name of a field
        /// that stands for a union or for reserved bytes starts with `_`.
        #[cfg(test)]
        pub const LAYOUTS: &[(&str, usize, &[(&str, usize)])] = &[$((
            stringify!($name),
            size_of::<$name>(),
            &[$((stringify!($field), std::mem::offset_of!($name, $field))),*],
        )),*];
    };
}

pub type HostFn = Option<extern "C" fn(u64)>;
pub type dim3 = [u32; 3];

/// A `dim3` that is passed by value.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Dim3(pub dim3);

/// The second argument of `hipDrvGraphAddMemsetNode` in HIP 6.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct HIP_MEMSET_NODE_PARAMS {
    pub dst: Pointer,
    pub pitch: u64,
    pub value: u32,
    pub elementSize: u32,
    pub width: u64,
    pub height: u64,
}

structs! {
    hipDeviceProp_tR0600 {
        name: [u8; 256], uuid: [u8; 16], luid: [u8; 8], luidDeviceNodeMask: u32,
        totalGlobalMem: u64, sharedMemPerBlock: u64, regsPerBlock: i32, warpSize: i32,
        memPitch: u64, maxThreadsPerBlock: i32, maxThreadsDim: [i32; 3], maxGridSize: [i32; 3],
        clockRate: i32, totalConstMem: u64, major: i32, minor: i32, textureAlignment: u64,
        texturePitchAlignment: u64, deviceOverlap: i32, multiProcessorCount: i32,
        kernelExecTimeoutEnabled: i32, integrated: i32, canMapHostMemory: i32, computeMode: i32,
        _image_limits: [i32; 40], surfaceAlignment: u64, concurrentKernels: i32, ECCEnabled: i32,
        pciBusID: i32, pciDeviceID: i32, pciDomainID: i32, tccDriver: i32, asyncEngineCount: i32,
        unifiedAddressing: i32, memoryClockRate: i32, memoryBusWidth: i32, l2CacheSize: i32,
        persistingL2CacheMaxSize: i32, maxThreadsPerMultiProcessor: i32,
        streamPrioritiesSupported: i32, globalL1CacheSupported: i32, localL1CacheSupported: i32,
        sharedMemPerMultiprocessor: u64, regsPerMultiprocessor: i32, managedMemory: i32,
        isMultiGpuBoard: i32, multiGpuBoardGroupID: i32, hostNativeAtomicSupported: i32,
        singleToDoublePrecisionPerfRatio: i32, pageableMemoryAccess: i32,
        concurrentManagedAccess: i32, computePreemptionSupported: i32,
        canUseHostPointerForRegisteredMem: i32, cooperativeLaunch: i32,
        cooperativeMultiDeviceLaunch: i32, sharedMemPerBlockOptin: u64,
        pageableMemoryAccessUsesHostPageTables: i32, directManagedMemAccessFromHost: i32,
        maxBlocksPerMultiProcessor: i32, accessPolicyMaxWindowSize: i32,
        reservedSharedMemPerBlock: u64, hostRegisterSupported: i32, sparseHipArraySupported: i32,
        hostRegisterReadOnlySupported: i32, timelineSemaphoreInteropSupported: i32,
        memoryPoolsSupported: i32, _interop: [i32; 3], memoryPoolSupportedHandleTypes: u32,
        deferredMappingHipArraySupported: i32, ipcEventSupported: i32, clusterLaunch: i32,
        unifiedFunctionPointers: i32,
        _reserved: [i32; 95], gcnArchName: [u8; 256], maxSharedMemoryPerMultiProcessor: u64,
        clockInstructionRate: i32, arch: u32, _hdp_registers: [u64; 2], _unmatched_launches: [i32; 4],
        isLargeBar: i32, asicRevision: i32,
    }
    hipDeviceProp_tR0000 {
        name: [u8; 256], totalGlobalMem: u64, sharedMemPerBlock: u64, regsPerBlock: i32,
        warpSize: i32, maxThreadsPerBlock: i32, maxThreadsDim: [i32; 3], maxGridSize: [i32; 3],
        clockRate: i32, memoryClockRate: i32, memoryBusWidth: i32, totalConstMem: u64, major: i32,
        minor: i32, multiProcessorCount: i32, l2CacheSize: i32, maxThreadsPerMultiProcessor: i32,
        computeMode: i32, clockInstructionRate: i32, arch: u32, concurrentKernels: i32,
        pciDomainID: i32, pciBusID: i32, pciDeviceID: i32, maxSharedMemoryPerMultiProcessor: u64,
        isMultiGpuBoard: i32, canMapHostMemory: i32, gcnArch: i32, gcnArchName: [u8; 256],
        integrated: i32, cooperativeLaunch: i32, cooperativeMultiDeviceLaunch: i32,
        _image_limits: [i32; 7], _hdp_registers: [u64; 2], memPitch: u64, textureAlignment: u64,
        texturePitchAlignment: u64, kernelExecTimeoutEnabled: i32, ECCEnabled: i32, tccDriver: i32,
        _unmatched_launches: [i32; 4], isLargeBar: i32, asicRevision: i32, managedMemory: i32,
        directManagedMemAccessFromHost: i32, concurrentManagedAccess: i32,
        pageableMemoryAccess: i32, pageableMemoryAccessUsesHostPageTables: i32,
    }
    hipPointerAttribute_t {
        r#type: u32, device: i32, devicePointer: Pointer, hostPointer: Pointer, isManaged: i32,
        allocationFlags: u32,
    }
    hipChannelFormatDesc { x: i32, y: i32, z: i32, w: i32, f: u32 }
    hipPitchedPtr { ptr: Pointer, pitch: u64, xsize: u64, ysize: u64 }
    hipExtent { width: u64, height: u64, depth: u64 }
    hipMemcpy3DParms {
        srcArray: u64, srcPos: [u64; 3], srcPtr: hipPitchedPtr, dstArray: u64, dstPos: [u64; 3],
        dstPtr: hipPitchedPtr, extent: [u64; 3], kind: u32,
    }
    hipMemcpy3DPeerParms {
        srcArray: u64, srcPos: [u64; 3], srcPtr: hipPitchedPtr, srcDevice: i32, dstArray: u64,
        dstPos: [u64; 3], dstPtr: hipPitchedPtr, dstDevice: i32, extent: [u64; 3],
    }
    hip_Memcpy2D {
        srcXInBytes: u64, srcY: u64, srcMemoryType: u32, srcHost: Pointer, srcDevice: Pointer,
        srcArray: u64, srcPitch: u64, dstXInBytes: u64, dstY: u64, dstMemoryType: u32,
        dstHost: Pointer, dstDevice: Pointer, dstArray: u64, dstPitch: u64, WidthInBytes: u64,
        Height: u64,
    }
    HIP_MEMCPY3D {
        srcXInBytes: u64, srcY: u64, srcZ: u64, srcLOD: u64, srcMemoryType: u32, srcHost: Pointer,
        srcDevice: Pointer, srcArray: u64, srcPitch: u64, srcHeight: u64, dstXInBytes: u64,
        dstY: u64, dstZ: u64, dstLOD: u64, dstMemoryType: u32, dstHost: Pointer, dstDevice: Pointer,
        dstArray: u64, dstPitch: u64, dstHeight: u64, WidthInBytes: u64, Height: u64, Depth: u64,
    }
    hipMemsetParams { dst: Pointer, elementSize: u32, height: u64, pitch: u64, value: u32, width: u64 }
    hipMemLocation { r#type: u32, id: i32 }
    hipMemAccessDesc { location: hipMemLocation, flags: u32 }
    hipMemPoolProps {
        allocType: u32, handleTypes: u32, location: hipMemLocation, win32SecurityAttributes: u64,
        maxSize: u64, reserved: [u8; 56],
    }
    hipMemAllocationProp {
        r#type: u32, requestedHandleType: u32, location: hipMemLocation, win32HandleMetaData: u64,
        allocFlags: u32,
    }
    hipFuncAttributes {
        binaryVersion: i32, cacheModeCA: i32, constSizeBytes: u64, localSizeBytes: u64,
        maxDynamicSharedSizeBytes: i32, maxThreadsPerBlock: i32, numRegs: i32,
        preferredShmemCarveout: i32, ptxVersion: i32, sharedSizeBytes: u64,
    }
    hipLaunchParams {
        func: Pointer, gridDim: dim3, blockDim: dim3, args: Ptr<Untyped>, sharedMem: u64,
        stream: StreamHandle,
    }
    hipFunctionLaunchParams {
        function: Handle<Function>, _grid: dim3, _block: dim3, sharedMemBytes: u32,
        hStream: StreamHandle, kernelParams: Ptr<Untyped>,
    }
    hipAccessPolicyWindow { base_ptr: Pointer, hitProp: u32, hitRatio: f32, missProp: u32, num_bytes: u64 }
    hipLaunchAttribute { id: u32, val: [u64; 8] }
    hipLaunchConfig_t {
        gridDim: dim3, blockDim: dim3, dynamicSmemBytes: u64, stream: StreamHandle,
        attrs: Ptr<hipLaunchAttribute>, numAttrs: u32,
    }
    HIP_LAUNCH_CONFIG {
        _grid: dim3, _block: dim3, sharedMemBytes: u32, hStream: StreamHandle,
        attrs: Ptr<hipLaunchAttribute>, numAttrs: u32,
    }
    hipKernelNodeParams {
        blockDim: dim3, extra: Ptr<Untyped>, func: Pointer, gridDim: dim3,
        kernelParams: Ptr<Untyped>, sharedMemBytes: u32,
    }
    hipHostNodeParams { r#fn: HostFn, userData: u64 }
    hipMemcpyNodeParams { flags: i32, reserved: [i32; 3], copyParams: hipMemcpy3DParms }
    hipEventRecordNodeParams { event: Handle<Event> }
    hipMemAllocNodeParams {
        poolProps: hipMemPoolProps, accessDescs: Ptr<hipMemAccessDesc>, accessDescCount: usize,
        bytesize: u64, dptr: Pointer,
    }
    hipGraphNodeParams { r#type: u32, reserved0: [i32; 3], reserved1: [u64; 29], reserved2: u64 }
    hipGraphInstantiateParams {
        errNode_out: Handle<Node>, flags: u64, result_out: u32, uploadStream: StreamHandle,
    }
    hipStreamBatchMemOpParams { operation: u32, _address: Pointer, _value: u64, _flags: u32, _rest: [u64; 2] }
    hipBatchMemOpNodeParams {
        ctx: u64, count: u32, paramArray: Ptr<hipStreamBatchMemOpParams>, flags: u32,
    }
}
