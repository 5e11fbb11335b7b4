//! The findings that migration raises.

wavelift_diagnostic::codes! {
    UNSUPPORTED_API, "unsupported-api", Error,
        "The code uses a CUDA function, type or constant that the new language has no counterpart for. It is left \
         as it was, after a comment that starts with `wavelift:`, so the compiler refuses it too. In \
         an `#if` branch that is off by default this is a warning.";
    UNSUPPORTED_HEADER, "unsupported-header", Error,
        "The code includes a CUDA header that the new language has no counterpart for. The line is left as it \
         was and marked. Remove it if nothing from it is used.";
    UNSUPPORTED_PTX, "unsupported-ptx", Error,
        "Inline PTX is NVIDIA's assembly language, and AMD GPUs cannot run it. Most integer, bit, \
         conversion, memory and warp instructions are rewritten as C++. This statement has one that \
         is not, so all of it is left as it was and marked.";
    DEVICE_LAUNCH, "device-launch", Error,
        "A kernel is launched from device code. CUDA calls this dynamic parallelism; HIP does not \
         have it.";
    UNSUPPORTED_CONSTRUCT, "unsupported-construct", Error,
        "The code uses something of CUDA's language that SYCL lacks, such as a launch through a \
         function pointer or a barrier across blocks, or a macro hides a part of a launch or a \
         declaration. It is left as it was and marked.";
    MISSED_BARRIER, "missed-barrier", Warning,
        "CUDA's barrier does not wait for threads that have returned. SYCL's must be reached by \
         every work-item of the group, or the kernel hangs or computes wrong results. Most early \
         returns are rewritten to clear a flag instead; this one could not be. It is harmless if all \
         threads of a block take the same side.";
    UNREADABLE_SOURCE, "unreadable-source", Error,
        "A file with a source's name is UTF-16, binary or larger than 256 MiB. It was copied \
         without being migrated.";
    CHANGED_MEANING, "changed-meaning", Warning,
        "The name was replaced by HIP's, which compiles but does not behave quite as CUDA's does. \
         The finding says how.";
    PASTED_NAME, "pasted-name", Warning,
        "A macro builds names with `##` from a piece such as `cuda`. The piece was rewritten by its \
         usual rule, which is wrong for the names that HIP spells differently or that need a \
         support header. `wavelift explain NAME` shows what each should become.";
    GUARDED_OUT, "guarded-out", Warning,
        "Ported code sees compute capability 8.0, on the device and in the device properties. This \
         code asks for a later one and has no `#else`, so it is compiled out. If it is a kernel's \
         body, the kernel does nothing. Compile with -DWAVELIFT_CUDA_CAPABILITY=900 to claim 9.0.";
    EXISTING_HIP, "existing-hip", Warning,
        "The file already has a branch for HIP, which was left as it is. Its warp operations span \
         the hardware's whole wave, while those in migrated code span 32 lanes. A warp size or lane \
         mask that is defined there and used by shared code must be 32 bits wide.";
    SPIN_WAIT, "spin-wait", Warning,
        "The lanes of an AMD wave take turns only at the end of a branch, so a lane that spins \
         keeps the others of its wave from running. A wave can hold two CUDA warps, so even a lock \
         taken by one lane per warp can deadlock. Waiting for another block is safe. Put the \
         critical section inside the loop:\n\n    \
         for (bool done = false; !done;)\n      \
         if (atomicCAS(lock, 0, 1) == 0) { work(); __threadfence(); atomicExch(lock, 0); done = true; }";
    VECTOR_OPERATOR, "vector-operator", Warning,
        "HIP defines element-wise operators on its vector types, and CUDA does not. The project's \
         own operators are marked WAVELIFT_OWN_OVERLOAD, which makes them win every tie. C++ still \
         prefers HIP's where the project's is a template, or takes a scalar of another type than \
         the argument's. That matters only if the operator is not element-wise.";
    BUILD_STEP, "build-step", Warning,
        "A Makefile or CMake file has a step that only NVIDIA's tools can do, or asks them about the \
         machine. It was left as it was. The build may fail there, or take a default.";
    NOT_COPIED, "not-copied", Warning,
        "Something in the input is not in the output as a file: a socket, pipe or device was \
         skipped, or a link to a folder outside the input still points there.";
    UNPARSED_SOURCE, "unparsed-source", Warning,
        "A bracket, an `#if` or a comment in the file has no partner. Its names, headers and \
         launches are still migrated, token by token. What needs its structure may be wrong: which \
         names are your own, and which code runs on the device.";
    FETCHED_DEPENDENCY, "fetched-dependency", Warning,
        "The build downloads code, which is not there to be migrated. Whether it holds CUDA is \
         judged by its name and address. Where they do not say, this is a note.";
    CUDA_SUBMODULE, "cuda-submodule", Warning,
        "A Git submodule holds CUDA, or is not checked out. One that is checked out is migrated \
         like any folder unless it is excluded, but those changes cannot be committed to this \
         repository.";
    PYTORCH_EXTENSION, "pytorch-extension", Warning,
        "PyTorch for ROCm renames CUDA's names itself when it builds a CUDAExtension, so the sources \
         stay CUDA and get only what it misses: warps of 32 lanes, inline PTX, `__CUDA_ARCH__`, \
         cooperative groups, names that it does not know, and nvcc's options in setup.py. PyTorch's \
         own device helpers, such as WARP_SHFL_DOWN and C10_WARP_SIZE, still span a whole wave. \
         Wavelift has no PyTorch to build against, so nothing of the extension is verified.";
    MERGE_CONFLICT, "merge-conflict", Error,
        "The same lines of a file were edited by hand in the output and changed in the input. Both \
         versions are in the file, between `<<<<<<< ours` and `>>>>>>> theirs`; ours is the hand edit.";
    KEPT_EDIT, "kept-edit", Warning,
        "A file in the output was edited by hand after the last migration, and its original has not \
         changed since, so the edited file was kept. Delete it to get the migrated one back.";
}
