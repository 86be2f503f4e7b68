#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <boost/math/distributions/binomial.hpp>
#include <boost/math/distributions/gamma.hpp>
#include <boost/math/distributions/laplace.hpp>
#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/poisson.hpp>
#include <boost/multiprecision/cpp_bin_float.hpp>
#include <string>
#include <vector>

#include "kernels/distribution/functionals.hpp"

namespace cumix::testing {

template <class... Families>
constexpr auto traits_of(families::List<Families...> /*list*/) {
  return std::array{Families::traits...};
}
inline constexpr auto builtin_traits = traits_of(families::Builtin{});

/// A family's member, with its weight in a mixture.
struct Member {
  std::string family;
  Law law;
  double weight = 1;

  [[nodiscard]] int index() const {
    return static_cast<int>(std::ranges::find(builtin_traits, family, &FamilyTraits::name) - builtin_traits.begin());
  }
  [[nodiscard]] bool continuous() const { return builtin_traits.at(index()).continuous(); }
  [[nodiscard]] distribution::Component component() const { return {index(), law}; }

  [[nodiscard]] Moments<double> moments() const {
    return distribution::with_family(index(), [&]<class F>(F) {
      double data[max_family_data];
      F::observe(0, law.trials, data);
      return F::moments(data, law.parameter);
    });
  }

  /// From Boost.Math, in long double.
  [[nodiscard]] long double reference(Side side, long double y) const {
    namespace math = boost::math;
    const long double first = law.parameter[0];
    const long double second = law.parameter[1];
    const bool lower = side == Side::lower;
    const auto tail = [&](const auto& known) { return lower ? cdf(known, y) : cdf(complement(known, y)); };
    if (family == "normal") {
      return tail(math::normal_distribution<long double>(first, second));
    }
    if (family == "laplace") {
      return tail(math::laplace_distribution<long double>(first, second));
    }
    if (y < 0) {
      return lower ? 0 : 1;
    }
    if (family == "gamma") {
      // Gamma(shape) may overflow on the way to a tail of 0.
      using Policy = math::policies::policy<math::policies::overflow_error<math::policies::ignore_error>>;
      return tail(math::gamma_distribution<long double, Policy>(second, first / second));
    }
    if (family == "poisson") {
      return tail(math::poisson_distribution<long double>(first));
    }
    if (family == "negbinomial") {
      if (const long double p = second / (first + second); p < 0.5) {
        return lower ? math::ibeta(second, y + 1, p) : math::ibetac(second, y + 1, p);
      }
      const long double q = first / (first + second);
      return lower ? math::ibetac(y + 1, second, q) : math::ibeta(y + 1, second, q);
    }
    if (law.trials > 1e6 && y < law.trials) {  // In long double, Boost keeps only 11 digits at 1e9 trials.
      using Quad = boost::multiprecision::cpp_bin_float_quad;
      return static_cast<long double>(tail(math::binomial_distribution<Quad>(law.trials, first)));
    }
    return y >= law.trials ? (lower ? 1 : 0) : tail(math::binomial_distribution<long double>(law.trials, first));
  }
};

/// One row's lines, as a pass would have written them.
class RowMixture {
 public:
  explicit RowMixture(std::vector<Member> members) : members_(std::move(members)), work_(2) {
    for (const Member& member : members_) {
      const auto line = static_cast<int>(work_.size());
      parts_.push_back({member.index(), static_cast<int>(parts_.size()) * max_family_data, line + 1, line});
      work_.push_back(member.weight);
      work_.insert(work_.end(), member.law.parameter,
                   member.law.parameter + builtin_traits.at(member.index()).parameter_count);
      work_.insert(work_.end(), {member.moments().mean, member.moments().variance});
    }
  }

  /// `argument` is the response, or the probability of a quantile.
  double operator()(Functional kind, double argument = 0, Row row = 0) {
    data_.resize(parts_.size() * max_family_data);
    for (std::size_t k = 0; k < parts_.size(); ++k) {
      distribution::with_family(
          parts_[k].family, [&]<class F>(F) { F::observe(argument, members_[k].law.trials, &data_[parts_[k].data]); });
    }
    const DistributionStage stage{kind, static_cast<int>(parts_.size()), 0, 0, 1, argument};
    run_functional(stage, parts_.data(), data_.data(), work_.data(), {7, Purpose::simulation}, row);
    return work_[1];
  }

  [[nodiscard]] long double reference(Side side, long double y) const {
    long double sum = 0;
    for (const Member& member : members_) {
      sum += member.weight * member.reference(side, y);
    }
    return sum;
  }

 private:
  std::vector<Member> members_;
  std::vector<DistributionPart> parts_;
  std::vector<double> work_;
  std::vector<double> data_;
};

}  // namespace cumix::testing
