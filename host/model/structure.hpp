#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "host/formula/compile.hpp"
#include "kernels/engine.hpp"

namespace cumix {

inline constexpr int max_components = 1024;

/// What one predictor is for.
struct Role {
  static constexpr int gate = -1;      ///< As a response.
  static constexpr int baseline = -1;  ///< As terms: the logit that is held at zero.

  int component = 0;
  int response = gate;
  int parameter = 0;
  int terms = baseline;        ///< Into Design::terms.
  std::optional<Link> link;    ///< If it is not the family's own.
  int pool = 0;                ///< Predictors of one pool have the same coefficient for a shared term.
  std::optional<double> held;  ///< For a fixed family: the value, on the user's scale. Its terms are then the baseline.
};

/// A model without its numbers.
struct Structure {
  Design design;
  int components = 0;                                ///< With the point masses.
  std::vector<std::vector<const Family*>> families;  ///< By response, then by component.
  std::vector<Role> roles;                           ///< By predictor, in the order of the Layout.
  std::string group;                                 ///< The column of groups, or empty.
  std::vector<double> inflate;                       ///< Where the point masses are. They are the last components.
  double entropy = 0;                                ///< As in the Description.

  /// Takes the design that the formulas compiled to.
  void set_design(Design compiled);
  /// Whether the baseline logit has the gate's penalised terms too, so that no penalty depends on which it is.
  [[nodiscard]] bool symmetric_gate() const { return logit(0).terms != Role::baseline; }

  /// The number of components without the point masses.
  [[nodiscard]] int k() const { return components - static_cast<int>(inflate.size()); }
  /// Whether the point masses alone explain their rows, as they do if some response is continuous.
  [[nodiscard]] bool exclusive() const;
  /// The bounds of a uniform component of a response, which are NaN while they wait for the data's range.
  [[nodiscard]] std::pair<double, double> bounds(int component, int response) const;

  [[nodiscard]] const Family& family(const Role& role) const { return *families[role.response][role.component]; }
  [[nodiscard]] Parameter parameter(const Role& role) const {
    Parameter result =
        role.response == Role::gate ? Parameter{"logit", Link::logit} : family(role).traits.parameters[role.parameter];
    result.link = role.link.value_or(result.link);
    return result;
  }
  [[nodiscard]] std::string response_name(const Role& role) const {
    return role.response == Role::gate ? "gate" : design.responses[role.response].name;
  }
  [[nodiscard]] const Terms& terms(const Role& role) const;
  [[nodiscard]] const Role& logit(int component) const { return roles[roles.size() - components + component]; }

  /// Every column that some logit reads.
  [[nodiscard]] std::vector<DesignColumn> gate_columns() const;

  /// The same with one component less, which is not a point mass.
  [[nodiscard]] Structure without(int component) const;
};

/// Throws an InputError that lists the known names.
const Family& find_family(std::string_view name);

/// The roles of a model with these families, in order, all with baseline terms.
std::vector<Role> blank_roles(const std::vector<std::vector<const Family*>>& families);

std::string_view link_name(Link link);

/// Throws an InputError that lists the links which suit the parameter, unless this is one.
Link find_link(std::string_view name, const Parameter& parameter);

}  // namespace cumix
