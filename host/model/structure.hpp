#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cumix/description.hpp"
#include "cumix/error.hpp"
#include "host/formula/compile.hpp"
#include "host/model/vector_response.hpp"
#include "kernels/engine.hpp"

namespace cumix {

inline constexpr int max_components = 1024;

/// What one predictor is for.
struct Role {
  static constexpr int gate = -1;      ///< As a response.
  static constexpr int baseline = -1;  ///< As terms: the logit that is held at zero.

  /// The parameters that join the columns of a vector. They follow those of its last column: the correlations as a
  /// lower triangle, row by row, and then any other.
  enum class Extra : std::uint8_t { none, rho, df, kappa };
  static constexpr int extra_parameter = max_family_parameters;

  int component = 0;
  int response = gate;
  int parameter = 0;
  int terms = baseline;        ///< Into Design::terms.
  std::optional<Link> link;    ///< If it is not the family's own.
  int pool = 0;                ///< Predictors of one pool have the same coefficient for a shared term.
  std::optional<double> held;  ///< For a fixed family: the value, on the user's scale. Its terms are then the baseline.
  Extra extra = Extra::none;
  int partner = 0;  ///< The earlier of the two responses of a correlation.
};

/// The strengths of a prior, each as so many imagined rows; docs/multivariate.md defines them. All zero is none.
struct Prior {
  double mean = 0;
  double covariance = 0;
  double scale = 0;
  double weights = 0;  ///< The Dirichlet's concentration less 1.
  bool wanted = false;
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
  std::vector<VectorResponse> vectors = {};          ///< In the order of their responses.
  const Family* gate = nullptr;                      ///< Null for the softmax.
  Prior prior = {};
  int ensemble = 1;    ///< As in the Layout. Each member repeats the point masses.
  int covariates = 0;  ///< So many of the last responses are the covariates of a cluster-weighted model.

  /// The responses before those.
  [[nodiscard]] int outcomes() const { return static_cast<int>(families.size()) - covariates; }
  [[nodiscard]] bool has_kernels() const;
  [[nodiscard]] bool neural() const { return !design.networks.empty(); }

  /// Null if the response is in none.
  [[nodiscard]] const VectorResponse* vector_of(int response) const;

  /// By predictor: the earlier one whose coefficients a spherical or tied covariance gives it, or else -1.
  [[nodiscard]] std::vector<int> leaders() const;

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
  /// These two name its coefficients.
  [[nodiscard]] Parameter parameter(const Role& role) const;
  [[nodiscard]] std::string response_name(const Role& role) const;

  /// As `mu`, or where there are several responses `y.mu`.
  [[nodiscard]] std::string qualified_name(const Role& role) const;

  /// Whether the response is cbind(successes, failures), or a level of counts.
  [[nodiscard]] bool has_trials(int response) const;

  [[nodiscard]] const Terms& terms(const Role& role) const;
  [[nodiscard]] const Role& logit(int component) const { return roles[roles.size() - components + component]; }

  /// Every column that some logit reads.
  [[nodiscard]] std::vector<DesignColumn> gate_columns() const;

  /// The same with one component less, which is not a point mass.
  [[nodiscard]] Structure without(int component) const;

  /// The same without its networks, and with smooths in the place of its kernel terms.
  [[nodiscard]] Structure skeleton() const;
};

/// A name that is neither built in nor among the extensions.
class UnknownExtension : public InputError {
 public:
  using InputError::InputError;
};

/// With those of vectors.
std::vector<std::string> family_names(const Extensions& extensions);

/// Throws an InputError that lists the known names.
const Family& find_family(std::string_view name, const Extensions& extensions = {});

/// Null for an empty name.
const Family* find_gate(std::string_view name, const Extensions& extensions);

/// The roles that the structure's families and vectors call for, in order, all with baseline terms.
std::vector<Role> blank_roles(const Structure& structure);

std::string_view link_name(Link link);

/// Throws an InputError that lists the links which suit the parameter, unless this is one.
Link find_link(std::string_view name, const Parameter& parameter);

}  // namespace cumix
