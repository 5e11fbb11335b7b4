// ---- From LDS to sums ----

// One wave's part of the workgroup's tile: repeats_m x repeats_n blocks, interleaved with those of the other waves.
template <class Kernel>
struct Product {
  using Unit = typename Kernel::Unit;
  using Operand = typename Unit::Operand;
  using SideA = typename Kernel::SideA;
  using SideB = typename Kernel::SideB;
  static constexpr int repeats_m = Kernel::repeats_m, repeats_n = Kernel::repeats_n;
  static constexpr int pitch_m = SideA::rows / repeats_m, pitch_n = SideB::rows / repeats_n;
  // A sum does not care in which order k arrives, so a lane reads `pack` neighbours and spends them on several instructions.
  static constexpr int pack_bytes = Kernel::pack * Kernel::element_bytes, uses = pack_bytes / sizeof(Operand);
  static constexpr int steps = Kernel::tile_k / (Unit::groups * Kernel::pack);

  struct Fragments {
    Operand a[repeats_m][uses], b[repeats_n][Unit::feeds][uses];
  };

  u32 lane, row, first_column;
  typename Unit::Sums sums[repeats_m][repeats_n] = {};

  WAVELIFT_DEVICE Product(u32 thread) : lane(thread % Unit::lanes) {
    const u32 wave = thread / Unit::lanes, waves_n = pitch_n / Unit::n;
    row = wave / waves_n * Unit::m + lane % Unit::m;
    first_column = wave % waves_n * Unit::n;
  }

  WAVELIFT_DEVICE void read(Fragments& to, const char* lds, u32 step) const {
    const u32 k = (step * Unit::groups + lane / Unit::m % Unit::groups) * Kernel::pack;
#pragma unroll
    for (int i = 0; i < repeats_m; i++) SideA::Lds::template read<pack_bytes>(lds + SideA::lds_offset, i * pitch_m + row, k, to.a[i]);
#pragma unroll
    for (int j = 0; j < repeats_n; j++) {
#pragma unroll
      for (int feed = 0; feed < Unit::feeds; feed++) {
        const u32 column = j * pitch_n + first_column + Unit::column(lane, feed);
        SideB::Lds::template read<pack_bytes>(lds + SideB::lds_offset, column, k, to.b[j][feed]);
      }
    }
  }

  WAVELIFT_DEVICE void multiply(const Fragments& from) {
    // Between waves: the one that multiplies goes first, so the others do their memory work meanwhile.
    if constexpr (Kernel::interwave) __builtin_amdgcn_s_setprio(1);
#pragma unroll
    for (int n = 0; n < uses * repeats_m * repeats_n * Unit::feeds; n++) {
      const int feed = n % Unit::feeds, j = n / Unit::feeds % repeats_n;
      const int i = n / (Unit::feeds * repeats_n) % repeats_m, use = n / (Unit::feeds * repeats_n * repeats_m);
      Unit::multiply(sums[i][j], from.a[i][use], from.b[j][feed][use], feed);
    }
    if constexpr (Kernel::interwave) __builtin_amdgcn_s_setprio(0);
  }

  WAVELIFT_DEVICE void add_tile(const char* lds) {
    constexpr int unrolled = Unit::feeds == 1 ? steps : 1;  // one step of vector instructions is long enough
#pragma unroll unrolled
    for (int step = 0; step < steps; step++) {
      Fragments fragments;
      read(fragments, lds, step);
      multiply(fragments);
    }
  }
};

// Runs over k, up to `end`. While one tile is multiplied, `stages` more are on their way into registers.
template <class Kernel, class TransferA, class TransferB>
WAVELIFT_DEVICE void pipeline(Product<Kernel>& product, const TransferA& a, const TransferB& b, char* lds, u32 end) {
  constexpr int stages = Kernel::stages, tile_k = Kernel::tile_k, steps = Product<Kernel>::steps;
  typename TransferA::Stage stage_a[stages];
  typename TransferB::Stage stage_b[stages];
  const auto load = [&](int s, u32 k) __attribute__((always_inline)) { a.load(stage_a[s], k), b.load(stage_b[s], k); };
  // Moves the tile at `k` to LDS, and refills its registers.
  const auto advance = [&](int s, u32 k, char* to) __attribute__((always_inline)) {
    a.store(stage_a[s], to), b.store(stage_b[s], to);
    load(s, k + stages * tile_k);
  };

#pragma unroll
  for (int s = 0; s < stages; s++) load(s, s * tile_k);
  advance(0, 0, lds);
  u32 k = 0, buffer = 0;
#pragma nounroll
  do {
#pragma unroll
    for (int s = 1; s <= stages; s++) {
      if (s > 1 && k >= end) continue;
      a.gather(lds + buffer, k), b.gather(lds + buffer, k);
      k += tile_k;
      lds_barrier();
      if constexpr (Kernel::lds_buffers == 2) {
        advance(s % stages, k, lds + (buffer ^ Kernel::buffer_bytes));
        product.add_tile(lds + buffer);
        buffer ^= Kernel::buffer_bytes;
      } else if constexpr (Kernel::reads_ahead) {
        // With the whole tile in registers, the next one is stored during the multiplication.
        typename Product<Kernel>::Fragments fragments[steps];
#pragma unroll
        for (int step = 0; step < steps; step++) product.read(fragments[step], lds, step);
        lds_barrier();
        advance(s % stages, k, lds);
#pragma unroll
        for (int step = 0; step < steps; step++) product.multiply(fragments[step]);
      } else {
        product.add_tile(lds);
        lds_barrier();
        advance(s % stages, k, lds);
      }
    }
  } while (k < end);
}
