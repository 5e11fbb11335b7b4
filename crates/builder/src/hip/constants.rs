//! The struct of constants and types from which the templates make one kernel.

use wavelift_arch::Target;

use crate::{
    DataType, Fused, Kernel, Operation, Scheduler, Specialization, gcd, geometry::LdsTile,
};

pub(super) fn of(kernel: &Kernel, name: &str) -> String {
    let (signature, algorithm, geometry) =
        (kernel.signature(), kernel.algorithm(), &kernel.geometry);
    let (instruction, input) = (&kernel.instruction, signature.types[0]);
    let [rows_a, rows_b, depth] = digits(kernel);
    let sum = sum_type(input);
    // f32 would lose the low bits of a large i32.
    let real = if input.accumulator() == DataType::F32 {
        "float"
    } else {
        "double"
    };
    let fused_type = if signature.fused == Fused::None {
        "Sum"
    } else {
        "Real"
    };
    let [m, n, k] = instruction.shape;
    let sums = m * n / kernel.target().facts().wave_size.lanes();
    format!(
        "struct {name} {{
  static constexpr int block = {block}, tile_k = {tile_k}, repeats_m = {repeats_m}, repeats_n = {repeats_n}, pack = {pack};
  static constexpr int element_bytes = {element_bytes}, buffer_bytes = {buffer_bytes}, lds_bytes = {lds_bytes};
  static constexpr int stages = {stages}, lds_buffers = {lds_buffers};  // pipeline {pipeline}
  static constexpr bool reads_ahead = {reads_ahead}, interwave = {interwave};
  using Depth = {depth};
  using Sum = {sum};

  struct Unit : {lanes} {{  // {m} x {n} x {k}
    using Operand = {operand};
    using Sums = Vector<Sum, {sums}>;
    static WAVELIFT_DEVICE void multiply(Sums& sums, Operand a, Operand b, [[maybe_unused]] int feed) {{
      {statements}
    }}
  }};

{side_a}
{side_b}
  struct Output {{
    static constexpr int shuffle_m = {shuffle_m}, shuffle_n = {shuffle_n}, cluster_m = {cluster_m}, cluster_n = {cluster_n}, width = {width};
    static constexpr bool is_contiguous = {is_contiguous};
    using Lds = {sums_tile};
  }};

  using Result = {result};
  using Real = {real};
  static constexpr int extras = {extras};
  static WAVELIFT_DEVICE {fused_type} fuse({fused_type} x, [[maybe_unused]] const Real* d, [[maybe_unused]] const Plan& plan) {{
    return {fused};
  }}
}};
",
        block = algorithm.block,
        tile_k = algorithm.tile[2],
        repeats_m = algorithm.repeats[0],
        repeats_n = algorithm.repeats[1],
        pack = pack(kernel),
        element_bytes = input.bytes(),
        buffer_bytes = geometry.buffer_bytes,
        lds_bytes = geometry.lds_bytes,
        stages = algorithm.stages(),
        lds_buffers = algorithm.lds_buffers(),
        pipeline = algorithm.pipeline,
        reads_ahead = algorithm.reads_ahead(),
        interwave = algorithm.scheduler == Scheduler::Interwave,
        lanes = instruction.lanes,
        operand = instruction.operand,
        statements = instruction.statements.join("\n      "),
        side_a = side(kernel, 0, &rows_a),
        side_b = side(kernel, 1, &rows_b),
        shuffle_m = algorithm.output.shuffle[0],
        shuffle_n = algorithm.output.shuffle[1],
        cluster_m = algorithm.output.cluster[0],
        cluster_n = algorithm.output.cluster[1],
        width = geometry.store_width,
        is_contiguous = signature.is_result_contiguous(),
        sums_tile = tile(geometry.sums),
        result = storage(signature.result, kernel.target()),
        extras = signature.fused.extras().len(),
        fused = expression(signature.fused),
    )
}

/// The spatial digits of the image and of the filter.
fn ranks(kernel: &Kernel) -> (usize, usize) {
    let rank = kernel.signature().dimensions;
    match kernel.algorithm().specialization {
        Specialization::Filter1x1Stride1Pad0 => (rank.min(1), 0),
        Specialization::Filter1x1Pad0 => (rank, 0),
        Specialization::Default | Specialization::Filter3x3 | Specialization::OddC => (rank, rank),
    }
}

/// Of m, n and k.
fn digits(kernel: &Kernel) -> [String; 3] {
    let (image, filter) = ranks(kernel);
    let (pixels, taps, channels) = (
        format!("Pixels<{image}>"),
        format!("Taps<{filter}>"),
        "Channels".to_owned(),
    );
    match kernel.signature().operation {
        Operation::Gemm => [(); 3].map(|()| channels.clone()),
        Operation::Forward | Operation::BackwardData => [pixels, channels, taps],
        Operation::BackwardWeight => [channels, taps, pixels],
    }
}

/// The values of k that a lane reads at once: whole instructions' worth, up to a chunk of LDS.
fn pack(kernel: &Kernel) -> u32 {
    let (algorithm, groups) = (kernel.algorithm(), kernel.instruction.groups);
    let chunk = gcd(algorithm.a.k1.max(algorithm.b.k1), 16);
    gcd(algorithm.tile[2] / groups, chunk).max(algorithm.instruction_k / groups)
}

fn side(kernel: &Kernel, operand: usize, digits: &str) -> String {
    let (name, transfer, rows) = kernel.algorithm().operands()[operand];
    let (name, used) = (name.to_uppercase(), &kernel.geometry.operands[operand]);
    let is_image =
        operand == usize::from(kernel.signature().operation == Operation::BackwardWeight);
    let triple = |[a, b, c]: [u32; 3]| format!("{{{{{a}, {b}, {c}}}}}");
    format!(
        "  struct Side{name} {{
    static constexpr Tensor tensor = {name};
    static constexpr int rows = {rows}, k1 = {}, window_rank = {}, lds_offset = {};
    static constexpr int vector_dim = {}, global_width = {}, lds_width = {};
    static constexpr Triple cluster{}, cluster_order{}, access_order{};
    using Rows = {digits};
    using Lds = {};
  }};
",
        transfer.k1,
        if is_image { ranks(kernel).1 } else { 0 },
        if operand == 0 {
            0
        } else {
            kernel.geometry.operands[0].bytes
        },
        transfer.vector_dim,
        used.global_width,
        used.lds_width,
        triple(transfer.cluster),
        triple(transfer.cluster_order),
        triple(transfer.access_order),
        tile(used.tile),
    )
}

fn tile(tile: LdsTile) -> String {
    let LdsTile {
        element_bytes,
        rows,
        chunk,
        padding,
        slots,
        period,
        spread,
        row_run,
    } = tile;
    format!(
        "Tile<{element_bytes}, {rows}, /*chunk*/ {chunk}, /*padding*/ {padding}, /*slots*/ {slots}, \
         /*period*/ {period}, /*spread*/ {spread}, /*row_run*/ {row_run}>"
    )
}

fn sum_type(input: DataType) -> &'static str {
    match input.accumulator() {
        DataType::F64 => "double",
        DataType::I32 => "int",
        _ => "float",
    }
}

fn storage(data_type: DataType, target: Target) -> String {
    let largest = data_type
        .float_format(target)
        .and_then(|format| format.largest)
        .unwrap_or_default();
    match data_type {
        DataType::F64 => "Native<double>".to_owned(),
        DataType::F32 | DataType::Tf32 => "Native<float>".to_owned(),
        DataType::F16 => "Native<_Float16>".to_owned(),
        DataType::Bf16 => "Bfloat16".to_owned(),
        DataType::I8 => format!("Integer<signed char, {}>", i8::MAX),
        DataType::I32 => format!("Integer<int, {}>", i32::MAX),
        DataType::Fp8 => format!("Float8<4, {largest}>"),
        DataType::Bf8 => format!("Float8<5, {largest}>"),
    }
}

fn expression(fused: Fused) -> &'static str {
    match fused {
        Fused::None => "x",
        Fused::Scale => "Real(plan.alpha) * x",
        Fused::Clamp => "clamp<Real>(x, plan.low, plan.high)",
        Fused::Bias => "x + d[0]",
        Fused::BiasClamp => "clamp<Real>(x + d[0], plan.low, plan.high)",
        Fused::BiasBatchNormClamp => {
            "clamp<Real>((x + d[0] - d[1]) / root(d[2] + Real(plan.epsilon)) * d[3] + d[4], plan.low, plan.high)"
        }
        Fused::Bilinear => "Real(plan.alpha) * x + Real(plan.beta) * d[0]",
    }
}
