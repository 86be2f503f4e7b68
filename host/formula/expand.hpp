#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include <algorithm>
#include "host/formula/syntax.hpp"

namespace cumix::formula {

/// A main effect or an interaction: ascending indices into Expansion::atoms.
using Term = std::vector<int>;

/// A right-hand side with its operators multiplied out.
struct Expansion {
  /// What the operators combine (`x`, `log(x)`, `poly(x, 2)`), in order of first appearance, the response first. Some
  /// may be in no term.
  std::vector<Node> atoms;
  std::vector<Term> terms;   ///< In R's order: by degree, then as written.
  std::vector<int> offsets;  ///< The atoms that are `offset(...)`.
  bool intercept = true;
  std::set<Term> shared;  ///< Those that stand inside `shared(...)`.
  bool shared_intercept = false;
  std::vector<Node> shrinking;    ///< The calls of `lasso`, `group_lasso` and `ridge`.
  std::map<Term, int> shrunk;     ///< For the terms inside those: which.
  std::vector<int> networks;      ///< The atoms that call one.
  std::vector<Expansion> inputs;  ///< For each of those, its arguments.

  [[nodiscard]] const Expansion& inputs_of(int atom) const {
    return inputs[std::ranges::find(networks, atom) - networks.begin()];
  }
};

/// `dot` holds the names that `.` stands for.
Expansion expand(const Formula& formula, std::span<const std::string> dot);

}  // namespace cumix::formula
