#include "kernels/cpu/distribution.hpp"

#include "kernels/distribution/functionals.hpp"

namespace cumix::cpu {
namespace {

/// A view of one row across the slots or lines of a tile.
template <class Real>
struct RowView {
  Real* first;

  Real& operator[](int line) const { return first[line * static_cast<std::ptrdiff_t>(line_bytes / sizeof(Real))]; }
};

template <class Real>
void run_rows(const DistributionStep& step, const Real* data, int shift, Real* work, Row origin, int first, int end,
              RandomKey key) {
  for (int row = first; row < end; ++row) {
    const RowView<const Real> slots{&RowView<const Real>{data + row}[shift]};
    run_functional(step.stage, step.parts.data(), slots, RowView<Real>{work + row}, key, origin + row);
  }
}

}  // namespace

void run_distribution(const DistributionStep& step, Precision precision, const void* data, int shift, void* work,
                      Row origin, int first, int end, RandomKey key) {
  if (precision == Precision::float32) {
    run_rows(step, static_cast<const float*>(data), shift, static_cast<float*>(work), origin, first, end, key);
  } else {
    run_rows(step, static_cast<const double*>(data), shift, static_cast<double*>(work), origin, first, end, key);
  }
}

double log_density_at(int family, const Law& law, double y) {
  return distribution::with_family(
      family, [&]<class F>(F) { return distribution::log_density_of<F>(distribution::inside_range<F>(law), y); });
}

double draw_response(int family, const Law& law, RowDraws draws) {
  return distribution::draw_from({family, law}, draws);
}

}  // namespace cumix::cpu
