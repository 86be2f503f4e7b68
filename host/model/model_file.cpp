#include "host/model/model_file.hpp"

#include <cerrno>
#include <fstream>
#include <system_error>

#include <ranges>
#include "host/formula/design_check.hpp"
#include "host/model/atomic_file.hpp"
#include "host/model/json_codec.hpp"
#include "host/model/json_parser.hpp"
#include "host/model/recipe.hpp"

namespace cumix {
namespace {

constexpr std::string_view format_name = "cumix-model";

std::string dump(const Json& json) { return json.dump(1, ' ', false, Json::error_handler_t::replace) + '\n'; }

StoredModel store(const Fitted& fitted) {
  const Structure& structure = fitted.structure;
  StoredModel stored{std::string(format_name), model_format_version, fitted.description, fitted.summary,
                     structure.design};
  for (const std::vector<const Family*>& families : structure.families) {
    std::ranges::transform(std::span(families).first(structure.k()), std::back_inserter(stored.families.emplace_back()),
                           [](const Family* family) { return family->traits.name; });
  }
  for (const VectorResponse& vector : structure.vectors) {
    stored.vectors.push_back({std::string(name_of(vector.kind)),
                              std::string(covariance_names[static_cast<int>(vector.covariance)]), vector.first,
                              vector.dimension, vector.name, vector.levels});
  }
  const Layout layout = make_layout(structure);
  for (int predictor = 0; predictor < structure.roles.size(); ++predictor) {
    const int terms = structure.roles[predictor].terms;
    const std::span<const double> own = all_coefficients_of(layout, predictor, std::span(fitted.coefficients));
    stored.predictors.push_back(
        {terms == Role::baseline ? std::nullopt : std::optional(terms), {own.begin(), own.end()}});
    if (const std::optional<Link>& link = structure.roles[predictor].link) {
      stored.predictors.back().link = link_name(*link);
    }
  }
  stored.weights.assign(fitted.coefficients.begin() + layout.first_weight(), fitted.coefficients.end());
  stored.covariates = structure.covariates;
  stored.covariance = fitted.covariance;
  stored.covered = fitted.covered;
  stored.effects = fitted.effects;
  return stored;
}

void check_inference(const StoredModel& stored) {
  const std::vector<int>& covered = stored.covered;
  require(std::ranges::adjacent_find(covered, std::greater_equal()) == covered.end() &&
              (covered.empty() || covered.back() < stored.summary.coefficients.size()),
          "covered", "ascending indices of the coefficients");
  require(stored.covariance.empty() || stored.covariance.size() == covered.size() * (covered.size() + 1) / 2,
          "covariance", "a triangle over the coefficients");
  for (const PartialEffect& effect : stored.effects) {
    require(effect.variables.size() == std::max<std::size_t>(effect.grid.size(), 1) &&
                effect.estimate.size() == effect.size() && effect.std_error.size() == effect.size(),
            "effects", "an estimate and an error for each point");
  }
  for (const Ellipsoid& own : stored.summary.ellipsoids) {
    require(own.sd.size() == own.responses.size() &&
                (own.correlation.empty() || own.correlation.size() == own.sd.size() * own.sd.size()),
            "summary.ellipsoids", "a number for each column, or pair of columns");
  }
  require(stored.effects.empty() || (stored.summary.level > 0 && stored.summary.level < 1), "summary.level",
          "between 0 and 1");
}

void restore_vectors(const StoredModel& stored, Structure& structure) {
  const auto responses = std::ssize(structure.design.responses);
  std::size_t correlations = 0;
  for (const StoredVector& own : stored.vectors) {
    const std::optional<VectorKind> kind = find_vector_family(own.family);
    const int earliest = structure.vectors.empty() ? 0 : structure.vectors.back().last() + 1;
    require(kind && own.first >= earliest && own.dimension >= (*kind >= VectorKind::multinomial ? 2 : 1) &&
                own.dimension <= responses - own.first &&
                own.levels.size() == (*kind == VectorKind::multinomial ? own.dimension : 0) &&
                (*kind < VectorKind::multinomial || structure.inflate.empty()),
            "vectors", "families of vectors, over separate responses");
    const VectorResponse& vector = structure.vectors.emplace_back(
        VectorResponse{kind.value(), find_covariance(own.covariance), own.first, own.dimension, own.name, own.levels});
    correlations += vector.correlated() ? static_cast<std::size_t>(own.dimension) * (own.dimension - 1) / 2 : 0;
  }
  require(correlations * structure.k() <= stored.predictors.size(), "predictors", "one for each parameter and logit");
}

/// A form reads the predictors of a vector as if they were alike, and most as if they were constant.
void check_vectors(const Structure& structure) {
  const Role* first = nullptr;
  for (const Role& role : structure.roles) {
    const VectorResponse* const vector = role.held ? nullptr : structure.vector_of(role.response);
    if (vector == nullptr) {
      continue;
    }
    const bool baseline = vector->kind == VectorKind::multinomial && role.response == vector->first;
    first = role.parameter == 0 && role.response == vector->first + (vector->kind == VectorKind::multinomial ? 1 : 0)
                ? &role
                : first;
    const bool alike = baseline ? role.terms == Role::baseline
                       : role.extra != Role::Extra::none
                           ? structure.terms(role).constant() && !role.link
                           : role.terms == first[role.parameter].terms && role.link == first[role.parameter].link;
    require(alike, "predictors", "alike for the columns of a vector");
    check_predictor(structure, role);
  }
}

Fitted restore(StoredModel stored, const Extensions& extensions) {
  validate(stored.design);
  const Summary& summary = stored.summary;
  const std::size_t responses = stored.design.responses.size();
  require(summary.ensemble >= 1 && summary.ensemble <= max_components && summary.k % summary.ensemble == 0 &&
              (summary.ensemble == 1 || stored.description.gate_function.empty()) &&
              stored.description.inflate.size() <= max_components,
          "summary.ensemble", "a number of members that share the components equally");
  const auto inflate =
      std::views::repeat(stored.description.inflate, summary.ensemble) | std::views::join | std::ranges::to<Vector>();
  const auto components = summary.k + std::ssize(inflate);
  require(summary.k >= 1 && components <= max_components, "summary.k", "a number of components");
  require(summary.mixing_weights.size() == components, "summary.mixing_weights", "one number for each component");
  require(summary.cluster_sizes.size() == components, "summary.cluster_sizes", "one number for each component");
  require(summary.separation.size() == components, "summary.separation", "one number for each component");
  check_inference(stored);
  require(responses > 0 && stored.families.size() == responses, "families", "one list for each response");
  // Point masses multiply the responses without any text in `families`.
  require(responses * components <= stored.predictors.size(), "predictors", "one for each parameter and logit");
  require(!stored.description.responses.empty() && stored.description.responses.size() <= responses,
          "description.responses", "one entry for each formula");
  stored.description.extensions = extensions;

  Structure structure{.design = std::move(stored.design),
                      .components = static_cast<int>(components),
                      .inflate = inflate,
                      .ensemble = summary.ensemble};
  restore_vectors(stored, structure);
  structure.covariates = stored.covariates;
  const auto first_covariate = static_cast<int>(responses) - stored.covariates;
  const VectorResponse* const split = structure.vector_of(first_covariate);
  require(stored.covariates == 0 || (first_covariate > 0 && (split == nullptr || split->first == first_covariate) &&
                                     inflate.empty() && stored.description.group.empty()),
          "covariates", "a number of whole responses, in a model without groups or point masses");
  structure.gate = find_gate(stored.description.gate_function, extensions);
  for (const std::vector<std::string>& names : stored.families) {
    require(names.size() == summary.k, "families", "one name for each component");
    const VectorResponse* const vector = structure.vector_of(static_cast<int>(structure.families.size()));
    std::ranges::transform(names, std::back_inserter(structure.families.emplace_back()), [&](const std::string& name) {
      return vector != nullptr ? &vector->family() : &find_family(name, extensions);
    });
    structure.families.back().resize(components, &point_mass_family());
  }
  structure.group = stored.description.group;
  structure.roles = blank_roles(structure);
  require(stored.predictors.size() == structure.roles.size(), "predictors", "one for each parameter and logit");
  Vector coefficients;
  for (std::size_t index = 0; index < structure.roles.size(); ++index) {
    const StoredPredictor& predictor = stored.predictors[index];
    require(!predictor.terms || *predictor.terms < structure.design.terms.size(),
            fmt::format("predictors[{}].terms", index), "an index of design.terms");
    structure.roles[index].terms = predictor.terms.value_or(Role::baseline);
    if (Role& role = structure.roles[index]; predictor.link) {
      require(role.response != Role::gate, fmt::format("predictors[{}].link", index), "null");
      const Parameter own = structure.parameter(role);
      role.link = find_link(*predictor.link, own);
      require(role.link != own.link, fmt::format("predictors[{}].link", index), "null");
    }
    const Terms& terms = structure.terms(structure.roles[index]);
    std::size_t width = 1 + terms.columns.size() + (terms.offset ? 1 : 0);
    std::ranges::for_each(terms.indexed, [&](const IndexedFactor& factor) { width += factor.labels.size(); });
    require(predictor.coefficients.size() == width &&
                std::ranges::all_of(predictor.coefficients, [](double x) { return std::isfinite(x); }),
            fmt::format("predictors[{}].coefficients", index), "an intercept and one number for each column and level");
    if (Role& role = structure.roles[index]; role.response != Role::gate && structure.family(role).traits.fixed) {
      const double value = role.held.emplace(predictor.coefficients[0]);
      const bool agrees = role.component >= summary.k ? value == inflate[role.component - summary.k]
                                                      : role.parameter == 0 || value > coefficients.back();
      require(agrees && !predictor.terms && !predictor.link, fmt::format("predictors[{}]", index),
              "a constant: the place of a point mass, or a bound in ascending order");
    }
    coefficients.insert(coefficients.end(), predictor.coefficients.begin(), predictor.coefficients.end());
  }
  check_vectors(structure);
  check_response_forms(structure);
  coefficients.append_range(stored.weights);
  require(coefficients.size() == make_layout(structure).coefficients &&
              std::ranges::all_of(stored.weights, [](double x) { return std::isfinite(x); }),
          "weights", "a number for each weight and bias of the networks");
  return {std::move(stored.description), std::move(structure),      std::move(coefficients),  std::move(stored.summary),
          std::move(stored.covariance),  std::move(stored.covered), std::move(stored.effects)};
}

}  // namespace

std::string model_text(const Fitted& fitted) { return dump(encode(store(fitted))); }

void save_model(const Fitted& fitted, const std::filesystem::path& path) { write_atomically(path, model_text(fitted)); }

Fitted load_model(const std::filesystem::path& path, const Extensions& extensions) {
  std::error_code ignored;
  std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path, ignored)) {
    throw InputError(
        fmt::format("cannot read {}: {}", path.string(), std::generic_category().message(file ? EISDIR : errno)));
  }
  return read_model(file, path.string(), extensions);
}

Fitted read_model(std::istream& input, const std::string& origin, const Extensions& extensions) {
  const Json json = parse_model_json(input, origin);
  if (!json.is_object() || !json.contains("format") || json["format"] != std::string(format_name)) {
    throw InputError(fmt::format("{} is not a cumix model file; write one with cumix fit -o", origin));
  }
  if (json.contains("version") && json["version"].is_number() && json["version"] > model_format_version) {
    throw InputError(fmt::format("{} has format version {}, but this cumix reads up to {}; it needs a newer cumix",
                                 origin, json["version"].dump(), model_format_version));
  }
  try {
    StoredModel stored;
    decode(json, "", stored);
    require(stored.version == model_format_version, "version", "a format version");
    return restore(std::move(stored), extensions);
  } catch (const UnknownExtension& error) {
    throw InputError(
        fmt::format("{} is damaged, or needs the extensions of the program that fitted it: {}", origin, error.what()));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{} is damaged: {}", origin, error.what()));
  }
}

std::string description_json(const Description& description) { return dump(encode(description)); }

std::string wald_json(const WaldTest& test) { return dump(encode(test)); }

std::string summary_json(const Summary& summary) { return dump(encode(summary)); }

}  // namespace cumix
