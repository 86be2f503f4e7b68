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

double probability_at(int family, const Law& law, double y) {
  return distribution::tail_of({family, law}, y).probability(Side::lower);
}

// As a mixture of one component in a tile of one row, whose lines are the result, the weight, the parameters and the
// moments.
double quantile_at(int family, const Law& law, double probability) {
  constexpr std::size_t line = line_bytes / sizeof(double);
  double data[max_law_data * line];
  double work[(max_law_parameters + 4) * line];
  const RowView<double> lines{work};
  lines[1] = 1;
  distribution::with_family(family, [&]<class F>(F) {
    double observed[max_law_data] = {};
    F::observe(0, law.trials, observed);
    for (int j = 0; j < max_law_data; ++j) {
      RowView<double>{data}[j] = observed[j];
    }
    for (int j = 0; j < max_law_parameters; ++j) {
      lines[2 + j] = law.parameter[j];
    }
    const Moments<double> moments = F::moments(observed, law.parameter);
    lines[2 + F::traits.parameter_count] = moments.mean;
    lines[3 + F::traits.parameter_count] = moments.variance;
  });
  const DistributionPart part{.family = family, .parameters = 2, .gate = 1};
  run_functional({.kind = Functional::quantile, .components = 1, .probability = probability}, &part,
                 RowView<const double>{data}, lines, {}, 0);
  return lines[0];
}

double draw_response(int family, const Law& law, RowDraws draws) {
  return distribution::draw_from({family, law}, draws);
}

}  // namespace cumix::cpu
