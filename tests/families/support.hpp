#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "kernels/distribution/functionals.hpp"
#include "tests/families/cases.hpp"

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
      double data[max_law_data];
      F::observe(0, law.trials, data);
      return F::moments(data, law.parameter);
    });
  }

  /// Where most of the mass is, and how wide that is: the moments, unless a long tail sets them.
  [[nodiscard]] distribution::Extent bulk() const {
    if (const distribution::PowerLaw power = distribution::power_law_of(component()); power.heavy()) {
      return {distribution::mode_of(component()), power.scale};
    }
    return {moments().mean, std::sqrt(moments().variance)};
  }

  [[nodiscard]] long double reference(Side side, long double y) const {
    return known_tail(builtin_traits.at(index()), law, side, y);
  }
};

/// One row's lines, as a pass would have written them.
class RowMixture {
 public:
  explicit RowMixture(std::vector<Member> members) : members_(std::move(members)), work_(2) {
    for (const Member& member : members_) {
      const auto line = static_cast<int>(work_.size());
      parts_.push_back({member.index(), static_cast<int>(parts_.size()) * max_law_data, line + 1, line});
      work_.push_back(member.weight);
      work_.insert(work_.end(), member.law.parameter,
                   member.law.parameter + builtin_traits.at(member.index()).parameter_count);
      work_.insert(work_.end(), {member.moments().mean, member.moments().variance});
    }
  }

  /// `argument` is the response, or the probability of a quantile.
  double operator()(Functional kind, double argument = 0, Row row = 0) {
    data_.resize(parts_.size() * max_law_data);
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
