// ---- From sums to global memory ----

// Applies the fused operation to `count` neighbours in a row of C, and stores them.
template <class Kernel, int count, class Sums>
WAVELIFT_DEVICE void finish(const Plan& plan, u32 group, u32 m, u32 n, Sums sums) {
  using Format = typename Kernel::Result;
  using Elements = Vector<typename Format::Stored, count>;
  using Access __attribute__((aligned(lesser(sizeof(Elements), 16)))) = Elements;
  if (m >= plan.m.size || n >= plan.n.size) return;
  const auto offset = [&](Tensor tensor) __attribute__((always_inline)) {
    return plan.origin[tensor] + group * plan.group_stride[tensor] + Kernel::SideA::Rows::locate(plan.m, tensor, m).offset +
           Kernel::SideB::Rows::locate(plan.n, tensor, n).offset;
  };
  Elements extras[5], results;
#pragma unroll
  for (int i = 0; i < Kernel::extras; i++) extras[i] = *reinterpret_cast<const Access*>(plan.d[i] + offset(D));
#pragma unroll
  for (int e = 0; e < count; e++) {
    typename Kernel::Real d[5];
#pragma unroll
    for (int i = 0; i < Kernel::extras; i++) d[i] = Format::read(extras[i][e]);
    results[e] = Format::write(Kernel::fuse(sums[e], d, plan));
  }
  *reinterpret_cast<Access*>(plan.c + offset(C)) = results;
}

// Sums pass through LDS, a few repeats at a time, so that neighbouring threads store neighbouring vectors.
template <class Kernel>
WAVELIFT_DEVICE void store_sums(const Plan& plan, const Product<Kernel>& product, char* lds, u32 thread, u32 group, u32 m, u32 n) {
  using Unit = typename Kernel::Unit;
  using Out = typename Kernel::Output;
  using Sum = typename Kernel::Sum;
  constexpr int pitch_m = Product<Kernel>::pitch_m, pitch_n = Product<Kernel>::pitch_n;
  constexpr int rows = Out::shuffle_m * pitch_m, columns = Out::shuffle_n * pitch_n;
  constexpr int rounds_n = Kernel::repeats_n / Out::shuffle_n, rounds = Kernel::repeats_m / Out::shuffle_m * rounds_n;
  constexpr int vectors_n = columns / Out::cluster_n / Out::width, vectors = rows / Out::cluster_m * vectors_n;

#pragma nounroll
  for (u32 round = 0; round < rounds; round++) {
    lds_barrier();
#pragma unroll
    for (int block = 0; block < Kernel::repeats_m * Kernel::repeats_n; block++) {
      const int i = block / Kernel::repeats_n, j = block % Kernel::repeats_n;
      if (round != u32(i / Out::shuffle_m * rounds_n + j / Out::shuffle_n)) continue;
#pragma unroll
      for (u32 item = 0; item < sizeof(typename Unit::Sums) / sizeof(Sum); item += Unit::run) {
        const u32 column = j % Out::shuffle_n * pitch_n + product.first_column + Unit::sum_column(product.lane, item);
        Out::Lds::template write<Unit::run * sizeof(Sum)>(lds, i % Out::shuffle_m * pitch_m + product.row, column,
                                                         reinterpret_cast<const Sum*>(&product.sums[i][j]) + item);
      }
    }
    lds_barrier();
    if (thread >= Out::cluster_m * Out::cluster_n) continue;
#pragma nounroll
    for (u32 v = 0; v < vectors; v++) {
      const u32 row = v / vectors_n * Out::cluster_m + thread / Out::cluster_n;
      const u32 column = (v % vectors_n * Out::cluster_n + thread % Out::cluster_n) * Out::width;
      const u32 at_m = m + round / rounds_n * rows + row, at_n = n + round % rounds_n * columns + column;
      Vector<Sum, Out::width> sums;
      Out::Lds::template read<sizeof sums>(lds, row, column, &sums);
      if (Out::is_contiguous && plan.wide_stores) {
        finish<Kernel, Out::width>(plan, group, at_m, at_n, sums);
      } else {
#pragma nounroll
        for (int e = 0; e < Out::width; e++) {
          finish<Kernel, 1>(plan, group, at_m, at_n + e, sums);
          // An index that is known only at run time would move the sums to scratch memory.
#pragma unroll
          for (int i = 1; i < Out::width; i++) sums[i - 1] = sums[i];
        }
      }
    }
  }
}

// ---- One workgroup: one tile of C ----

template <class Kernel>
WAVELIFT_DEVICE void run() {
  // The kernel's one argument, read in place: a copy would be loaded all at once, and spill.
  const Plan& plan = *(const Plan*)__builtin_amdgcn_kernarg_segment_ptr();
  using SideA = typename Kernel::SideA;
  using SideB = typename Kernel::SideB;
  __attribute__((shared, aligned(16))) char lds[Kernel::lds_bytes];
  const u32 thread = __builtin_amdgcn_workitem_id_x();
  u32 group = __builtin_amdgcn_workgroup_id_x();
  const u32 n = plan.tiles_n.take_digit(group) * SideB::rows, m = plan.tiles_m.take_digit(group) * SideA::rows;

  const Transfer<Kernel, SideA> a(plan, thread, group, m);
  const Transfer<Kernel, SideB> b(plan, thread, group, n);
  Product<Kernel> product(thread);
  pipeline(product, a, b, lds, plan.k.size);
  store_sums(plan, product, lds, thread, group, m, n);
}
