//! The rules, as kinds of finding.

#![allow(missing_docs)]

wavelift_diagnostic::codes! {
    UNAVAILABLE, "kernel-unavailable", Error,
        "The target has no hardware for this type, matrix unit or kind of load, so no algorithm can \
         help. `wavelift kernel types` shows what each target has.";
    TYPES, "kernel-types", Error,
        "A and B have one type, except that fp8 and bf8 may be mixed; if either is tf32, both are. \
         Integers give an integer or f32 result, f64 gives f64, and other floats give a float of at \
         most 32 bits.";
    LAYOUT, "kernel-layout", Error,
        "A layout lists each of a tensor's axes once, outermost first: G groups, N batch, C input \
         channels, K output channels, D, H and W image, Z, Y and X filter. A GEMM has M, N and K. \
         The extra inputs of a fused operation have some of the result's axes.";
    RANGE, "kernel-range", Error,
        "Sizes, widths and repeats are between 1 and 4096. `vector_dim` is 1 (along M or N) or 2 \
         (along K), `prefetch` is 2 to 8, and a block has at most 1024 threads.";
    ORDER, "kernel-order", Error,
        "A cluster order or an access order is a permutation of 0, 1 and 2, slowest first. They \
         stand for a tile's dimensions: k / k1, rows and k1.";
    INSTRUCTION, "kernel-instruction", Error,
        "The instruction's shape must exist for the type on the target, and its depth must divide \
         the tile's k.";
    WAVES, "kernel-waves", Error,
        "Waves share a tile equally. Along m there are tile.m / (instruction.m x repeats.m) of \
         them, and likewise along n. Both numbers are whole, and the block is their product times \
         the wave size.";
    K1, "kernel-k1", Error,
        "`k1`, the run of k that is contiguous in LDS, divides the tile's k.";
    CLUSTER, "kernel-cluster", Error,
        "A cluster of threads moves a tile. Each of its lengths divides the tile's, and it has at \
         most as many threads as the block.";
    WIDTH, "kernel-width", Error,
        "A vector's width divides the thread's slice of the tile along that vector. Global widths \
         are 1, 2, 4, 8 or 16; 16-bit types add 6 and 32, and f64 stops at 8. An LDS access has 8, \
         16, 32, 64, 96 or 128 bits.";
    SHUFFLE, "kernel-shuffle", Error,
        "Sums leave through LDS a few repeats at a time, so the shuffle's repeats divide the wave's.";
    PIPELINE, "kernel-pipeline", Error,
        "The interwave scheduler exists for pipelines v1 and v2 only.";
    SPECIALIZATION, "kernel-specialization", Error,
        "`1x1` needs a filter of size 1 and no padding, `1x1-stride-1` also a stride of 1, and `3x3` \
         a filter of size 3 and one channel.";
    LDS, "kernel-lds", Error,
        "The tiles of A and B, twice over in pipeline v4, must fit a workgroup's LDS. So must the \
         sums of one shuffle, which use the same memory afterwards.";
    REGISTERS, "kernel-registers", Error,
        "A lane's sums, and the loads that it keeps in flight, must each fit its registers. A kernel \
         that passes this rule can still spill: `wavelift kernel build` reports that.";
    NO_EFFECT, "kernel-no-effect", Note,
        "The parameter is valid, but does not shape this kernel's code, or not in full.";
}
