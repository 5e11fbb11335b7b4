// ---- From global memory to LDS ----

// A tile in LDS is [column / chunk][row + padding][column % chunk]. Within each `slots` rows, which span the banks once,
// rows trade places by XOR: by column, in steps of `spread` every `period` columns, and by row for threads that write
// `row_run` neighbouring rows. Then neither a read down the rows nor a write along them has a bank conflict.
template <int element_bytes, int rows, int chunk, int padding, int slots, int period, int spread, int row_run>
struct Tile {
  static constexpr int chunk_bytes = chunk * element_bytes;

  static WAVELIFT_DEVICE u32 offset(u32 row, u32 column) {
    const u32 slot = (row ^ column / period * spread ^ row / slots % row_run) % slots;
    return (column / chunk * (rows + padding) + row / slots * slots + slot) * chunk_bytes + column % chunk * element_bytes;
  }

  // `bytes` of one row, in pieces that stay inside a chunk.
  template <int bytes>
  static WAVELIFT_DEVICE void read(const char* lds, u32 row, u32 column, void* to) {
    constexpr int piece = lesser(lesser(bytes, chunk_bytes & -chunk_bytes), 16);
#pragma unroll
    for (int at = 0; at < bytes; at += piece) {
      const auto bits = *reinterpret_cast<const Bits<piece>*>(lds + offset(row, column + at / element_bytes));
      __builtin_memcpy(static_cast<char*>(to) + at, &bits, piece);
    }
  }

  template <int bytes>
  static WAVELIFT_DEVICE void write(char* lds, u32 row, u32 column, const void* from) {
    constexpr int piece = lesser(lesser(bytes, chunk_bytes & -chunk_bytes), 16);
#pragma unroll
    for (int at = 0; at < bytes; at += piece) {
      Bits<piece> bits;
      __builtin_memcpy(&bits, static_cast<const char*>(from) + at, piece);
      *reinterpret_cast<Bits<piece>*>(lds + offset(row, column + at / element_bytes)) = bits;
    }
  }
};

struct Triple {
  u32 at[3];
};

// How far apart neighbours along each dimension are, when `order` lists the dimensions slowest first.
constexpr Triple strides_of(Triple lengths, Triple order) {
  Triple strides{};
  for (u32 d = 3, stride = 1; d-- > 0; stride *= lengths.at[order.at[d]]) strides.at[order.at[d]] = stride;
  return strides;
}

// One thread's share in moving tiles of A or B. A tile is (k / k1, rows, k1); a cluster of threads covers it in steps.
template <class Kernel, class Side>
struct Transfer {
  static constexpr int size = Kernel::element_bytes, k1 = Side::k1, width = Side::global_width;
  static constexpr u32 threads = Side::cluster.at[0] * Side::cluster.at[1] * Side::cluster.at[2];
  static constexpr u32 slice0 = Kernel::tile_k / k1 / Side::cluster.at[0];
  static constexpr u32 slice1 = Side::rows / Side::cluster.at[1], slice2 = k1 / Side::cluster.at[2];
  static constexpr u32 run1 = Side::vector_dim == 1 ? width : 1, run2 = width / run1;  // what one load covers
  static constexpr Triple thread_strides = strides_of(Side::cluster, Side::cluster_order);
  static constexpr Triple load_strides = strides_of({{slice0, slice1 / run1, slice2 / run2}}, Side::access_order);
  using Stage = Bits<width * size>[slice0][slice1 / run1][slice2 / run2];

  const Plan& plan;
  u32 origin, first_row;
  Triple place;
  bool is_active, is_ragged;
  Point rows[slice1 / run1];

  WAVELIFT_DEVICE Transfer(const Plan& plan, u32 thread, u32 group, u32 first_row)
      : plan(plan), origin(plan.origin[Side::tensor] + group * plan.group_stride[Side::tensor]), first_row(first_row),
        is_active(threads == Kernel::block || thread < threads), is_ragged(width > 1 && !plan.wide_loads[Side::tensor]) {
#pragma unroll
    for (int d = 0; d < 3; d++) place.at[d] = thread / thread_strides.at[d] % Side::cluster.at[d];
#pragma unroll
    for (u32 i = 0; i < slice1 / run1; i++) rows[i] = locate_row(i * run1);
  }

  // Where an element of this thread's slice lies in the tile.
  WAVELIFT_DEVICE u32 row_of(u32 i1) const { return (i1 / run1 * Side::cluster.at[1] + place.at[1]) * run1 + i1 % run1; }
  WAVELIFT_DEVICE u32 k_of(u32 i0, u32 i2) const {
    return (i0 * Side::cluster.at[0] + place.at[0]) * k1 + place.at[2] * slice2 + i2;
  }

  // Rows past the end need no test: they read something harmless, and their sums are never stored.
  WAVELIFT_DEVICE Point locate_row(u32 i1) const {
    Point row = Side::Rows::locate(Side::tensor == A ? plan.m : plan.n, Side::tensor, first_row + row_of(i1));
    row.offset += origin;
#pragma unroll
    for (int d = 0; d < Side::window_rank; d++) row.position[d] += plan.window_origin[d];
    return row;
  }

  // Zeros past the end of k, and in the image's padding.
  template <int count>
  WAVELIFT_DEVICE Bits<count * size> fetch(const Point& row, u32 k, bool is_wanted) const {
    const Point term = Kernel::Depth::locate(plan.k, Side::tensor, k);
    bool exists = is_wanted & (k < plan.k.size);
#pragma unroll
    for (int d = 0; d < Side::window_rank; d++) exists &= row.position[d] + term.position[d] < plan.image[d];
    return read_or_zero<count * size>(Side::tensor == A ? plan.a : plan.b, plan.bytes[Side::tensor],
                                      exists ? row.offset + term.offset : nowhere);
  }

  WAVELIFT_DEVICE void load(Stage& stage, u32 first_k) const {
#pragma unroll
    for (u32 access = 0; access < slice0 * slice1 * slice2 / width; access++) {
      const u32 i0 = access / load_strides.at[0] % slice0, i1 = access / load_strides.at[1] % (slice1 / run1);
      const u32 i2 = access / load_strides.at[2] % (slice2 / run2);
      stage[i0][i1][i2] = fetch<width>(rows[i1], first_k + k_of(i0, i2 * run2), is_active & !is_ragged);
    }
  }

  WAVELIFT_DEVICE void store(const Stage& stage, char* lds) const {
    if (!is_active) return;
#pragma unroll
    for (u32 first = 0; first < slice0 * slice1 * slice2; first += Side::lds_width) {
      const u32 i0 = first / slice2 / slice1, i1 = first / slice2 % slice1, i2 = first % slice2;
      constexpr int piece = lesser(run2, Side::lds_width);
      Bits<piece * size> pieces[Side::lds_width / piece];
#pragma unroll
      for (u32 e = 0; e < Side::lds_width; e += piece) {
        const char* loaded = reinterpret_cast<const char*>(&stage[i0][i1 / run1][(i2 + e) / run2]);
        __builtin_memcpy(&pieces[e / piece], loaded + (i1 % run1 + (i2 + e) % run2) * size, piece * size);
      }
      Side::Lds::template write<sizeof pieces>(lds + Side::lds_offset, row_of(i1), k_of(i0, i2), pieces);
    }
  }

  // Where sizes or addresses allow no vectors, `load` gave zeros. This replaces them, element by element.
  WAVELIFT_DEVICE void gather(char* lds, u32 first_k) const {
    if (__builtin_expect(!is_ragged, 1) || !is_active) return;
#pragma nounroll
    for (u32 first = 0; first < slice0 * slice1 * slice2; first += Side::lds_width) {
      const u32 i1 = first / slice2 % slice1;
      u32 k = k_of(first / slice2 / slice1, first % slice2);
      asm volatile("" : "+v"(k));  // or every element's address is worked out ahead, and held in registers
      const Point row = locate_row(i1);
      Bits<size> elements[Side::lds_width];
#pragma unroll
      for (u32 e = 0; e < Side::lds_width; e++) elements[e] = fetch<1>(row, first_k + k + e, true);
      Side::Lds::template write<sizeof elements>(lds + Side::lds_offset, row_of(i1), k, elements);
    }
  }
};
