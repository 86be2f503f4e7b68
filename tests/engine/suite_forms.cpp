// What every engine must do with forms. The host's use of them is tested in tests/model/vectors_test.cpp.

#include "tests/engine/suite.hpp"

namespace cumix::testing {
namespace {

using Kind = FormShape::Kind;

/// Components that are one falling form each, of the problem's columns, with a constant gate.
struct Clusters {
  Clusters(Kind kind, int dimension, int components, Row rows, bool weighted)
      : problem({{"normal"}, rows, dimension, weighted}), shape{kind, dimension} {
    Layout& layout = problem.layout = {.components = components, .forms = {{shape}}};
    for (int line = 0; line < 2 * components; ++line) {
      layout.add_predictor({});
    }
    for (int k = 0; k < components; ++k) {
      layout.forms[0].members.push_back(
          {k, -1, std::exchange(layout.coefficients, layout.coefficients + shape.constants())});
    }
    problem.coefficients.assign(2 * static_cast<std::size_t>(layout.coefficients), 0);
    for (int set = 0; set < 2; ++set) {
      for (int k = 0; k < components; ++k) {
        write_constants(set, k);
      }
    }
  }

  /// Seeded numbers whose products are exact in float.
  static double number(int set, int k, int row, int column) {
    return std::round(8 * RandomKey{7}.uniform(((set * 100 + k) * 100 + row) * 100 + column) - 4) / 16;
  }

  [[nodiscard]] double centre(int set, int k, int j) const {
    return shape.kind == Kind::linear ? 0 : number(set, k, j, 99);
  }

  [[nodiscard]] double weight(int set, int k, int row, int column) const {
    return column == row || (shape.kind == Kind::triangular && column < row) ? number(set, k, row, column) : 0;
  }

  void write_constants(int set, int k) {
    double* out =
        &problem.coefficients[set * problem.layout.coefficients + problem.layout.forms[0].members[k].first_constant];
    const auto intercept = [&](int row) {
      double sum = 0;
      for (int j = 0; j < shape.dimension && row < shape.dimension; ++j) {
        sum -= weight(set, k, row, j) * centre(set, k, j);
      }
      return sum;
    };
    *out++ = 0.25 * k;
    for (int j = 0; j < shape.dimension; ++j) {
      *out++ = shape.kind == Kind::linear ? weight(set, k, j, j) : centre(set, k, j);
    }
    for (int j = 0; j < shape.dimension && shape.kind == Kind::diagonal; ++j) {
      *out++ = weight(set, k, j, j);
      *out++ = intercept(j);
    }
    for (int first = 0; first < shape.dimension && shape.kind == Kind::triangular; first += panel_rows) {
      for (int column = -1; column < shape.row_length(first); ++column) {
        for (int row = first; row < first + panel_rows; ++row) {
          *out++ = row >= shape.dimension ? 0 : column < 0 ? intercept(row) : weight(set, k, row, column);
        }
      }
    }
  }

  [[nodiscard]] Exact form(int set, int k, Row row) const {
    Exact value = 0.25L * k;
    for (int i = 0; i < shape.dimension; ++i) {
      Exact z = 0;
      for (int j = 0; j <= i; ++j) {
        z += weight(set, k, i, j) * (problem.source.columns[j][row] - centre(set, k, j));
      }
      value += shape.kind == Kind::linear ? z : z * z;
    }
    return value;
  }

  /// The log-likelihood without the gate's constant, and then each member's sum of g and its own sums.
  [[nodiscard]] std::vector<Exact> expected(int set, Row first, Row end) const {
    const int components = problem.layout.components;
    std::vector<Exact> sums(1 + components * (1 + shape.sums()));
    std::vector<Exact> densities(components);
    for (Row row = first; row < end; ++row) {
      std::ranges::generate(densities, [&, k = 0]() mutable { return std::exp(-form(set, k++, row)); });
      const Exact total = std::accumulate(densities.begin(), densities.end(), 0.0L);
      sums[0] += problem.weight(row) * std::log(total);
      for (int k = 0; k < components; ++k) {
        const Exact g = -problem.weight(row) * densities[k] / total;
        Exact* const own = &sums[2 + k * (1 + shape.sums())];
        own[-1] += g;
        for (int j = 0; j < shape.dimension; ++j) {
          const Exact residual = problem.source.columns[j][row] - centre(set, k, j);
          own[j] += g * residual;
          if (shape.kind == Kind::diagonal) {
            own[shape.dimension + j] += g * residual * residual;
          }
          for (int i = 0; shape.kind == Kind::triangular && i < shape.row_length(j); ++i) {
            own[shape.row_sums(j) + i] += g * residual * problem.source.columns[i][row];
          }
        }
      }
    }
    return sums;
  }

  Problem problem;
  FormShape shape;
};

void check_forms(const Clusters& clusters, bool bare, Row first, Row end) {
  const Problem& problem = clusters.problem;
  const int components = problem.layout.components;
  const std::unique_ptr<Engine> engine = EngineSuite::load(problem);
  const auto pass =
      engine->prepare(bare ? plan_bare_sums(problem.layout, {}, engine->weighted()) : plan_sums(problem.layout, {}));
  const SumIndex& index = pass->plan().sums;
  std::vector<double> all(2 * static_cast<std::size_t>(index.size), NAN);
  pass->sum_rows({problem.coefficients}, first, end, all);
  for (int set = 0; set < 2; ++set) {
    const double* const sums = &all[set * index.size];
    const std::vector<Exact> expected = clusters.expected(set, first, end);
    const double mass = -std::accumulate(sums + SumIndex::gradient, sums + SumIndex::gradient + components, 0.0);
    EngineSuite::expect_sum(sums[0] + (bare ? 0 : mass * std::log(components)), expected[0], end - first);
    for (int k = 0, at = 1; k < components && !EngineSuite::HasFailure(); ++k) {
      EngineSuite::expect_sum(sums[SumIndex::gradient + k], expected[at++], end - first);
      for (int j = 0; j < clusters.shape.sums(); ++j) {
        EngineSuite::expect_sum(sums[index.forms[0] + k * clusters.shape.sums() + j], expected[at++], end - first);
      }
    }
  }
}

TEST_P(EngineSuite, FormsAgreeWithAPlainLoop) {
  for (const Kind kind : {Kind::linear, Kind::diagonal, Kind::triangular}) {
    for (const auto& [dimension, components, rows] : {std::tuple{1, 1, 3}, {4, 5, 130}, {7, 2, 600}, {13, 3, 67}}) {
      SCOPED_TRACE(::testing::PrintToString(std::tuple(kind, dimension)));
      const Clusters clusters(kind, dimension, components, rows, dimension > 4);
      check_forms(clusters, false, 0, rows);
      check_forms(clusters, true, 0, rows);
    }
  }
}

TEST_P(EngineSuite, FormsTakeManyComponentsAndSomeOfTheRows) {
  check_forms({Kind::diagonal, 33, 18, 40, false}, true, 5, 37);
  const Row rows = std::min<Row>(4500, backend().most_rows);
  check_forms({Kind::triangular, 2, 2, rows, true}, false, rows / 3 + 1, rows - 7);
}

}  // namespace
}  // namespace cumix::testing
