#include "host/model/likelihood.hpp"

#include <algorithm>
#include <cmath>
#include "host/model/host_draws.hpp"
#include "host/model/passes.hpp"
#include "kernels/training/trainer.hpp"

namespace cumix {
namespace {

/// The most numbers that the sums of one batch take.
constexpr std::size_t batch_sums = std::size_t{1} << 19;
/// With fewer, a pass costs little more than keeping its sums.
constexpr Row least_rows_to_keep = 2000;
constexpr std::size_t widest_whole_block = 48;

/// Calls visit(i, j, value) for every entry of a block with `rows` rows and `columns` columns.
template <class Visit>
void each_entry(const double* entry, bool symmetric, int rows, int columns, Visit visit) {
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < (symmetric ? i + 1 : columns); ++j, ++entry) {
      visit(i, j, *entry);
      if (symmetric && j < i) {
        visit(j, i, *entry);
      }
    }
  }
}

}  // namespace

bool Evaluation::finite() const {
  return std::isfinite(log_prior_) && std::ranges::all_of(sums_, [](double sum) { return std::isfinite(sum); });
}

Vector Evaluation::gradient() const {
  Vector result = problem_->map.pull_back(engine_gradient());
  problem_->manifold.to_frame(*theta_, result);
  for (std::size_t parameter = 0; parameter < problem_->movable().size(); ++parameter) {
    result[parameter] = problem_->movable()[parameter] ? result[parameter] : 0;
  }
  return result;
}

void Evaluation::add_scoring_block(int predictor, int column_block, std::span<const int> entries, double factor,
                                   Matrix& block) const {
  if (request().intercepts_only) {
    problem_->add_gram(column_block, entries, factor * scoring_weight(predictor), block);
    return;
  }
  const double* const triangle = &sums_[plan_->sums.curvature[predictor].offset];
  for (int j = 0; j < entries.size(); ++j) {
    for (int i = 0; i < entries.size(); ++i) {
      block(i, j) += factor * triangle[triangle_index(entries[i], entries[j])];
    }
  }
}

std::span<const double> Evaluation::level_sums(int predictor, int term, int line) const {
  const LevelSums& own = *std::ranges::find_if(
      plan_->sums.levels, [&](const LevelSums& sums) { return sums.predictor == predictor && sums.term == term; });
  const std::size_t levels = plan_->layout.predictors[predictor].indexed[term].levels;
  return line < own.lines ? sums_.subspan(own.offset + line * levels, levels) : std::span<const double>();
}

Matrix Evaluation::information() const {
  const Layout& layout = problem_->layout;
  Matrix result(problem_->map.size());
  for (const CurvatureBlock& block : plan_->sums.curvature) {
    const std::span<const Affine> rows = layout.coefficients_of(block.a, std::span(problem_->map.engine()));
    const std::span<const Affine> columns = layout.coefficients_of(block.b, std::span(problem_->map.engine()));
    each_entry(&sums_[block.offset], block.symmetric, static_cast<int>(rows.size()), static_cast<int>(columns.size()),
               [&](int i, int j, double value) {
                 for (const Affine::Term& row : rows[i].terms) {
                   for (const Affine::Term& column : columns[j].terms) {
                     const double term = row.weight * column.weight * value;
                     result(row.parameter, column.parameter) += term;
                     result(column.parameter, row.parameter) += block.a == block.b ? 0 : term;
                   }
                 }
               });
  }
  return result;
}

Pass& Likelihood::pass(SumRequest request) {
  std::unique_ptr<Pass>& known = passes_[request];
  if (!known) {
    known = prepare_sums(engine, problem.layout, request, problem.epsilon());
  }
  return *known;
}

Pass& Likelihood::run(std::span<const Point> points, SumRequest request, double smoothing) {
  Pass& chosen = pass(request);
  const std::size_t width = problem.layout.coefficients;
  coefficients_.resize(points.size() * width);
  sums_.resize(points.size() * chosen.plan().sums.size);
  std::vector<int> variants;
  std::vector<RandomKey> keys;
  for (std::size_t set = 0; set < points.size(); ++set) {
    variants.push_back(points[set].variant);
    keys.push_back(points[set].key);
    problem.map.to_engine(*points[set].theta, std::span(coefficients_).subspan(set * width, width));
  }
  // A row adds to only one of the levels of an indexed term.
  double row_sums = chosen.plan().sums.size - problem.layout.coefficients + row_coefficients(problem.layout);
  for (const LevelSums& own : chosen.plan().sums.levels) {
    row_sums -= own.lines * (problem.layout.predictors[own.predictor].indexed[own.term].levels - 10.0);
  }
  work_ += static_cast<double>(engine.rows()) * static_cast<double>(points.size()) * row_sums;
  const bool kept = engine.rows() >= least_rows_to_keep && points.size() == 1 && variants[0] == 0 &&
                    sums_.size() <= batch_sums && request.assignment == Assignment::posterior &&
                    problem.layout.networks.empty();
  const double rounding = kept && problem.kinked() ? smoothing : 0;
  if (const auto latest = latest_.find(request); kept && latest != latest_.end() &&
                                                 latest->second.smoothing == rounding &&
                                                 latest->second.coefficients == coefficients_) {
    sums_ = latest->second.sums;
    return chosen;
  }
  chosen.sum({coefficients_, smoothing, variants, keys}, sums_);
  if (kept) {
    latest_[request] = {coefficients_, rounding, sums_};
  }
  return chosen;
}

void Likelihood::evaluate(std::span<const Point> points, SumRequest request, double smoothing,
                          const std::function<void(std::size_t, const Evaluation&)>& visit) {
  const std::size_t size = pass(request).plan().sums.size;
  const std::size_t batch = std::max<std::size_t>(1, batch_sums / size);
  for (std::size_t first = 0; first < points.size(); first += batch) {
    const std::size_t count = std::min(batch, points.size() - first);
    const PassPlan& plan = run(points.subspan(first, count), request, smoothing).plan();
    for_each_index(count, 5000 + 50.0 * static_cast<double>(size), threads,
                   [&](std::size_t set) { visit(first + set, with_prior(plan, set, *points[first + set].theta, 1)); });
  }
}

Evaluation Likelihood::evaluate(const Vector& theta, SumRequest request, double smoothing) {
  theta_ = theta;
  const Point only{&theta_};
  return with_prior(run({&only, 1}, request, smoothing).plan(), 0, theta_, 1);
}

Evaluation Likelihood::evaluate_rows(const Vector& theta, Row first, Row end, double prior_share, RandomKey dropout) {
  Pass& chosen = pass(batch_request(problem.layout));
  theta_ = theta;
  coefficients_ = problem.map.to_engine(theta);
  sums_.resize(chosen.plan().sums.size);
  chosen.sum_rows({.values = coefficients_, .keys = {&dropout, 1}}, first, end, sums_);
  return with_prior(chosen.plan(), 0, theta_, prior_share);
}

Evaluation Likelihood::with_prior(const PassPlan& plan, std::size_t set, const Vector& theta, double share) {
  const std::span<double> sums = std::span(sums_).subspan(set * plan.sums.size, plan.sums.size);
  if (!problem.prior) {
    return {problem, plan, sums, &theta};
  }
  Vector gradient(problem.layout.coefficients);
  Vector weights(problem.layout.predictors.size());
  const double value =
      problem.prior->add(std::span(coefficients_).subspan(set * gradient.size(), gradient.size()), gradient, weights);
  add_scaled(sums.subspan(SumIndex::gradient, gradient.size()), share, gradient);
  for (const CurvatureBlock& block : plan.sums.curvature) {
    sums[block.offset] += share * weights[block.a];
  }
  return {problem, plan, sums, &theta, share * value};
}

double Likelihood::user_scale(double log_likelihood, double weight) const {
  for (const Standardisation& response : problem.scaling.responses) {
    log_likelihood -= weight * std::log(response.scale);
  }
  return log_likelihood;
}

Vector Likelihood::outputs(const Vector& theta, std::span<const Output> outputs, RandomKey key) const {
  Vector values(outputs.size() * engine.rows());
  const Vector coefficients = problem.map.to_engine(theta);
  write_with_draws(engine, problem.structure, problem.layout, coefficients, key, outputs, values, threads,
                   [&](std::span<const Output> wanted, std::span<double> into) {
                     prepare_outputs(engine, problem.layout, wanted)
                         ->write({.values = coefficients, .keys = {&key, 1}}, 0, engine.rows(), into);
                   });
  return values;
}

std::vector<Row> Likelihood::worst_rows(const Vector& theta, Row count) const {
  const Output output{Output::Kind::log_density};
  ModelLayout by_row = problem.layout;
  by_row.grouped = false;
  return prepare_outputs(engine, by_row, {&output, 1})->extreme_rows({problem.map.to_engine(theta)}, count, false);
}

SumRequest Likelihood::scoring_request() const {
  const auto wide = [](const ColumnBlock& block) { return block.columns.size() > widest_whole_block; };
  return {Curvature::scoring, Tallies::brief, std::ranges::any_of(problem.layout.blocks, wide)};
}

}  // namespace cumix
