#pragma once

#include <type_traits>

#include "kernels/distribution/component.hpp"
#include "kernels/distribution/stage.hpp"

namespace cumix::distribution {

/// A component's mean and standard deviation, kept finite, or with a heavy tail its mode and scale. They only guide
/// searches.
struct Extent {
  double centre = 0;
  double spread = 0;
};

/// One row's mixture for one response. It reads the row's lines again at each use, so that it takes the same few
/// registers for any number of components. Components of weight 0 are passed over.
template <class Work>
class Mixture {
 public:
  template <class Data>
  CUMIX_LANE Mixture(int components, const DistributionPart* parts, Data data, Work work)
      : parts_(parts), work_(work), components_(components) {
    for (int k = 0; k < components; ++k) {
      defined = defined && parts[k].family >= 0 && !std::isnan(weight(k));
      with_family(parts[k].family, [&]<class F>(F) { this->template survey<F>(k, data); });
    }
  }

  double y = 0;  ///< The row's response, if it has one.
  double trials = 1;
  bool defined = true;  ///< No parameter that counts is NaN.
  bool discrete = false;
  bool atoms = false;     ///< Some point mass has weight.
  bool negative = false;  ///< Whether the response can be.
  bool all_normal = true;
  bool power_tails = false;  ///< Some family has one.

  [[nodiscard]] CUMIX_LANE double weight(int k) const { return work_[parts_[k].gate]; }

  [[nodiscard]] CUMIX_LANE bool atom(int k) const { return parts_[k].family == families::point_mass_index; }
  [[nodiscard]] CUMIX_LANE bool fixed(int k) const { return parts_[k].family >= families::uniform_index; }

  /// The upper end of a fixed component. Its mode is the lower.
  [[nodiscard]] CUMIX_LANE double top(int k) const { return work_[parts_[k].parameters + (atom(k) ? 0 : 1)]; }

  /// The first component after `k` that has any weight, or `end()`.
  [[nodiscard]] CUMIX_LANE int next(int k) const {
    do {
      ++k;
    } while (k < components_ && weight(k) <= 0);
    return k;
  }
  [[nodiscard]] CUMIX_LANE int first() const { return next(-1); }
  [[nodiscard]] CUMIX_LANE int end() const { return components_; }

  /// The mean and variance follow a family's parameters, so there are always enough lines to read.
  [[nodiscard]] CUMIX_LANE Component component(int k) const {
    static_assert(max_law_parameters == 3);
    const int line = parts_[k].parameters;
    return {parts_[k].family, {{work_[line], work_[line + 1], work_[line + 2]}, trials}};
  }

  [[nodiscard]] CUMIX_LANE Support support(int k) const { return support_of(parts_[k].family); }

  [[nodiscard]] CUMIX_LANE PowerLaw power_law(int k) const {
    return power_tails ? power_law_of(component(k)) : PowerLaw{};
  }

  /// A point mass sets no scale for a search, so it borrows the spread of component 0, which is never one.
  [[nodiscard]] CUMIX_LANE Extent extent(int k) const {
    const int lender = atom(k) ? 0 : k;
    if (const PowerLaw law = power_law(lender); law.heavy()) {
      return {mode_of(component(k)), law.scale};
    }
    const double variance = std::fmin(static_cast<double>(work_[moments_line(lender) + 1]), vast * vast);
    return {clamp(work_[moments_line(k)], -vast, vast), max(sqrt(variance), 1 / vast)};
  }

  /// Point masses count as they would at `near`, which gives a limit from its side.
  [[nodiscard]] CUMIX_LANE double probability(Side side, double t, double near) const {
    double sum = 0;
    for (int k = first(); k < end(); k = next(k)) {
      sum += weight(k) * tail_of(component(k), atom(k) ? near : t).probability(side);
    }
    return sum;
  }
  [[nodiscard]] CUMIX_LANE double probability(Side side, double t) const { return probability(side, t, t); }

  /// Without the point masses.
  [[nodiscard]] CUMIX_LANE Height height(double t) const {
    Height sum;
    for (int k = first(); k < end(); k = next(k)) {
      const Height own = height_of(component(k), t);
      sum.value += weight(k) * own.value;
      sum.slope += weight(k) * own.slope;
    }
    return sum;
  }

  [[nodiscard]] CUMIX_LANE double log_slope() const {
    double sum = 0;
    for (int k = first(); k < end(); k = next(k)) {
      sum += weight(k) * height_of(component(k), y).log_slope;
    }
    return sum;
  }

  /// The nearest of the components' modes beyond t, in the direction of 1 or -1; infinite if there is none. Both ends
  /// of a fixed component count as modes.
  [[nodiscard]] CUMIX_LANE double mode_beyond(double t, double direction) const {
    double nearest = INFINITY;
    for (int k = first(); k < end(); k = next(k)) {
      const double mode = direction * mode_of(component(k));
      const double other = fixed(k) ? direction * top(k) : discrete ? direction * other_mode_of(component(k)) : mode;
      nearest = mode > direction * t && mode < nearest ? mode : nearest;
      nearest = other > direction * t && other < nearest ? other : nearest;
    }
    return direction * nearest;
  }

 private:
  [[nodiscard]] CUMIX_LANE int moments_line(int k) const {
    return parts_[k].parameters + with_family(parts_[k].family, []<class F>(F) {
             constexpr int count = F::traits.parameter_count;
             return count;
           });
  }

  /// Point masses come last and hold the response exactly, where the others may hold a stand-in for it.
  template <class F, class Data>
  CUMIX_LANE void survey(int k, Data data) {
    constexpr FamilyTraits traits = F::traits;
    constexpr bool mass = std::is_same_v<F, families::PointMass>;
    if (k == 0 || traits.support == Support::successes || traits.fixed) {
      double observed[max_law_data];
      CUMIX_UNROLL
      for (int j = 0; j < traits.data_count; ++j) {
        observed[j] = data[parts_[k].data + j];
      }
      y = F::response(observed);
      trials = mass ? trials : F::trials(observed);
    }
    discrete = mass ? discrete : !traits.continuous();
    power_tails = power_tails || traits.power_tail != PowerTail::none;
    if (weight(k) > 0) {
      atoms = atoms || mass;
      negative = negative || (traits.fixed ? work_[parts_[k].parameters] < 0 : traits.support == Support::real);
      all_normal = all_normal && std::is_same_v<F, families::Normal>;
      for (int j = 0; j < traits.parameter_count; ++j) {
        defined = defined && !std::isnan(work_[parts_[k].parameters + j]);
      }
    }
  }

  const DistributionPart* parts_;
  Work work_;
  int components_;
};

}  // namespace cumix::distribution
