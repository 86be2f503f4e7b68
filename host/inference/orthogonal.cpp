#include "host/inference/orthogonal.hpp"

#include <algorithm>
#include <set>
#include "host/formula/variables.hpp"

namespace cumix {
namespace {

std::set<int> variables_of(const Design& design, std::span<const int> columns) {
  std::set<int> variables;
  std::ranges::for_each(columns, [&](int column) { variables.merge(variables_in(design.columns[column].value)); });
  return variables;
}

/// Random effects stay as they are, since their distribution tells them from the network, and a lasso keeps its
/// zeros.
bool is_open(const Problem& problem, const Reported& entry) {
  const Structure& structure = problem.structure;
  std::vector<int> columns(entry.column == Reported::intercept ? 0 : 1, entry.column);
  if (entry.factor != nullptr && entry.factor->by_column) {
    columns.push_back(*entry.factor->by_column);
  }
  const std::set<int> read = variables_of(structure.design, columns);
  return std::ranges::all_of(entry.predictors, [&](int predictor) {
    const Terms& terms = structure.terms(structure.roles[predictor]);
    const auto keeps = [&](const PenalisedTerm& term) {
      return (term.sparse() || term.kind == PenalisedTerm::Kind::random) &&
             std::ranges::contains(term.columns, entry.column);
    };
    const auto covers = [&](const NeuralTerm& term) {
      return std::ranges::includes(variables_of(structure.design, term.inputs), read);
    };
    return (entry.factor == nullptr || !entry.factor->random) && std::ranges::none_of(terms.penalised, keeps) &&
           std::ranges::any_of(terms.networks, covers);
  });
}

/// The sums over the rows of the open parameters' columns times the predictors.
class Products {
 public:
  Products(const Likelihood& data, const std::vector<bool>& open, bool with_networks)
      : map_(data.problem.map), open_(open) {
    const Layout& whole = data.problem.layout;
    Layout layout{whole.components, whole.coefficients, whole.blocks, whole.predictors};
    layout.networks = with_networks ? whole.networks : std::vector<Network>();
    pass_ = data.engine.prepare(plan_squares(layout));
  }

  /// For these values of the parameters, without offsets.
  Vector operator()(const Vector& parameters) const {
    Vector sums(pass_->plan().sums.size);
    pass_->sum({map_.change_in_engine(parameters)}, sums);
    Vector result = map_.pull_back(std::span(sums).subspan(SumIndex::gradient));
    for (std::size_t parameter = 0; parameter < result.size(); ++parameter) {
      result[parameter] = open_[parameter] ? result[parameter] : 0;
    }
    return result;
  }

 private:
  const ParameterMap& map_;
  const std::vector<bool>& open_;
  std::unique_ptr<Pass> pass_;
};

}  // namespace

// Least squares by conjugate gradients, which take shared terms, large factors and dependent columns as they come.
Vector orthogonalised(const Likelihood& data, Vector theta) {
  const ParameterMap& map = data.problem.map;
  std::vector<bool> open(map.size());
  Vector weights = theta;
  for (int parameter = 0; parameter < map.structured(); ++parameter) {
    open[parameter] = is_open(data.problem, map.reported()[parameter]);
    weights[parameter] = 0;
  }
  Vector residual = Products(data, open, true)(weights);
  Vector direction = residual;
  const Products products(data, open, false);
  double square = dot(residual, residual);
  const double negligible = square * std::fmax(1e-20, 100 * std::pow(data.problem.epsilon(), 2));
  const auto most = std::min<std::ptrdiff_t>(2 * std::ranges::count(open, true) + 5, 500);
  for (int iteration = 0; iteration < most && square > negligible; ++iteration) {
    const Vector image = products(direction);
    const double length = square / dot(direction, image);
    if (!(length > 0 && length < HUGE_VAL)) {
      break;
    }
    add_scaled(theta, length, direction);
    add_scaled(residual, -length, image);
    const double before = std::exchange(square, dot(residual, residual));
    scale(direction, square / before);
    add_scaled(direction, 1, residual);
  }
  return theta;
}

}  // namespace cumix
