#include "kernels/cuda/form_kernels.hpp"

#include "kernels/cuda/views.cuh"

namespace cumix::cuda {
namespace {

using Kind = FormShape::Kind;

/// One member's form in one row. Constants are the same for a whole warp, so the cache broadcasts them.
template <class Real>
struct RowForm {
  __device__ RowForm(const Tile& tile, const FormJob& job, const TileThread<Real>& thread, int index)
      : member(job.members[index]),
        constants(static_cast<const Real*>(job.constants) + (Row{index} * tile.sets + thread.set) * job.stride),
        y{&thread.data[job.shape.first_data], job.shape.data_stride * tile.data_stride},
        // The means are predictors of one block, so their lines are side by side.
        means{&thread.work[member.means < 0 ? member.line : member.means], thread.work.lines.stride},
        values(member.means < 0 ? y : Spaced<const Real>{means.first, means.stride}) {}

  FormMember member;
  const Real* constants;
  Spaced<const Real> y;
  Spaced<Real> means;
  Spaced<const Real> values;  ///< What stands for y.
};

/// A thread for each row, member and set. Neighbouring blocks have the same rows, which they find in the cache.
template <class Real>
struct MemberThread : TileThread<Real> {
  __device__ MemberThread(const Tile& tile, const FormJob& job)
      : TileThread<Real>(tile, static_cast<int>(blockIdx.x / job.count * blockDim.x + threadIdx.x)),
        index(static_cast<int>(blockIdx.x % job.count)) {}

  int index;
};

Grid member_grid(const Tile& tile, const FormJob& job) {
  Grid grid = tile.grid();
  grid.blocks.x *= job.count;
  return grid;
}

template <class Real>
__global__ void value_kernel(const Tile tile, const FormJob job) {
  const MemberThread<Real> thread(tile, job);
  if (!thread.active) {
    return;
  }
  const RowForm<Real> form(tile, job, thread, thread.index);
  for (int j = 0; form.member.means >= 0 && j < job.shape.dimension; ++j) {
    form.means[j] = form.y[j] - form.means[j];
  }
  Real value[1];
  if (job.shape.kind == Kind::triangular) {
    value[0] = triangular_form<Real>(job.shape, form.values, form.constants);
  } else if (job.shape.kind == Kind::diagonal) {
    flat_forms<Kind::diagonal>(job.shape.dimension, form.values, &form.constants, value);
  } else {
    flat_forms<Kind::linear>(job.shape.dimension, form.values, &form.constants, value);
  }
  thread.work[form.member.line] = value[0];
}

template <class Real>
__global__ void weigh_kernel(const Tile tile, const FormJob job) {
  const MemberThread<Real> thread(tile, job);
  if (thread.active) {
    const RowForm<Real> form(tile, job, thread, thread.index);
    const Real g = thread.work[form.member.line];
    for (int j = 0; j < job.shape.dimension; ++j) {
      form.means[j] *= g;
    }
  }
}

template <class Real>
__global__ void slope_kernel(const Tile tile, const FormJob job, int first_line) {
  const TileThread<Real> thread(tile);
  for (int index = 0; thread.active && index < job.count; ++index) {
    const RowForm<Real> form(tile, job, thread, index);
    cumix::add_form_slopes(job.shape, form.values, form.constants, thread.work[form.member.line],
                           Spaced<Real>{&thread.work[first_line], thread.work.lines.stride});
  }
}

/// The sums that one warp forms: some coordinates, and if the form is triangular their products with some others.
template <Kind kind>
struct Patch {
  static constexpr int width = 1 + (kind == Kind::triangular ? panel_rows : kind == Kind::diagonal ? 1 : 0);
  static constexpr int size = panel_rows * width;

  static CUMIX_LANE int count(const FormShape& shape) {
    return kind == Kind::triangular ? shape.panels() * (shape.panels() + 1) / 2 : shape.panels();
  }

  __device__ explicit Patch(int index) {
    int panel = kind == Kind::triangular ? 0 : index;
    while (kind == Kind::triangular && index > panel) {
      index -= ++panel;
    }
    first_row = panel * panel_rows;
    first_column = kind == Kind::triangular ? index * panel_rows : 0;
  }

  /// Where an entry of the patch belongs among the form's sums; negative if nowhere.
  [[nodiscard]] __device__ int place(const FormShape& shape, int entry) const {
    const int row = first_row + entry / width;
    const int column = first_column + entry % width - 1;
    if (row >= shape.dimension || column >= shape.dimension) {
      return -1;
    }
    if (entry % width == 0) {
      return first_column == 0 ? row : -1;
    }
    return kind == Kind::triangular ? shape.row_sums(row) + column : shape.dimension + row;
  }

  int first_row = 0;
  int first_column = 0;
};

/// A block is one warp, and has one patch of one member in one slice. Its lanes take the rows in turn.
template <class Real, Kind kind>
__global__ void __launch_bounds__(warp_lanes)
    sum_kernel(const Tile tile, const FormJob job, int slice_rows, double* partials) {
  using Own = Patch<kind>;
  const FormShape shape = job.shape;
  const auto block = static_cast<int>(blockIdx.x);
  const auto lane = static_cast<int>(threadIdx.x);
  const Own patch(block % Own::count(shape));
  const int index = block / Own::count(shape) % job.count;
  const int slice = block / Own::count(shape) / job.count;
  const TileThread<Real> thread(tile, slice * slice_rows + lane);
  const RowForm<Real> form(tile, job, thread, index);
  const Real* const g = &thread.work[form.member.line];

  const Real* rows[panel_rows];
  const Real* columns[panel_rows];
  Real centre[panel_rows];
  CUMIX_UNROLL
  for (int r = 0; r < panel_rows; ++r) {
    // Past the last coordinate it repeats the first, and those sums go nowhere.
    const int row = patch.first_row + r < shape.dimension ? patch.first_row + r : 0;
    rows[r] = &form.values[row];
    columns[r] = &form.values[patch.first_column + r < shape.dimension ? patch.first_column + r : 0];
    centre[r] = kind == Kind::linear ? Real(0) : form.constants[1 + row];
  }
  Real sums[panel_rows][Own::width] = {};
  for (int at = 0; at < slice_rows; at += warp_lanes) {
    CUMIX_UNROLL
    for (int r = 0; r < panel_rows; ++r) {
      const Real residual = rows[r][at] - centre[r];
      const Real weighted = g[at] * residual;
      sums[r][0] += weighted;
      CUMIX_UNROLL
      for (int c = 1; c < Own::width; ++c) {
        sums[r][c] += weighted * (kind == Kind::diagonal ? residual : columns[c - 1][at]);
      }
    }
  }

  // The odd stride keeps the lanes in different banks, both ways.
  constexpr int stride = warp_lanes + 1;
  auto* const shares = shared_memory<double>();
  CUMIX_UNROLL
  for (int entry = 0; entry < Own::size; ++entry) {
    shares[entry * stride + lane] = sums[entry / Own::width][entry % Own::width];
  }
  __syncwarp();
  if (const int place = lane < Own::size ? patch.place(shape, lane) : -1; place >= 0) {
    double total = 0;
    for (int other = 0; other < warp_lanes; ++other) {
      total += shares[lane * stride + other];
    }
    partials[((Row{slice} * job.count + index) * tile.sets + thread.set) * shape.sums() + place] = total;
  }
}

template <Kind kind>
void launch_sums(const Tile& tile, const FormJob& job, int slices, double* partials) {
  const Grid grid{dim3(slices * job.count * Patch<kind>::count(job.shape), tile.sets), warp_lanes,
                  Patch<kind>::size * (warp_lanes + 1) * sizeof(double), tile.stream};
  with_real(tile.precision, [&]<class Real>(Real /*type*/) {
    launch(sum_kernel<Real, kind>, grid, tile, job, tile.rows / slices, partials);
  });
}

}  // namespace

void write_forms(const Tile& tile, const FormJob& job) {
  with_real(tile.precision,
            [&]<class Real>(Real /*type*/) { launch(value_kernel<Real>, member_grid(tile, job), tile, job); });
}

void sum_forms(const Tile& tile, const FormJob& job, int slices, double* partials) {
  switch (job.shape.kind) {
    case Kind::linear:
      return launch_sums<Kind::linear>(tile, job, slices, partials);
    case Kind::diagonal:
      return launch_sums<Kind::diagonal>(tile, job, slices, partials);
    case Kind::triangular:
      return launch_sums<Kind::triangular>(tile, job, slices, partials);
  }
}

void weigh_means(const Tile& tile, const FormJob& job) {
  with_real(tile.precision,
            [&]<class Real>(Real /*type*/) { launch(weigh_kernel<Real>, member_grid(tile, job), tile, job); });
}

void add_form_slopes(const Tile& tile, const FormJob& job, int first_line) {
  with_real(tile.precision,
            [&]<class Real>(Real /*type*/) { launch(slope_kernel<Real>, tile.grid(), tile, job, first_line); });
}

}  // namespace cumix::cuda
