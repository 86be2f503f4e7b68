#include "host/solvers/kernel_smoother.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

// Distances are in cells of the grid.

namespace cumix {
namespace {

constexpr double least_rows = 5;
/// Past so many bandwidths, a Gaussian kernel is under 1e-6 of its peak.
constexpr double gaussian_reach = 5.3;

double cell_width(const PenalisedTerm& term) {
  return (term.axes[0].high - term.axes[0].low) / static_cast<double>(term.scales.size() - 1);
}

/// The distance from a point within which rows of so much weight lie.
double distance_to_neighbour(const Window& window, int point, double neighbours) {
  const auto cells = static_cast<double>(window.rows.size() - 1);
  const auto fine_cells = static_cast<double>(window.rows_below.size() - 1);
  const auto below = [&](double place) {
    const double fine = std::clamp(place * fine_cells / cells, 0.0, fine_cells);
    const auto cell = static_cast<std::size_t>(std::fmin(fine, fine_cells - 1));
    return std::lerp(window.rows_below[cell], window.rows_below[cell + 1], fine - static_cast<double>(cell));
  };
  double distance = cells;
  for (int halving = 1; halving < 24; ++halving) {
    const double nearer = distance - std::ldexp(cells, -halving);
    distance = below(point + nearer) - below(point - nearer) >= neighbours ? nearer : distance;
  }
  return distance;
}

/// The sums of kernel * value * offset^p.
struct Moments {
  double zeroth = 0;
  double first = 0;
  double second = 0;
};

Moments moments_of(std::span<const double> kernel, std::span<const double> values, int first_offset) {
  double zeroth = 0;
  double first = 0;
  double second = 0;
#pragma omp simd reduction(+ : zeroth, first, second)
  for (int j = 0; j < static_cast<int>(kernel.size()); ++j) {
    const double offset = first_offset + j;
    const double term = kernel[j] * values[j];
    zeroth += term;
    first += term * offset;
    second += term * offset * offset;
  }
  return {zeroth, first, second};
}

}  // namespace

void Bins::add(double factor, const Bins& other) {
  for (const auto member : {&Bins::rows, &Bins::weight, &Bins::overlap, &Bins::total}) {
    add_scaled(this->*member, factor, other.*member);
  }
}

Vector Bins::totals_of(std::span<const double> values) const {
  Vector totals(values.size());
  std::ranges::transform(weight, values, totals.begin(), std::multiplies());
  for (std::size_t point = 0; point + 1 < values.size(); ++point) {
    const double exchanged = overlap[point] * (values[point + 1] - values[point]);
    totals[point] += exchanged;
    totals[point + 1] -= exchanged;
  }
  return totals;
}

double Bins::gain(std::span<const double> values) const {
  return dot(total, values) - 0.5 * dot(totals_of(values), values);
}

KernelSmoother::Reach KernelSmoother::reach_of(const Window& window, int point, double bandwidth) {
  const auto points = static_cast<int>(window.rows.size());
  const auto reach = static_cast<int>(std::fmin(bandwidth * (window.epanechnikov ? 1 : gaussian_reach), points));
  Reach own{std::max(0, point - reach)};
  own.weights.resize(std::min(points, point + reach + 1) - own.first);
  const int centre = point - own.first;
  const double step = 1 / (bandwidth * bandwidth);
  const double fall = std::exp(-step);
  double gaussian = 1;
  double ratio = std::sqrt(fall);  // Of the next weight to this one.
  for (int distance = 0; distance <= reach; ++distance, gaussian *= ratio, ratio *= fall) {
    for (const int j : {centre - distance, centre + distance}) {
      if (j >= 0 && j < own.weights.size()) {
        own.weights[j] = window.epanechnikov ? 1 - step * distance * distance : gaussian;
      }
    }
  }
  return own;
}

KernelSmoother::KernelSmoother(const PenalisedTerm& term, double size, std::span<const double> rows, bool wary) {
  const Window& window = term.window;
  int widenings = 0;  // Those of one point are a good guess for the next.
  for (int point = 0; point < rows.size(); ++point) {
    const double given =
        std::fmax(0.1, window.by_neighbours ? distance_to_neighbour(window, point, size) : size / cell_width(term));
    Reach& own = reaches_.emplace_back();
    Moments held;
    const auto suffices = [&](int times) {
      const double bandwidth = given * std::pow(1.2, times);
      own = reach_of(window, point, bandwidth);
      held = moments_of(own.weights, rows.subspan(own.first), own.first - point);
      return held.zeroth >= least_rows || bandwidth > 2 * static_cast<double>(rows.size());
    };
    while (widenings > 0 && suffices(widenings - 1)) {
      --widenings;
    }
    while (!suffices(widenings)) {
      ++widenings;
    }
    const double worth = held.zeroth - held.first * held.first / (held.second + 1e-6 * held.zeroth + 1e-300);
    own.slope_share = window.linear ? std::clamp(wary ? (worth - 1) / (least_rows - 1) : worth, 0.0, 1.0) : 0;
  }
}

// A window without weight gives 0, and one whose weight is all on one point has no slope.
KernelSmoother::Fit KernelSmoother::fit_at(int point, const Bins& bins) const {
  const Reach& own = reaches_[point];
  const Moments weight = moments_of(own.weights, std::span(bins.weight).subspan(own.first), own.first - point);
  if (!(weight.zeroth > 1e-200)) {
    return {};
  }
  const Moments total = moments_of(own.weights, std::span(bins.total).subspan(own.first), own.first - point);
  const double centre = weight.first / weight.zeroth;
  const double spread = std::fmax(0, weight.second - centre * weight.first) + 1e-9 * (weight.zeroth + weight.second);
  const double slope = -own.slope_share * centre / spread;
  const double level = 1 / weight.zeroth - slope * centre;
  return {level, slope, level * total.zeroth + slope * total.first};
}

Vector KernelSmoother::operator()(const Bins& bins) const {
  Vector values(reaches_.size());
  for (int point = 0; point < values.size(); ++point) {
    values[point] = fit_at(point, bins).estimate;
  }
  return values;
}

double KernelSmoother::trace(const Bins& bins) const {
  double sum = 0;
  for (int point = 0; point < reaches_.size(); ++point) {
    sum += bins.totals_of(equivalent_kernel(point, bins))[point];
  }
  return sum;
}

Vector KernelSmoother::equivalent_kernel(int point, const Bins& bins) const {
  const Reach& own = reaches_[point];
  const Fit fit = fit_at(point, bins);
  Vector factors(reaches_.size());
  for (int j = 0; j < own.weights.size(); ++j) {
    factors[own.first + j] = own.weights[j] * (fit.level + fit.slope * (own.first + j - point));
  }
  return factors;
}

Vector KernelSmoother::variances(const Bins& bins, std::span<const double> centring) const {
  Vector mean(reaches_.size());
  for (int point = 0; point < mean.size(); ++point) {
    add_scaled(mean, centring[point], equivalent_kernel(point, bins));
  }
  Vector result(mean.size());
  for (int point = 0; point < mean.size(); ++point) {
    Vector factors = equivalent_kernel(point, bins);
    add_scaled(factors, -1, mean);
    result[point] = dot(bins.totals_of(factors), factors);
  }
  return result;
}

Vector candidate_sizes(const PenalisedTerm& term) {
  const Window& window = term.window;
  // With this factor, both kernels smooth alike.
  const double cell = cell_width(term) * (window.epanechnikov ? 2.2 : 1);
  const double largest =
      window.by_neighbours ? window.rows_below.back() : cell * static_cast<double>(window.rows.size());
  const double least = window.by_neighbours ? largest / static_cast<double>(window.rows.size()) : 0.7 * cell;
  Vector sizes{largest, largest / 2};
  while (sizes.back() > least) {
    sizes.push_back(sizes.back() / (sizes.back() > largest / 8 ? 1.4 : 1.2));
  }
  return sizes;
}

}  // namespace cumix
