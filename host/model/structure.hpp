#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cumix/description.hpp"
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
  int terms = baseline;  ///< Into Design::terms.
};

/// A model without its numbers.
struct Structure {
  Design design;
  int components = 0;
  std::vector<std::vector<const Family*>> families;  ///< By response, then by component.
  std::vector<Role> roles;                           ///< By predictor, in the order of the Layout.

  [[nodiscard]] const Family& family(const Role& role) const { return *families[role.response][role.component]; }
  [[nodiscard]] Parameter parameter(const Role& role) const {
    return role.response == Role::gate ? Parameter{"logit", Link::logit}
                                       : family(role).traits.parameters[role.parameter];
  }
  [[nodiscard]] std::string response_name(const Role& role) const {
    return role.response == Role::gate ? "gate" : design.responses[role.response].name;
  }
  [[nodiscard]] const Terms& terms(const Role& role) const;
};

/// Throws an InputError that lists the known names.
const Family& find_family(std::string_view name);

/// The roles of a model with these families, in order, all with baseline terms.
std::vector<Role> blank_roles(const std::vector<std::vector<const Family*>>& families);

/// A description, checked as far as is possible without data. The structure's design is still empty: it is what
/// compiling the request gives.
struct Specification {
  Structure structure;
  DesignRequest request;
};

Specification specify(const Description& description);

}  // namespace cumix
