#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// A family of vectors makes each column, or each level, a response of its own with a scalar family. So terms, starts
// and what is predicted of one column need nothing more. What joins the columns is in a few further predictors, which
// are constant, and in the way that the density is worked out; see joint.hpp.

namespace cumix {

struct Family;

enum class VectorKind : std::uint8_t { normal, student, bernoulli, poisson, multinomial, direction };

enum class Covariance : std::uint8_t { full, diagonal, spherical, tied };

/// The most columns or levels of one vector.
inline constexpr int max_dimension = 5000;

/// Consecutive responses that one family describes.
struct VectorResponse {
  VectorKind kind = VectorKind::normal;
  Covariance covariance = Covariance::full;
  int first = 0;
  int dimension = 1;
  std::string name = {};                 ///< The response of the coefficients that belong to no one column.
  std::vector<std::string> levels = {};  ///< Of a multinomial.
  bool any_kind = false;  ///< Until adopt_design: those of its columns that are factors are each a multinomial instead.

  [[nodiscard]] bool elliptical() const { return kind <= VectorKind::student; }
  [[nodiscard]] bool correlated() const {
    return elliptical() && (covariance == Covariance::full || covariance == Covariance::tied);
  }
  [[nodiscard]] int last() const { return first + dimension - 1; }

  /// That of each of its responses.
  [[nodiscard]] const Family& family() const;
};

/// By VectorKind, and by Covariance.
inline constexpr std::string_view vector_family_names[] = {"mvnormal",  "mvt",         "mvbernoulli",
                                                           "mvpoisson", "multinomial", "vmf"};
inline constexpr std::string_view covariance_names[] = {"full", "diagonal", "spherical", "tied"};

inline std::string_view name_of(VectorKind kind) { return vector_family_names[static_cast<int>(kind)]; }

std::optional<VectorKind> find_vector_family(std::string_view name);

/// Throws an InputError that lists the known names.
Covariance find_covariance(std::string_view name);

struct Structure;
struct Design;
struct Role;

/// Throws InputError if the predictor has terms or a link that its family cannot take.
void check_predictor(const Structure& structure, const Role& role);

/// Gives a structure from `specify` the design that its formulas compiled to, and then each column of a vector a
/// response. Throws InputError if a vector's columns or predictors do not suit its family.
void adopt_design(Structure& structure, Design design);

}  // namespace cumix
