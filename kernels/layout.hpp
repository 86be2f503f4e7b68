#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernels/family_table.hpp"
#include "kernels/network.hpp"
#include "kernels/stages/forms.hpp"
#include "kernels/stages/links.hpp"

namespace cumix {

/// Design columns that one or more predictors read. Engines multiply block by block, so structural zeros cost nothing.
struct ColumnBlock {
  std::vector<int> columns;
};

/// One coefficient for each level of a large factor, of which a row reads only its own.
struct IndexedTerm {
  static constexpr int none = -1;
  int level_slot = 0;     ///< Holds each row's level, from 0. A row with a negative one reads no coefficient.
  int value_slot = none;  ///< What the coefficient multiplies. None stands for 1.
  int levels = 0;
  int first_coefficient = 0;
  bool binned = false;  ///< Its levels are the cells of a kernel smoother's grid, which has other LevelSums.
};

/// intercept + x'slopes + its indexed terms + its networks. An offset is a column whose slope the host holds fixed.
struct Predictor {
  int block = 0;
  int first_coefficient = 0;         ///< The intercept. One slope for each column of the block follows.
  std::optional<Link> link;          ///< If it is not the family's own.
  std::vector<IndexedTerm> indexed;  ///< Their coefficients follow the slopes.
  bool neural = false;               ///< Some network adds to it.
};

/// One response's density in one component.
struct Factor {
  const Family* family = nullptr;
  int component = 0;
  int response = 0;
  int first_data = 0;       ///< The slot at which the stored rows hold what the family observed.
  int first_predictor = 0;  ///< One for each parameter of the family.
  bool silent = false;      ///< A Form gives the density, and this only describes the response's own distribution.
};

/// The density of some responses together, in the first components. The line of each member is a predictor, which its
/// profile's others follow. Its constants are coefficients that no predictor has, and get no gradient.
struct Form {
  FormShape shape;
  Profile profile = Profile::falling;
  int first_response = 0;
  std::vector<FormMember> members;  ///< By component. All have means, or none.
  int identity = 0;                 ///< For a direction: the first constant of the diagonal form |y|^2.
};

/// The model as an engine sees it: which numbers are multiplied, and which densities are mixed.
///
/// Factors are ordered by component. A component's predictors are consecutive, but for the means of forms. The last
/// `components` predictors are the gate's logits; a baseline is a logit that the host holds at zero.
struct Layout {
  int components = 0;
  int coefficients = 0;
  std::vector<ColumnBlock> blocks;
  std::vector<Predictor> predictors;
  std::vector<Factor> factors;
  std::vector<Form> forms;
  std::vector<SoftmaxStage> softmaxes;  ///< Over predictors.
  const Family* gate = nullptr;         ///< If a user's function turns the logits into log weights.
  int exclusive = 0;  ///< So many of the last components leave no share to the others in a row that they can explain.
  bool grouped = false;  ///< The rows of each of the engine's groups share a component.
  int known_slot = -1;   ///< If there is one: each row's component, from 1, or 0 where it is not known.
  int given_slots = -1;  ///< If there are any: the first of one for each component, for Assignment::given.
  double entropy = 0;    ///< Gradients are of the log-likelihood less this times SumIndex::entropy.
  std::vector<Network> networks = {};  ///< Their coefficients follow those of all predictors.
  /// If it has several members, the logits of each are normalised on their own, and plans have no gradient. A member
  /// has an equal run of the first components, and one of the last `masses`.
  int ensemble = 1;
  int masses = 0;
  /// If there is one, outputs are given the responses from there on: their densities multiply the mixing weights. The
  /// layout then has no groups.
  std::optional<int> first_given = std::nullopt;

  [[nodiscard]] int first_logit() const { return static_cast<int>(predictors.size()) - components; }
  [[nodiscard]] const std::vector<int>& columns(int predictor) const {
    return blocks[predictors[predictor].block].columns;
  }

  [[nodiscard]] bool is_constant(int predictor) const {
    return columns(predictor).empty() && predictors[predictor].indexed.empty() && !predictors[predictor].neural;
  }

  /// Where the networks' coefficients start.
  [[nodiscard]] int first_weight() const { return networks.empty() ? coefficients : networks[0].first_coefficient(); }

  /// One predictor's intercept and slopes in an array that has an entry for each coefficient.
  template <class T>
  [[nodiscard]] std::span<T> coefficients_of(int predictor, std::span<T> all) const {
    return all.subspan(predictors[predictor].first_coefficient, 1 + columns(predictor).size());
  }

  /// Appends a predictor, which shares the block of any other with the same columns. Returns its index.
  int add_predictor(const std::vector<int>& columns);

  /// Appends an indexed term to the latest predictor.
  void add_indexed(int level_slot, int value_slot, int levels, bool binned = false);

  /// Follows the last predictor. It gives the network its layers, with hidden ones of these widths.
  void add_network(Network network, std::span<const int> widths);
};

}  // namespace cumix
