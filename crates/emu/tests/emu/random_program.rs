//! Writes kernels that mix what the compiler treats specially: patterns across lanes, nested lane
//! masks, loops, and memory at regular and irregular addresses.
//!
//! `v1` to `v9` hold integers, `v10` to `v13` singles and `v14` to `v17` doubles, none ever a NaN;
//! `v18` to `v23` are scratch. `s4` to `s11` hold integers, and `s12` to `s15` lane masks.

use fastrand::Rng;
use wavelift_arch::Target;

/// Kernels share this much memory, and then each work-item has eight dwords for its results.
pub const SHARED_BYTES: u32 = 0x4000;
pub const LDS_BYTES: u32 = 0x2000;

pub struct Writer {
    rng: Rng,
    is_wide: bool,
    text: String,
    labels: u32,
}

/// `A|B` is `A` on gfx942 and `B` on gfx1100. `%v`, `%w` and `%x` are a vector register, a pair and
/// any operand; `%s`, `%t`, `%m` a scalar, a pair and a mask; `%f`, `%d` floats; `%c` a constant.
const INSTRUCTIONS: &[&str] = &[
    "v_mov_b32 %v, %x",
    "v_mov_b32 %v, v0",
    "v_mov_b32 %v, v0",
    "v_mov_b32 %v, %k",
    "v_and_b32 %v, %k, %v",
    "v_add_u32|v_add_nc_u32 %v, %x, %v",
    "v_sub_u32|v_sub_nc_u32 %v, %x, %v",
    "v_add_u32|v_add_nc_u32 %v, %k, v0",
    "v_and_b32 %v, %x, %v",
    "v_or_b32 %v, %x, %v",
    "v_xor_b32 %v, %x, %v",
    "v_lshlrev_b32 %v, %x, %v",
    "v_lshrrev_b32 %v, %x, %v",
    "v_ashrrev_i32 %v, %x, %v",
    "v_ashrrev_i32 %v, 31, %v",
    "v_mul_lo_u32 %v, %v, %x",
    "v_mul_hi_u32 %v, %v, %x",
    "v_mul_hi_i32 %v, %x, %v",
    "v_mad_u32_u24 %v, %v, %x, %v",
    "v_mul_i32_i24 %v, %x, %v",
    "v_min_i32 %v, %x, %v",
    "v_max_u32 %v, %x, %v",
    "v_bfe_u32 %v, %v, %c, %c",
    "v_lshl_or_b32 %v, %x, %c, %v",
    "v_lshlrev_b64 %w, %x, %w",
    "v_ashrrev_i64 %w, %x, %w",
    "v_mad_u64_u32 %w, %m, %v, %x, %w",
    "v_mad_i64_i32 %w, %m, %v, %x, %w",
    "v_add_co_u32 %v, %m, %x, %v",
    "v_sub_co_u32 %v, %m, %x, %v",
    "v_addc_co_u32|v_add_co_ci_u32 %v, %m, %c, %v, %m",
    "v_subb_co_u32|v_sub_co_ci_u32 %v, %m, %v, %c, %m",
    "v_cndmask_b32 %v, %c, %v, %m",
    "v_cndmask_b32 %v, %v, %v, %m",
    "v_cmp_lt_i32 %m, %x, %v",
    "v_cmp_ge_u32 %m, %x, %v",
    "v_cmp_eq_u32 %m, %x, %v",
    "v_cmp_lt_i64 %m, %w, %w",
    "v_bcnt_u32_b32 %v, %v, %v",
    "v_mbcnt_lo_u32_b32 %v, -1, 0",
    "v_perm_b32 %v, %v, %v, %x",
    "v_swap_b32 %v, %v",
    "v_readfirstlane_b32 %s, %v",
    "v_readlane_b32 %s, %v, %c",
    "v_readlane_b32 %s, %v, %s",
    "v_writelane_b32 %v, %s, %c",
    "v_mov_b32_dpp %v, %v row_shr:3",
    "v_xor_b32_dpp %v, %v, %v quad_perm:[1,0,3,3] bank_mask:5",
    "v_mov_b32_dpp %v, %v row_shl:1 bound_ctrl:0",
    "ds_swizzle_b32 %v, %v offset:0x401f",
    "ds_bpermute_b32 %v, %v, %v offset:4",
    "s_add_u32 %s, %s, %k",
    "s_addc_u32 %s, %s, %c",
    "s_sub_i32 %s, %s, %s",
    "s_mul_i32 %s, %s, %s",
    "s_mov_b32 %s, %k",
    "s_lshl_b64 %t, %t, %s",
    "s_ashr_i32 %s, %s, %c",
    "s_cselect_b32 %s, %s, %c",
    "s_cmp_lt_u32 %s, %s",
    "s_bfe_u32 %s, %s, 0x40002",
    "s_and_b%b %m, %m, %m",
    "s_xor_b%b %m, %m, exec%l",
    "s_andn2_b%b %m, %m, %m",
    "s_bcnt1_i32_b%b %s, %m",
    "s_ff1_i32_b%b %s, %m",
    "v_cvt_f32_u32 %f, %v",
    "v_cvt_f32_i32 %f, %v",
    "v_add_f32 %f, %f, -%f",
    "v_mul_f32 %f, 0.5, abs(%f)",
    "v_fma_f32 %f, -%f, 0.5, %f",
    "v_max_f32 %f, %f, %f",
    "v_cmp_le_f32 %m, %f, %f",
    "v_mov_b32 %v, %f",
    "v_sqrt_f32 %f, abs(%f)",
    "v_max_f32 v10, 1.0, v10; v_div_scale_f32 v12, vcc%l, v11, v10, v11; v_max_f32 v12, 1.0, v12; v_div_fmas_f32 v13, 0.5, v12, v13; v_div_fixup_f32 v13, v13, v10, v11",
    "v_cvt_f64_i32 %d, %v",
    "v_add_f64 %d, %d, -%d",
    "v_fma_f64 %d, %d, 0.5, %d",
    "v_cmp_lt_f64 %m, %d, %d",
    "v_cvt_u32_f64 %v, %d",
    "s_and_b32 s16, %s, 0xffc; s_load_dwordx2|s_load_b64 %t, s[0:1], s16",
];

const CONSTANTS: [u32; 10] = [
    0xff,
    0x3ff,
    0x100,
    0xffff_ffc0,
    0x7fff_ffe0,
    0x8000_0000,
    0xffff_fff3,
    77,
    0x1_0000,
    0xff_ffff,
];

/// The suffixes of a load and a store, and their registers.
const TRANSFERS: [(&str, &str, &str); 5] = [
    ("ubyte|u8", "byte|b8", "v20"),
    ("sshort|i16", "short|b16", "v20"),
    ("dword|b32", "dword|b32", "v20"),
    ("dwordx2|b64", "dwordx2|b64", "v[20:21]"),
    ("dwordx4|b128", "dwordx4|b128", "v[20:23]"),
];

impl Writer {
    pub fn program(seed: u64, target: Target) -> String {
        let mut writer = Self {
            rng: Rng::with_seed(seed),
            is_wide: target.is_cdna(),
            text: String::new(),
            labels: 0,
        };
        writer.begin();
        writer.block(0);
        writer.block(0);
        writer.end();
        writer.text
    }

    fn operand(&mut self, kind: char) -> String {
        let rng = &mut self.rng;
        let pair = |prefix: char, first: u8| format!("{prefix}[{first}:{}]", first + 1);
        match kind {
            'x' => {
                let kind = rng.choice("vsscc".chars().collect::<Vec<_>>()).unwrap();
                self.operand(kind)
            }
            'v' => format!("v{}", rng.u8(1..10)),
            'w' => pair('v', 2 * rng.u8(1..5)),
            'f' => format!("v{}", rng.u8(10..14)),
            'd' => pair('v', 2 * rng.u8(7..9)),
            's' => format!("s{}", rng.u8(4..12)),
            't' => pair('s', 2 * rng.u8(2..6)),
            'm' if self.is_wide => pair('s', 2 * rng.u8(6..8)),
            'm' => format!("s{}", 2 * rng.u8(6..8)),
            'c' => rng
                .choice([0, 1, 2, 3, 4, 7, 15, 16, 31, 32, 63])
                .unwrap()
                .to_string(),
            'k' => rng.choice(CONSTANTS).unwrap().to_string(),
            'b' => if self.is_wide { "64" } else { "32" }.into(),
            _ => if self.is_wide { "" } else { "_lo" }.into(),
        }
    }

    fn on_target<'a>(&self, word: &'a str) -> &'a str {
        word.split_once('|').map_or(
            word,
            |(wide, narrow)| if self.is_wide { wide } else { narrow },
        )
    }

    fn line(&mut self, template: &str) {
        let words: Vec<&str> = template
            .split(' ')
            .map(|word| self.on_target(word))
            .collect();
        for (index, part) in words.join(" ").split('%').enumerate() {
            let operand = part
                .chars()
                .next()
                .filter(|_| index > 0)
                .map(|kind| self.operand(kind));
            self.text += &operand.map_or(part.into(), |operand| operand + &part[1..]);
        }
        self.text.push('\n');
    }

    /// Lanes without a work-item get values too, for `v_readlane` can see them.
    fn begin(&mut self) {
        self.line("s_mov_b%b vcc%l, exec%l; s_mov_b%b exec%l, -1");
        for scalar in 4..16 {
            let start = [
                "s_mul_i32 sN, s2, %k",
                "s_mov_b32 sN, %k",
                "s_lshl_b32 sN, s2, %c",
                "s_mov_b32 sN, %c",
            ][self.rng.usize(..4)];
            self.line(&start.replace('N', &scalar.to_string()));
        }
        self.line("s_cmp_eq_u32 s2, 3; v_lshlrev_b32 v18, 2, v0");
        for vector in 1..10 {
            let start = [
                "v_lshl_add_u32 vN, v0, %c, %s",
                "v_add3_u32 vN, v0, %s, 0",
                "v_mov_b32 vN, %s",
                "global_load_dword|global_load_b32 vN, v18, s[0:1] offset:N",
            ];
            let start = start[self.rng.usize(..4)];
            self.line(&start.replace('N', &vector.to_string()));
        }
        (10..14).for_each(|vector| self.line(&format!("v_cvt_f32_i32 v{vector}, %v")));
        (19..24).for_each(|vector| self.line(&format!("v_mov_b32 v{vector}, %v")));
        self.line(
            "v_cvt_f64_i32 v[14:15], %v; v_cvt_f64_i32 v[16:17], %v; s_mov_b%b exec%l, vcc%l",
        );
    }

    /// Only some registers are stored, so that others are dead.
    fn end(&mut self) {
        self.line(&format!("v_lshl_add_u32 v18, s2, 7, v0; v_lshlrev_b32 v18, 5, v18; v_add_u32|v_add_nc_u32 v18, {SHARED_BYTES}, v18"));
        for dword in 0..8 {
            let kind = ["%v", "%v", "%v", "%f", "%s", "s12", "v15"][self.rng.usize(..7)];
            self.line(&format!("v_mov_b32 v20, {kind}; global_store_dword|global_store_b32 v18, v20, s[0:1] offset:{}", 4 * dword));
        }
        self.line("s_endpgm");
    }

    fn block(&mut self, depth: u8) {
        for _ in 0..self.rng.u8(2..16 - 3 * depth) {
            match self.rng.u8(..24) {
                0..4 => self.access(),
                4 | 5 if depth < 3 => self.masked(depth),
                6 if depth < 2 => self.repeated(depth),
                7 if depth == 0 => self.line("s_barrier"),
                8 if depth < 3 => {
                    let label = self.label();
                    self.line(&format!("s_cbranch_scc1 {label}"));
                    self.block(depth + 1);
                    self.line(&format!("{label}:"));
                }
                _ => {
                    let instruction = self.rng.choice(INSTRUCTIONS).unwrap();
                    self.line(instruction);
                }
            }
        }
    }

    fn label(&mut self) -> String {
        self.labels += 1;
        format!("label{}", self.labels)
    }

    fn masked(&mut self, depth: u8) {
        let saved = if self.is_wide {
            format!("s[{}:{}]", 20 + 2 * depth, 21 + 2 * depth)
        } else {
            format!("s{}", 20 + depth)
        };
        let test = [
            "v_cmp_gt_u32 vcc%l, %k, v0",
            "v_cmp_lt_i32 vcc%l, %x, %v",
            "s_mov_b%b vcc%l, %m",
            "v_cmp_ne_u32 vcc%l, %x, %v",
        ][self.rng.usize(..4)];
        let label = self.label();
        self.line(&format!("{test}; s_and_saveexec_b%b {saved}, vcc%l"));
        if self.rng.bool() {
            self.line(&format!("s_cbranch_execz {label}"));
        }
        self.block(depth + 1);
        self.line(&format!("{label}:"));
        if self.rng.bool() {
            self.line(&format!("s_andn2_b%b exec%l, {saved}, exec%l"));
            self.block(depth + 1);
        }
        self.line(&format!("s_or_b%b exec%l, exec%l, {saved}"));
    }

    fn repeated(&mut self, depth: u8) {
        let (counter, label) = (format!("s{}", 30 + depth), self.label());
        self.line(&format!("s_and_b32 {counter}, %s, 7; {label}:"));
        self.block(depth + 1);
        self.line(&format!(
            "s_sub_u32 {counter}, {counter}, 1; s_cbranch_scc0 {label}"
        ));
    }

    fn access(&mut self) {
        let (load, store, data) = TRANSFERS[self.rng.usize(..TRANSFERS.len())];
        let (load, store, is_store) =
            (self.on_target(load), self.on_target(store), self.rng.bool());
        let index = [
            "v_and_b32 v18, 0xff, %v",
            "v_mov_b32 v18, v0",
            "v_and_b32 v18, 15, v0",
            "v_lshrrev_b32 v18, 4, v0",
            "v_mov_b32 v18, 9",
        ][self.rng.usize(..5)];
        let scale = self.rng.u8(..5);
        self.line(&format!(
            "{index}; s_and_b32 s16, %s, 0xf0; v_lshl_add_u32 v18, v18, {scale}, s16"
        ));
        if is_store {
            self.line("v_mov_b32 v20, %v; v_mov_b32 v21, %v; v_mov_b32 v23, %v");
        }
        let size = ["b32", "b64", "b128"][self.rng.usize(..3)];
        let lds_data = TRANSFERS
            .iter()
            .find(|(_, store, _)| store.ends_with(size))
            .unwrap()
            .2;
        let pointer = "v_mov_b32 v19, s1; v_add_co_u32 v18, vcc%l, s0, v18; v_addc_co_u32|v_add_co_ci_u32 v19, vcc%l, 0, v19, vcc%l;";
        let way = self.rng.u8(..7);
        self.line(&match (way, is_store) {
            (0 | 1, true) => format!("ds_write_{size} v18, {lds_data} offset:16"),
            (0 | 1, false) => format!("ds_read_{size} {lds_data}, v18 offset:4"),
            (2 | 3, true) => format!("global_store_{store} v18, {data}, s[0:1] offset:8"),
            (2 | 3, false) => format!("global_load_{load} {data}, v18, s[0:1]"),
            (4, _) => {
                "v_and_b32 v18, -4, v18; global_atomic_add|global_atomic_add_u32 v18, %v, s[0:1]"
                    .into()
            }
            (_, true) => format!("{pointer} global_store_{store} v[18:19], {data}, off"),
            (_, false) => format!("{pointer} flat_load_{load} {data}, v[18:19] offset:4"),
        });
        if !is_store {
            self.line("v_mov_b32 %v, v20; v_xor_b32 %v, v21, v23");
        }
    }
}
