//! Static checks on assembly: for each, code that raises it and nearly the same code that does not.

use wavelift_arch::Target::{self, *};

use crate::support::{assemble, assert_pair, inspected};

/// A code, a phrase of its finding, the firing kernel and the quiet one.
type Example = [&'static str; 4];

fn try_examples(target: Target, examples: &[Example]) {
    let bodies: Vec<_> = examples
        .iter()
        .flat_map(|example| [example[2], example[3]])
        .collect();
    let all = inspected(&assemble(target, &bodies));
    for (number, [code, phrase, ..]) in examples.iter().enumerate() {
        let [fires, quiet] = [2 * number, 2 * number + 1].map(|place| format!("k{place}"));
        assert_pair(&all, target, code, [&fires, &quiet], phrase);
    }
}

#[test]
fn sizes_of_workgroups_loops_and_register_files() {
    try_examples(
        Gfx942,
        &[
            [
                "partial-wave",
                "leaves 32 of 128 lanes idle",
                "threads 96;",
                "threads 128;",
            ],
            [
                "workgroup-leaves-simds-idle",
                "multiple of 256",
                "threads 128;",
                "threads 512;",
            ],
            [
                "workgroup-too-large",
                "2048 threads",
                "threads 2048;",
                "threads 1024;",
            ],
            [
                "loop-exceeds-icache",
                "a loop of 70 KiB",
                "1:; .fill 18000, 4, 0x7e000000; s_cbranch_scc1 1b",
                ".fill 9000, 4, 0x7e000000; 1:; .fill 9000, 4, 0x7e000000; s_cbranch_scc1 1b",
            ],
            [
                "registers-exceed-descriptor",
                "use 33 VGPRs",
                "v_mov_b32 v32, 0",
                "v_mov_b32 v31, 0",
            ],
            [
                "scratch-in-loop",
                "`scratch_load_dword`",
                "1:; scratch_load_dword v1, off, s2; s_cbranch_scc1 1b",
                "scratch_load_dword v1, off, s2; 1:; s_cbranch_scc1 1b",
            ],
        ],
    );
}

#[test]
fn lds_accesses() {
    try_examples(Gfx942, &[
        [
            "lds-bank-conflict", "takes 64 LDS cycles where 2 would do; lanes 0, 1, 2, ..., 31 meet in bank 0",
            "v_lshlrev_b32 v1, 7, v0; ds_read_b32 v2, v1",
            "v_mul_u32_u24 v1, 132, v0; ds_read_b32 v2, v1",
        ],
        [
            "lds-bank-conflict", "`i + i / 32`",
            "v_lshl_add_u32 v1, v0, 3, s4; ds_write_b32 v1, v2",
            // Half of the lanes are too few to meet.
            "v_cmp_gt_u32 vcc, 16, v0; s_and_saveexec_b64 s[0:1], vcc;
             v_lshl_add_u32 v1, v0, 3, s4; ds_write_b32 v1, v2",
        ],
        [
            "lds-bank-conflict", "remedy: XOR-swizzle the rows of 128 bytes: with 16-byte elements, \
             use `[row][column ^ (row % 8)]`",
            "v_and_b32 v1, 15, v0; v_and_b32 v2, 48, v0; v_lshl_or_b32 v1, v1, 7, v2;
             ds_read_b128 v[4:7], v1",
            "v_and_b32 v1, 15, v0; v_lshrrev_b32 v2, 4, v0; v_and_b32 v3, 7, v0; v_xor_b32 v2, v2, v3;
             v_lshlrev_b32 v2, 4, v2; v_lshl_or_b32 v1, v1, 7, v2; ds_read_b128 v[4:7], v1",
        ],
        [
            "flat-access-to-lds", "may reach LDS",
            "s_mov_b64 s[0:1], src_shared_base; v_mov_b32 v1, s1; flat_load_dword v2, v[0:1]",
            "flat_load_dword v2, v[0:1]",
        ],
        ["narrow-lds-access", "moves 2 of a bank's 4 bytes", "ds_read_u16 v1, v0", "ds_read_b32 v1, v0"],
        [
            "narrow-lds-access", "adjacent `ds_write_b32`",
            "ds_write_b32 v0, v1; ds_write_b32 v0, v2 offset:4",
            "ds_write_b32 v0, v1; ds_write_b32 v0, v2 offset:256",
        ],
        [
            "lds-exchange-within-wave", "its own wave",
            "threads 64; v_lshlrev_b32 v1, 2, v0; ds_write_b32 v1, v0; s_barrier;
             v_xor_b32 v1, 4, v1; ds_read_b32 v2, v1",
            "threads 128; v_lshlrev_b32 v1, 2, v0; ds_write_b32 v1, v0; s_barrier;
             v_xor_b32 v1, 256, v1; ds_read_b32 v2, v1",
        ],
    ]);
}

#[test]
fn global_accesses() {
    try_examples(
        Gfx942,
        &[
            [
                "narrow-global-access",
                "moves 4 bytes",
                "1:; global_load_dword v2, v0, s[0:1]; s_cbranch_scc1 1b",
                "1:; global_load_dwordx4 v[2:5], v0, s[0:1]; s_cbranch_scc1 1b",
            ],
            [
                "split-load-clause",
                "after 1 of 4",
                "global_load_dwordx4 v[2:5], v0, s[0:1]; s_waitcnt vmcnt(0);
             global_load_dwordx4 v[6:9], v0, s[0:1] offset:16",
                "global_load_dwordx4 v[2:5], v0, s[0:1]; global_load_dwordx4 v[6:9], v0, s[0:1] offset:16",
            ],
            [
                "branch-guards-load",
                "raw_buffer_load",
                "v_cmp_gt_u32 vcc, s2, v0; s_and_saveexec_b64 s[4:5], vcc; s_cbranch_execz 1f;
             global_load_dword v2, v0, s[0:1]; 1:; s_or_b64 exec, exec, s[4:5]",
                "v_cmp_gt_u32 vcc, s2, v0; s_and_saveexec_b64 s[4:5], vcc; s_cbranch_execz 1f;
             global_load_dword v2, v0, s[0:1]; global_store_dword v0, v1, s[0:1]; 1:;
             s_or_b64 exec, exec, s[4:5]",
            ],
        ],
    );
}

#[test]
fn cross_lane_instructions() {
    try_examples(
        Gfx942,
        &[
            [
                "shuffle-could-be-dpp",
                "`ds_swizzle_b32` does what `v_mov_b32 row_ror:8` does",
                "ds_swizzle_b32 v1, v0 offset:0x201f",
                "ds_swizzle_b32 v1, v0 offset:0x401f",
            ],
            [
                "shuffle-could-be-dpp",
                "shuffle_xor(value, 1)",
                "v_xor_b32 v1, 1, v0; v_lshlrev_b32 v1, 2, v1; ds_bpermute_b32 v2, v1, v0",
                // The distance is 1 only in the first pass.
                "s_mov_b32 s2, 1; 1:; v_xor_b32 v1, s2, v0; v_lshlrev_b32 v1, 2, v1;
             ds_bpermute_b32 v2, v1, v0; s_lshl_b32 s2, s2, 5; s_cbranch_scc1 1b",
            ],
            [
                "permute-collision",
                "lanes 0 and 1 both write lane 0",
                "v_lshlrev_b32 v1, 1, v0; ds_permute_b32 v2, v1, v0",
                "v_lshlrev_b32 v1, 2, v0; ds_permute_b32 v2, v1, v0 offset:4",
            ],
            [
                "missing-lds-wait",
                "`v_add_f32` uses the result of `ds_read_b32`",
                "ds_read_b32 v1, v0; ds_read_b32 v2, v0; s_waitcnt lgkmcnt(1); v_add_f32 v3, v2, v2",
                "ds_read_b32 v1, v0; ds_read_b32 v2, v0; s_waitcnt lgkmcnt(1); v_add_f32 v3, v1, v1",
            ],
            [
                "unfolded-dpp-move",
                "feeds only `v_add_f32`",
                "v_mov_b32_dpp v1, v0 row_shr:1; v_add_f32 v2, v1, v0",
                "v_mov_b32_dpp v1, v0 row_shr:1; v_add_f32 v2, v1, v0; v_mul_f32 v3, v1, v0",
            ],
            [
                "dpp-hazard",
                "has 1 of 2 wait states",
                "v_mov_b32 v1, 1; s_nop 0; v_mov_b32_dpp v2, v1 row_shr:1",
                "v_mov_b32 v1, 1; s_nop 1; v_mov_b32_dpp v2, v1 row_shr:1",
            ],
            [
                "dpp-hazard",
                "has 4 of 5 wait states",
                "v_cmpx_eq_u32 vcc, v0, v0; s_nop 3; v_mov_b32_dpp v2, v1 row_shr:1",
                "v_cmpx_eq_u32 vcc, v0, v0; s_nop 4; v_mov_b32_dpp v2, v1 row_shr:1",
            ],
            [
                "dpp-control-unavailable",
                "`row_xmask:1` does not exist",
                ".long 0x7e0202fa, 0xff016100",
                ".long 0x7e0202fa, 0xff014200",
            ],
            [
                "dpp-control-unavailable",
                "64-bit `v_mov_b64` cannot take `row_shr:1`",
                ".long 0x7e0470fa, 0xff011100",
                "v_mov_b64_dpp v[2:3], v[0:1] row_newbcast:1",
            ],
        ],
    );
}

#[test]
fn rdna_has_its_own_waits_and_controls() {
    try_examples(
        Gfx1100,
        &[
            [
                "missing-lds-wait",
                "s_waitcnt lgkmcnt(0)",
                "ds_load_b32 v1, v0; s_waitcnt vmcnt(0); v_mov_b32 v2, v1",
                "ds_load_b32 v1, v0; s_waitcnt lgkmcnt(0); v_mov_b32 v2, v1",
            ],
            [
                "dpp-control-unavailable",
                "`row_bcast:15` does not exist",
                ".long 0x7e0202fa, 0xff014200",
                ".long 0x7e0202fa, 0xff016100",
            ],
            [
                "shuffle-could-be-dpp",
                "v_permlanex16_b32",
                "ds_swizzle_b32 v1, v0 offset:0x401f",
                "global_load_b32 v1, v0, s[0:1]; ds_bpermute_b32 v2, v1, v0",
            ],
        ],
    );
    try_examples(
        Gfx1201,
        &[[
            "missing-lds-wait",
            "s_wait_dscnt 0",
            "ds_load_b32 v1, v0; s_wait_loadcnt 0; v_mov_b32 v2, v1",
            "ds_load_b32 v1, v0; s_wait_loadcnt_dscnt 0; v_mov_b32 v2, v1",
        ]],
    );
}

#[test]
fn matrix_instructions() {
    try_examples(
        Gfx950,
        &[
            [
                "instruction-unavailable",
                "`v_mfma_f32_16x16x8_xf32` exists on gfx942",
                ".long 0xd3be0000, 0x04020904",
                // Bytes that no wave reaches are data.
                "s_endpgm; .long 0xd3be0000, 0x04020904",
            ],
            [
                "misaligned-register-tuple",
                "`v[1:2]`",
                ".long 0x7e024b04",
                "v_rcp_f64 v[2:3], v[4:5]",
            ],
            [
                "half-rate-matrix-shape",
                "use `v_mfma_f32_16x16x32_f16`",
                "v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[4:5], v[0:3]",
                "v_mfma_f32_16x16x32_f16 v[0:3], v[4:7], v[4:7], v[0:3]",
            ],
        ],
    );
}

#[test]
fn matrix_results_need_the_known_wait_states() {
    let shapes = [
        (
            "v_mfma_f32_16x16x16f16 v[0:3], v[20:21], v[20:21], v[0:3]",
            [11, 7, 8],
        ),
        (
            "v_mfma_f32_32x32x8f16 v[0:15], v[20:21], v[20:21], v[0:15]",
            [19, 11, 12],
        ),
        (
            "v_mfma_f32_16x16x4f32 v[0:3], v20, v20, v[0:3]",
            [11, 10, 10],
        ),
        (
            "v_mfma_f32_32x32x2f32 v[0:15], v20, v20, v[0:15]",
            [19, 18, 18],
        ),
    ];
    for (place, target) in [Gfx90a, Gfx942, Gfx950].into_iter().enumerate() {
        let example = |(product, needed): (&str, [usize; 3])| -> Example {
            let after = |states| {
                &*format!("{product};{} v_mov_b32 v22, v1", "s_nop 0;".repeat(states)).leak()
            };
            [
                "mfma-hazard",
                "put 1 more",
                after(needed[place] - 1),
                after(needed[place]),
            ]
        };
        try_examples(target, &shapes.map(example));
    }
}

#[test]
fn without_line_tables_a_finding_has_its_kernel_and_offset() {
    let all = inspected(&assemble(
        Gfx942,
        &["s_nop 0; ds_read_b32 v1, v0; v_mov_b32 v2, v1"],
    ));
    let first = &all.findings[0];
    assert_eq!((first.offset, first.finding.line), (Some(12), None));
    assert!(
        first
            .finding
            .cause
            .starts_with("kernel `k0`+0xc on gfx942: ")
    );
}
