#include "host/api/loaded.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <ranges>
#include "cumix/error.hpp"
#include "host/api/data_access.hpp"
#include "host/api/fingerprint.hpp"
#include "host/api/validation_rows.hpp"
#include "host/model/degeneracy.hpp"
#include "host/model/groups.hpp"
#include "host/model/labels.hpp"
#include "host/model/recalled_engine.hpp"
#include "host/solvers/solver.hpp"
#include "host/training/network_defaults.hpp"
#include "host/training/regimen.hpp"

namespace cumix {
namespace {

/// Identifiers of groups are read as text, since as numbers long ones would lose digits and merge.
ReadOptions reading_options(const DesignRequest& request, int threads) {
  ReadOptions options{.columns = columns_used(request), .threads = threads};
  DesignRequest formulas = request;
  formulas.group.clear();
  const auto in_formulas = [&](const std::string& text) { return text.find(request.group) != std::string::npos; };
  const std::optional<std::vector<std::string>> named = columns_used(formulas);
  const bool is_variable = named ? std::ranges::count(*named, request.group) > 0
                                 : std::ranges::any_of(request.formulas, in_formulas) ||
                                       std::ranges::any_of(request.predictors, in_formulas);
  if (!request.group.empty() && !is_variable) {
    options.text_columns.push_back(request.group);
  }
  return options;
}

void store_known(const Table& table, const Description& description, const Structure& structure, const Expression& keep,
                 ExtendedSource& source, Storage& storage) {
  // Over a range of k the point masses have no settled numbers.
  const int nameable = description.k_max > description.k ? description.k : structure.components;
  Vector known = component_labels(table, description.known, nameable, description.group);
  for (int k = 1; k <= nameable; ++k) {
    storage.labelled.push_back(std::ranges::count(known, k) > 0);
  }
  storage.known_slot = static_cast<int>(structure.design.columns.size() + storage.labels.size());
  storage.labels.push_back(source.add(std::move(known)));
  check_known(structure, storage.labels.back(), description.known, Scanner(source, keep, 1), table);
}

/// A component gets no share of a row that it cannot explain. A point mass gets a whole one of each of its rows if it
/// alone explains them, or if the start leaves it out.
void store_start(const Table& table, const Description& description, const Options& options, const Structure& structure,
                 ExtendedSource& source, Storage& storage) {
  const int components = description.k + static_cast<int>(description.inflate.size());
  const bool by_labels = !options.start_labels.empty();
  const Vector labels =
      by_labels ? component_labels(table, options.start_labels, components, description.group) : Vector();
  storage.given_slots = static_cast<int>(structure.design.columns.size() + storage.labels.size());
  for (int k = 0; k < components; ++k) {
    Vector shares = k < options.start_posteriors.size()
                        ? component_shares(table, options.start_posteriors[k], description.group)
                        : Vector(table.rows());
    std::ranges::transform(labels, shares.begin(), [&](double label) { return label == k + 1 ? 1 : 0; });
    const bool mass = k >= description.k;
    const bool left_out = std::ranges::max(shares) == 0;
    if (left_out && !mass) {
      throw InputError(fmt::format("the start in column {} gives no row to component {}",
                                   by_labels ? options.start_labels : options.start_posteriors[k], k + 1));
    }
    const Expression possible = possible_rows(structure, mass ? k - description.k + structure.k() : k);
    if (mass && (left_out || structure.exclusive())) {
      storage.labels.push_back(possible);
    } else {
      storage.labels.push_back(binary(possible, source.add(std::move(shares)), Op::multiply));
    }
  }
}

/// Kernel terms are a fixed point of their own iteration, which these have no place in.
void check_kernel_terms(const Structure& structure, const Options& options) {
  const std::pair<bool, std::string> conflicts[] = {{structure.neural(), "--network"},
                                                    {!Solver(options).maximises(), "--solver " + options.solver},
                                                    {options.bootstrap > 0, "--bootstrap"},
                                                    {options.errors == "sandwich", "--errors sandwich"},
                                                    {options.criterion == "cv", "--criterion cv"},
                                                    {!options.freeze.empty(), "--freeze"},
                                                    {structure.entropy > 0, "--entropy"}};
  for (const auto& [given, option] : conflicts) {
    if (given) {
      throw InputError(fmt::format("kernel() cannot be used with {}; s() can", option));
    }
  }
}

/// What the terms and the options rule out together.
void check_terms(const Structure& structure, const Options& options) {
  if (structure.has_kernels()) {
    check_kernel_terms(structure, options);
  }
  const auto any_family = [&](auto condition) {
    return std::ranges::any_of(structure.families | std::views::join, condition);
  };
  if (options.test_k > 0 && any_family([](const Family* family) { return family->traits.columns > 1; })) {
    throw InputError("--test-k cannot serve an extension with several columns; use a range of -k");
  }
  for (const Terms& terms : structure.design.terms) {
    if (!Solver(options).takes_lasso() && std::ranges::any_of(terms.penalised, &PenalisedTerm::sparse)) {
      throw InputError(
          fmt::format("solver {} cannot stop at the zeros of a lasso; use the default, em or lbfgs", options.solver));
    }
    if (options.errors == "sandwich" && !terms.indexed.empty()) {
      throw InputError(
          fmt::format("--errors sandwich cannot serve a factor of over {} levels; use --bootstrap", dense_parameters));
    }
    if (options.test_k > 0 && (!terms.penalised.empty() || structure.entropy > 0)) {
      throw InputError("--test-k compares maxima of the likelihood, which a penalised fit is not; use a range of -k");
    }
  }
}

}  // namespace

Loaded::Loaded(const Data& data, const Description& description, const Options& options, Watch& watch, bool traced)
    : description_(description), hardware_(options, &watch), sandwich_(options.errors == "sandwich") {
  // Any larger model has every kind of predictor that the others have.
  static_cast<void>(specify(description, description.k));
  const int most = std::max(description.k, description.k_max) + (options.test_k > 0 ? 1 : 0);
  check_components(description, most);
  auto [structure, request] = specify(description, std::min(most, description.k + 8));
  if (options.standard_errors || options.errors == "sandwich") {
    request.dense_levels = dense_parameters;
  }
  request.reserved = options.start_posteriors;
  request.reserved.insert(request.reserved.end(), {description.known, options.start_labels});

  const int threads = hardware_.threads;
  watch.announce(0, "reading the data");
  std::shared_ptr<const Table> table = DataAccess::table(data, reading_options(request, threads), hardware_);
  watch.announce(0.03, "building the design");
  CompiledDesign compiled = compile_design(request, *table, threads);
  dropped_rows = compiled.dropped_rows;
  zero_weight_rows = compiled.zero_weight_rows;
  design_ = std::move(compiled.design);
  complete_networks(design_, static_cast<double>(compiled.rows));
  adopt_design(structure, design_);
  sums_ = std::move(compiled.sums);
  check_terms(structure, options);

  const Scanner scanner(*compiled.source, compiled.keep, threads);
  const Scanner unclaimed(*compiled.source, binary(unclaimed_rows(structure), compiled.keep, Op::both), threads);
  check_responses(structure, unclaimed, *table, true);
  check_trials(structure, scanner, *table);
  const double off_masses = share_off_masses(structure, *compiled.source, compiled.keep, threads);
  ranges_ = wanted_ranges(structure, unclaimed);
  set_bounds(structure, ranges_);
  check_possible(structure, *table, *compiled.source, compiled.keep, threads, !description.group.empty());
  scaling_ = choose_scaling(structure, sums_, unclaimed);
  // An objective's rows may be a few wild ones, whose centre would take the digits of the others.
  for (Standardisation& own : scaling_.responses) {
    own.centre = traced && std::fabs(own.centre) < own.scale ? 0 : own.centre;
  }
  outlier = traced ? std::nullopt : find_outlier(structure, sums_, unclaimed, *table);
  if (outlier) {
    outlier_account = outlier->account(structure);
    refuse_if_crushing(*outlier, structure, hardware_.precision);
  }
  if (!traced && hardware_.precision == Precision::float32) {
    check_single_precision(structure, scaling_, unclaimed, *table);
  }
  degeneracy = traced ? "" : find_degeneracy(structure, scaling_, description.k, unclaimed);
  if (structure.prior.wanted) {
    const auto value = [](const ResponseColumns& response) { return response.values[0].value; };
    response_sums_ = unclaimed.sums(
        structure.design.responses | std::views::transform(value) | std::ranges::to<std::vector>(), true);
  }
  Storage& storage = storage_.emplace(structure);
  ExtendedSource source(*compiled.source);
  storage.off_masses = off_masses;
  if (!description.known.empty()) {
    store_known(*table, description, structure, compiled.keep, source, storage);
  }
  if (!options.start_labels.empty() || !options.start_posteriors.empty()) {
    store_start(*table, description, options, structure, source, storage);
  }
  RowRecipe recipe = make_recipe(structure, scaling_, storage);
  recipe.keep = compiled.keep;
  recipe.rows = compiled.rows;
  if (recipe.weight) {
    weighting_.mean = scanner.sums({&*recipe.weight, 1}, false).mean[0];
  }
  weighting_.total = weighting_.mean * static_cast<double>(recipe.rows);

  GroupOrder order;
  if (!description.group.empty()) {
    std::vector<DesignColumn> constant = structure.gate_columns();
    if (design_.weight) {
      constant.push_back(*design_.weight);
    }
    require_constant_in_groups(*table, description.group, source, recipe.keep, constant);
    order = order_groups(*table, description.group, source, recipe.keep);
  }
  // A fit takes some tens of gradients, and a few curvatures that are each worth one for every four parameters.
  const Layout layout = make_layout(structure, storage);
  const double passes = (40.0 + row_coefficients(layout)) * (structure.k() - description.k + 1) +
                        8.0 * options.bootstrap + 500.0 * options.test_k;
  hardware_.automatic =
      hardware_.automatic && !batches_too_small_for_gpu(options, recipe.rows, row_coefficients(layout));
  watch.announce(0.06, "storing the rows");
  engine_ = make_engine(hardware_, source, recipe, layout, passes);
  if (traced) {
    table_rows = keeps_all(recipe.keep) ? std::vector<Row>() : scanner.places();
    stored_rows = order.rows;
  }
  std::uint64_t fingerprint =
      watch.checkpoint == nullptr
          ? 0
          : fingerprint_of(fingerprint_of(description, options) + watch.ranks->size(), scanner, recipe, sums_);
  table.reset();
  if (!order.rows.empty()) {
    engine_ = engine_->gather(order.rows, {}, order.starts);
  }
  if (options.validation) {
    validation_ = load_validation_rows(options, structure, scaling_, storage, *engine_, watch);
  }
  if (watch.checkpoint != nullptr) {
    fingerprint = hashed(hashed(fingerprint, as_text(order.rows)), as_text(order.starts));
    watch.checkpoint->claim(validation_ ? hashed(fingerprint, as_text(validation_->read())) : fingerprint);
    engine_ = with_checkpoint(std::move(engine_), *watch.checkpoint);
  }
}

Posed Loaded::pose(int components) const {
  Structure structure = specify(description_, components).structure;
  adopt_design(structure, design_);
  set_bounds(structure, ranges_);
  return pose(std::move(structure), components == description_.k);
}

Posed Loaded::pose(Structure structure, bool with_start) const {
  Storage storage = storage_.value();
  storage.given_slots = with_start ? storage.given_slots : -1;
  Posed posed{
      std::make_unique<Problem>(std::move(structure), scaling_, std::move(storage), sums_, hardware_.precision)};
  posed.objective = std::make_unique<Likelihood>(*posed.problem, *engine_, hardware_.threads, weighting_);
  posed.problem->watch = hardware_.watch;
  if (Problem& problem = *posed.problem; problem.structure.prior.wanted) {
    problem.prior.emplace(problem.structure, problem.layout, scaling_, response_sums_);
  }
  if (sandwich_ && posed.problem->by_differences()) {
    throw InputError(
        "--errors sandwich cannot serve vectors that are fitted jointly, a prior or a gate function; use --bootstrap");
  }
  posed.validation = validation_.get();
  if (const Problem& whole = *posed.problem; whole.structure.neural() || whole.structure.has_kernels()) {
    posed.skeleton =
        std::make_unique<Problem>(whole.structure.skeleton(), scaling_, whole.storage, sums_, whole.precision);
    posed.skeleton->watch = hardware_.watch;
  }
  return posed;
}

}  // namespace cumix
