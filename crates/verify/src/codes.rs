//! The reasons for a verdict.

wavelift_diagnostic::codes! {
    BUILD_FAILED, "build-failed", Error,
    "The compiler or the linker refused the program for this target. Device code is compiled once \
     for each target, so one target can fail alone, for example on a builtin that it lacks. The \
     messages are in build.log.";

    PROGRAM_FAILED, "program-failed", Error,
    "The program ended with a status other than 0, or was killed by a signal. Status 77 is not a \
     failure: it marks a test as skipped.";

    TIMED_OUT, "timed-out", Error,
    "The program ran past --timeout and was killed, with every process that it started. An emulated \
     GPU is far slower than a real one, so try smaller arguments first. A kernel that never ends \
     often waits for another lane of its own wave, which cannot move on by itself on AMD GPUs.";

    OUTPUT_FLOOD, "output-flood", Error,
    "The program printed more than can be judged, and was killed before it could fill the disk.";

    EXPECTED_OUTPUT_MISSING, "expected-output-missing", Error,
    "A pattern given with --expect matches neither standard output nor standard error. Patterns are \
     regular expressions, in which ^ and $ match at each line.";

    REJECTED_OUTPUT, "rejected-output", Error,
    "The output matches a --reject pattern, by default the word FAIL or FAILED. Most CUDA tests \
     report a wrong result that way and still exit with status 0.";

    NO_KERNEL_RAN, "no-kernel-ran", Error,
    "No kernel ran to its end, so the run says nothing about the GPU code. Many programs fall back \
     to the CPU, print their usage, or exit before their kernels are waited for.";

    LIBRARY_NOT_RUN, "library-not-run", Warning,
    "The program calls a library that is compile-only: its headers are there and programs link, but \
     its code does not run on the emulated GPUs. The program ends at the first such call, and its \
     status is `built`, not `passed`. With --no-download, that includes libraries not yet in the cache.";

    CASE_FAILED, "case-failed", Error,
    "A case of a GoogleTest program failed, or began and never ended. That fails the run whatever the \
     program's exit status, unless CTest judges it and expects the failure.";

    TARGETS_DIFFER, "targets-differ", Note,
    "A program failed on one target and passed on another, so both ran again and the buffers of each \
     launch were compared, allowing for rounding. The first difference is a lead, not a proof: the \
     order of atomic updates may differ without harm. With --compare-targets, runs that passed are \
     compared too, and a difference is a warning.";

    UPPER_LANES_UNTESTED, "upper-lanes-untested", Note,
    "A shuffle, vote or other warp operation never ran in the upper half of a 64-lane wave. Code that \
     takes a warp to be a whole wave goes wrong only there, so the pass says little about this line. \
     That is harmless where only a block's first warp can ever reach it.";

    NO_TESTS, "no-tests", Error,
    "The project was built, and nothing was found to run: no [[test]] in wavelift.toml applies, it has \
     no CTest tests or make target named check, test or run, and no program that it built uses HIP.";

    OUTPUT_DIFFERS, "output-differs", Error,
    "The program's standard output is not the recorded one. Words and whole numbers must be equal, \
     and fractions within the tolerance. Spacing and empty lines do not count.";

    EVIDENCE_DAMAGED, "evidence-damaged", Error,
    "The emulated runtime records what happens in a file, and part of that file could not be read. \
     A fault may be missing from it, so the run cannot pass. A full disk is the usual cause.";
}
