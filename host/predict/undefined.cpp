#include "host/predict/undefined.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace cumix {
namespace {

using Kind = Output::Kind;

/// What exists only where the index of every tail is above its order.
struct Quantity {
  double order = 0;
  const char* name = "";
  const char* instead = "";
};

Quantity quantity_of(const Output& output) {
  if (output.kind == Kind::mean || output.kind == Kind::component_mean) {
    return {1, "mean", "quantile:0.5"};
  }
  if (output.kind == Kind::variance || output.kind == Kind::component_variance) {
    return {2, "variance", "interval:0.5"};
  }
  if (output.kind == Kind::functional && output.functional == Functional::crps) {
    return {0.5, "CRPS", "log_density"};
  }
  return {};
}

struct Suspect {
  const FamilyTraits* traits = nullptr;
  int last = 0;  ///< The predictor of its last parameter.
};

/// The factors that the output depends on, and whose tail may be too heavy for it.
std::vector<Suspect> suspects(const ModelLayout& layout, const Output& output) {
  const double order = quantity_of(output).order;
  const bool of_factor = output.kind == Kind::component_mean || output.kind == Kind::component_variance;
  std::vector<Suspect> found;
  for (int index = 0; order > 0 && index < layout.factors.size(); ++index) {
    const Factor& factor = layout.factors[index];
    Suspect own{&factor.family->traits, factor.first_predictor + factor.family->traits.parameter_count - 1};
    if (const Joint* joint = layout.joint_of(factor.response);
        joint != nullptr && joint->kind == VectorKind::student && factor.component < joint->components.size()) {
      own = {&find_family("student_t").traits, joint->components[factor.component].last()};
    }
    const PowerTail tail = own.traits->power_tail;
    if (output.index == (of_factor ? index : factor.response) &&
        (tail == PowerTail::shaped || (tail == PowerTail::first && order >= 1))) {
      found.push_back(own);
    }
  }
  return found;
}

}  // namespace

RowMarks find_undefined(const ModelLayout& layout, const Output& output, std::span<const double> values,
                        const OutputWriter& write) {
  if (quantity_of(output).order == 0 || std::ranges::none_of(values, [](double value) { return std::isnan(value); })) {
    return {};
  }
  const double order = quantity_of(output).order;
  RowMarks marks(values.size());
  for (const Suspect& suspect : suspects(layout, output)) {
    const FamilyTraits& traits = *suspect.traits;
    std::vector<double> index(values.size(), 1);
    if (traits.power_tail == PowerTail::shaped) {
      const Output last{Kind::parameter, suspect.last};
      write({&last, 1}, index);
    }
    for (std::size_t row = 0; row < values.size(); ++row) {
      marks[row] = marks[row] || (std::isnan(values[row]) && index[row] <= order);
    }
  }
  return marks;
}

std::string why_undefined(const ModelLayout& layout, const Output& output) {
  const Quantity quantity = quantity_of(output);
  std::set<std::string> reasons;
  for (const Suspect& suspect : suspects(layout, output)) {
    const FamilyTraits& traits = *suspect.traits;
    const std::string condition =
        traits.power_tail == PowerTail::shaped
            ? fmt::format(" when {} is {} or less", traits.parameters[traits.parameter_count - 1].name, quantity.order)
            : "";
    reasons.insert(fmt::format("family {} has no {}{}", traits.name, quantity.name, condition));
  }
  return fmt::format("{}; {} always exists", fmt::join(reasons, ", and "), quantity.instead);
}

}  // namespace cumix
