#include "host/model/specification.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <sstream>

#include <map>
#include <ranges>
#include <utility>
#include "cumix/error.hpp"
#include "host/formula/networks.hpp"
#include "host/model/covariate_density.hpp"
#include "host/table/suggest.hpp"
#include "host/table/text.hpp"

namespace cumix {
namespace {

/// The bounds in `uniform(0,10)`, or NaN if the name stands alone.
std::pair<double, double> parse_bounds(std::string text) {
  std::erase(text, ' ');
  const std::size_t open = text.find('(');
  if (open == std::string::npos) {
    return {NAN, NAN};
  }
  const std::size_t comma = std::min(text.find(','), text.size() - 1);
  const double lower = parse_number(text.substr(open + 1, comma - open - 1)).value_or(NAN);
  const double upper = parse_number(text.substr(comma + 1, text.size() - comma - 2)).value_or(NAN);
  if (!text.ends_with(')') || !(lower < upper) || !std::isfinite(upper - lower)) {
    throw InputError(
        fmt::format("--family '{}': expected two finite bounds, the lower first, as in uniform(0,10)", text));
  }
  return {lower, upper};
}

const Family& parse_family(const std::string& text, const Extensions& extensions) {
  const std::size_t open = text.find('(');
  if (find_vector_family(text)) {
    throw InputError(fmt::format("family {} describes every component, so it cannot stand in a list", text));
  }
  const Family& family = find_family(std::string_view(text).substr(0, open), extensions);
  if (open != std::string::npos && !family.traits.fixed) {
    throw InputError(fmt::format("--family '{}': only uniform takes bounds; write {}", text, family.traits.name));
  }
  return family;
}

std::vector<const Family*> families_of(const Response& response, int components, const Extensions& extensions) {
  if (response.families.size() != 1 && response.families.size() != components) {
    throw InputError(fmt::format("--family names {} families for {} component{}; give one for all, or one for each",
                                 response.families.size(), components, components == 1 ? "" : "s"));
  }
  std::vector<const Family*> families;
  for (int k = 0; k < components; ++k) {
    families.push_back(&parse_family(response.families[k % response.families.size()], extensions));
    const FamilyTraits& first = families.front()->traits;
    const FamilyTraits& latest = families.back()->traits;
    if (first.columns != latest.columns) {
      throw InputError(fmt::format("families {} and {} cannot be mixed: their responses have {} and {} columns",
                                   first.name, latest.name, first.columns, latest.columns));
    }
    if (first.continuous() != latest.continuous()) {
      throw InputError(fmt::format(
          "families {} and {} cannot be mixed: one gives a density and the other a probability, and these do not add",
          first.name, latest.name));
    }
  }
  return families;
}

/// A family of vectors has one response for now; see adopt_design.
void add_response(const Description& description, const Response& response, Structure& structure) {
  const std::optional<VectorKind> kind =
      response.families.size() == 1 ? find_vector_family(response.families[0]) : std::nullopt;
  if (!response.covariance.empty() && description.covariate_density.empty() &&
      !(kind && *kind <= VectorKind::student)) {
    throw InputError("--covariance is for the families mvnormal and mvt; add --family mvnormal");
  }
  if (kind) {
    const Covariance covariance = response.covariance.empty() || *kind > VectorKind::student
                                      ? Covariance::full
                                      : find_covariance(response.covariance);
    structure.vectors.push_back({*kind, covariance, static_cast<int>(structure.families.size())});
    structure.families.emplace_back(structure.components, &structure.vectors.back().family());
  } else {
    structure.families.push_back(families_of(response, structure.components, description.extensions));
  }
  if (!description.inflate.empty() &&
      ((kind && *kind >= VectorKind::multinomial) || structure.families.back()[0]->traits.columns > 1)) {
    throw InputError(fmt::format("family {} takes no --inflate", response.families[0]));
  }
}

Prior parse_prior(const std::string& text) {
  if (text.empty() || text == "default") {
    return text.empty() ? Prior{} : Prior{0.01, 0.01, 0.01, 1, true};
  }
  Prior prior{.wanted = true};
  const std::map<std::string_view, double*> fields{
      {"mean", &prior.mean}, {"covariance", &prior.covariance}, {"scale", &prior.scale}, {"weights", &prior.weights}};
  for (const auto part : text | std::views::split(',')) {
    const std::string_view entry(part);
    const std::size_t equals = std::min(entry.find('='), entry.size());
    const auto field = fields.find(trimmed(entry.substr(0, equals)));
    const double value = parse_number(trimmed(entry.substr(std::min(equals + 1, entry.size())))).value_or(NAN);
    if (field == fields.end() || !std::isfinite(value)) {
      throw InputError(fmt::format(
          "--prior '{}': expected default, or some of mean=0.01,covariance=0.01,scale=0.01,weights=2", text));
    }
    const double none = field->first == "weights" ? 1 : 0;
    if (value < none) {
      throw InputError(fmt::format("--prior has {}={}, but it must be at least {}", field->first, value, none));
    }
    *field->second = value - none;
  }
  return prior;
}

void check_mass(double value, const FamilyTraits& family) {
  if (!std::isfinite(value)) {
    throw InputError(fmt::format("--inflate needs finite numbers, not {}", value));
  }
  const bool binary = family.support == Support::binary;
  if (!family.continuous() && (value < 0 || value != std::floor(value) || (binary && value > 1))) {
    throw InputError(fmt::format("--inflate has {}, but family {} gives only {}", value, family.name,
                                 binary ? "0 or 1" : "whole numbers from 0 up"));
  }
}

/// Appends the point masses to every response's families.
void add_masses(const std::vector<double>& values, Structure& structure) {
  for (const double value : values) {
    if (std::ranges::count(values, value) > 1) {
      throw InputError(fmt::format("--inflate has {} twice; name each value once", value));
    }
    for (std::vector<const Family*>& families : structure.families) {
      check_mass(value, families.front()->traits);
      families.push_back(&point_mass_family());
    }
    structure.inflate.push_back(value + 0.0);  // Adding zero turns -0 into 0.
    ++structure.components;
  }
}

double held_value(const Description& description, const Structure& structure, const Role& role) {
  if (role.component >= structure.k()) {
    return structure.inflate[role.component - structure.k()];
  }
  const std::vector<std::string>& names = description.responses[role.response].families;
  const auto [lower, upper] = parse_bounds(names[role.component % names.size()]);
  return role.parameter == 0 ? lower : upper;
}

/// What an option is about: `sigma` in `sigma ~ x`, or `mu[1,2]` in `mu[1,2]=log`.
struct Addressee {
  std::string option;  ///< For messages: `--param 'sigma ~ x'`.
  std::string name;
  std::vector<int> components;  ///< From 0; empty for all.

  [[noreturn]] void refuse(std::string_view cause) const { throw InputError(fmt::format("{}: {}", option, cause)); }
};

/// Numbers are those of the description's own `k`, so that a point mass keeps its number over a range.
Addressee parse_target(std::string_view option, const std::string& text, std::string_view example,
                       const Description& description, const Structure& structure) {
  const int before_masses = std::min(description.k, structure.k());
  const int components = before_masses + structure.components - structure.k();
  const std::size_t end = text.find(example.find('~') == std::string_view::npos ? '=' : '~');
  std::string left = text.substr(0, end);
  std::erase_if(left, [](unsigned char c) { return std::isspace(c) != 0; });
  Addressee target{fmt::format("{} '{}'", option, text), left.substr(0, left.find('['))};
  if (target.name.empty() || end == std::string::npos) {
    target.refuse(fmt::format("expected a form such as '{}'", example));
  }
  std::istringstream list(left.substr(target.name.size()));
  for (char mark = 0; list >> mark;) {
    int number = 0;
    if (mark == ']' && !target.components.empty() && !(list >> mark)) {
      return target;
    }
    if (mark != (target.components.empty() ? '[' : ',') || !(list >> number) || list.eof()) {
      target.refuse(fmt::format("expected components in brackets, as in {}[1,2]", target.name));
    }
    if (number < 1 || number > components) {
      target.refuse(fmt::format("there is no component {}; they are numbered from 1 to {}", number, components));
    }
    target.components.push_back(number - 1 + (number > before_masses ? structure.k() - before_masses : 0));
  }
  return target;
}

/// Applies options of one kind to the predictors that they name. One for some components outranks one for all.
class Assigner {
 public:
  explicit Assigner(Structure& structure) : structure_(structure), rank_(structure.roles.size()) {}

  void assign(const Addressee& target, int response, const std::function<void(Role&)>& apply) {
    const int rank = target.components.empty() ? 1 : 2;
    std::vector<std::string> known;
    for (std::size_t index = 0; index < rank_.size(); ++index) {
      Role& role = structure_.roles[index];
      if (role.response != response || role.held ||
          (rank == 2 && std::ranges::count(target.components, role.component) == 0)) {
        continue;
      }
      const std::string name = structure_.parameter(role).name;
      if (std::ranges::count(known, name) == 0) {
        known.push_back(name);
      }
      if (name == target.name && rank_[index] == rank) {
        target.refuse(fmt::format("an earlier option already does that for {}", name));
      }
      if (name == target.name && rank_[index] < rank) {
        apply(role);
        rank_[index] = rank;
      }
    }
    if (known.empty()) {
      target.refuse("a point mass or a uniform component has no parameter to estimate");
    }
    if (std::ranges::count(known, target.name) == 0) {
      target.refuse(fmt::format("there is no parameter '{}' here, only {}{}", target.name, fmt::join(known, " and "),
                                did_you_mean(target.name, known)));
    }
  }

 private:
  Structure& structure_;
  std::vector<int> rank_;
};

int add_predictor(DesignRequest& request, const std::string& formula) {
  request.predictors.push_back(formula);
  return static_cast<int>(request.formulas.size() + request.predictors.size()) - 1;
}

/// A predictor for several components has a pool of its own. One for a single component stays in the pool of those that
/// it would otherwise have been among, so that `shared` in it still ties it to them.
void assign_predictors(const Description& description, Specification& result) {
  Assigner assigner(result.structure);
  const auto assign = [&](std::string_view option, std::string_view example, const std::string& text, int response) {
    const Addressee target = parse_target(option, text, example, description, result.structure);
    const int terms = add_predictor(result.request, text);
    assigner.assign(target, response, [&](Role& role) {
      if (role.terms == Role::baseline) {
        target.refuse("component 1 is the baseline, and has no logit; name others, as in 'logit[2] ~ w'");
      }
      if (target.components.empty() && role.parameter == 0) {
        target.refuse(fmt::format("the predictor of {} is the right side of --formula", target.name));
      }
      role.terms = terms;
      role.pool = target.components.size() > 1 ? terms : 0;
    });
  };
  for (int response = 0; response < description.responses.size(); ++response) {
    for (const std::string& param : description.responses[response].params) {
      assign("--param", "sigma ~ x", param, response);
    }
  }
  for (const std::string& logit : description.logits) {
    assign("--gate", "logit[2] ~ w", logit, Role::gate);
  }
}

void assign_links(const Description& description, Structure& structure) {
  Assigner assigner(structure);
  for (int response = 0; response < description.responses.size(); ++response) {
    for (const std::string& text : description.responses[response].links) {
      const Addressee target = parse_target("--link", text, "mu=identity", description, structure);
      std::string name;
      std::istringstream(text.substr(text.find('=') + 1)) >> name;
      assigner.assign(target, response, [&](Role& role) {
        const Parameter& own = structure.family(role).traits.parameters[role.parameter];
        const Link link = find_link(name, own);
        role.link = link == own.link ? std::nullopt : std::optional(link);
      });
    }
  }
}

}  // namespace

void check_components(const Description& description, int components) {
  if (description.k == automatic_k) {
    throw InputError("only a fit can choose the number of components; give -k a number");
  }
  if (const auto most = max_components - std::ssize(description.inflate); components < 1 || components > most) {
    throw InputError(fmt::format("-k is {}, but must be from 1 to {}", components, most));
  }
}

Specification specify(Description description, int components) {
  if (description.responses.empty()) {
    throw InputError("the model has no response; give a formula such as 'y ~ x'");
  }
  check_components(description, components);
  if (std::ranges::contains(description.extensions, nullptr)) {
    throw InputError("one of the description's extensions is null");
  }
  const std::size_t first = description.gate.find_first_not_of(" \t");
  if (first == std::string::npos || description.gate[first] != '~') {
    throw InputError(fmt::format("--gate '{}': expected a formula such as '~ w'", description.gate));
  }
  Specification result{{.components = components, .group = description.group},
                       {.weights = description.weights, .group = description.group}};
  result.request.networks = parse_networks(description.networks);
  Structure& structure = result.structure;
  structure.entropy = description.entropy;
  if (!(structure.entropy >= 0 && structure.entropy < 1)) {
    throw InputError(fmt::format("--entropy is {}, but must be at least 0 and under 1, as in 0.1", structure.entropy));
  }
  const CovariateResponses covariates = covariate_responses(description);
  description.responses.append_range(covariates.responses);
  structure.covariates = result.request.covariate_formulas = static_cast<int>(covariates.responses.size());
  for (const Response& response : description.responses) {
    add_response(description, response, structure);
    result.request.formulas.push_back(response.formula);
  }
  if (covariates.plain_last) {
    structure.vectors.back().any_kind = true;
  }
  add_masses(description.inflate, structure);
  structure.gate = find_gate(description.gate_function, description.extensions);
  structure.prior = parse_prior(description.prior);
  std::vector<VectorResponse> vectors = std::exchange(structure.vectors, {});
  structure.roles = blank_roles(structure);
  const int constant = add_predictor(result.request, "~ 1");
  const int gate = add_predictor(result.request, description.gate);
  for (Role& role : structure.roles) {
    if (role.response != Role::gate && structure.family(role).traits.fixed) {
      role.held = held_value(description, structure, role);
    } else if (role.response != Role::gate) {
      role.terms = role.parameter == 0 ? role.response : constant;
    } else if (role.component > 0) {
      role.terms = gate;
    }
  }
  assign_predictors(description, result);
  assign_links(description, structure);
  structure.vectors = std::move(vectors);
  return result;
}

}  // namespace cumix
