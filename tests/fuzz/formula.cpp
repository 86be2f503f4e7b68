#include <algorithm>
#include <ranges>
#include <stdexcept>

#include "host/formula/design_check.hpp"
#include "host/model/specification.hpp"
#include "tests/fuzz/sample.hpp"
#include "tests/fuzz/targets.hpp"

namespace cumix::fuzz {
namespace {

void set_option(std::string_view name, const std::string& value, Description& description) {
  Response& latest = description.responses.back();
  if (name == "formula") {
    description.responses.push_back({value});
  } else if (name == "family") {
    latest.families = value | std::views::split(';') | std::ranges::to<std::vector<std::string>>();
  } else if (name == "param") {
    latest.params.push_back(value);
  } else if (name == "link") {
    latest.links.push_back(value);
  } else if (name == "covariance") {
    latest.covariance = value;
  } else if (name == "gate") {
    description.gate = value;
  } else if (name == "logit") {
    description.logits.push_back(value);
  } else if (name == "weights") {
    description.weights = value;
  } else if (name == "group") {
    description.group = value;
  } else if (name == "network") {
    description.networks.push_back(value);
  } else if (name == "density") {
    description.covariate_density = value;
  } else if (name == "prior") {
    description.prior = value;
  } else if (name == "inflate") {
    description.inflate.push_back(static_cast<double>(description.inflate.size()));
  }
}

Description describe(std::string_view input) {
  const std::size_t end = std::min(input.find('\n'), input.size());
  Description description{.responses = {{std::string(input.substr(0, end))}}};
  for (const auto part : input.substr(end) | std::views::split('\n')) {
    const std::string_view line(part);
    const std::string_view name = line.substr(0, line.find(' '));
    set_option(name, std::string(line.substr(std::min(name.size() + 1, line.size()))), description);
  }
  return description;
}

/// A model file with a design that fails this could be written, but not read.
void require_valid(const Design& design) try { validate(design); } catch (const InputError& error) {
  throw std::logic_error(error.what());
}

}  // namespace

bool formula(std::string_view input) try {
  static const Table table = sample_table();
  const Description description = describe(input);
  auto [structure, request] = specify(description, description.k);
  request.dense_levels = 6;  // So that `id` is a large factor.
  static_cast<void>(columns_used(request));
  CompiledDesign compiled = compile_design(request, table, 1);
  require_valid(compiled.design);
  adopt_design(structure, std::move(compiled.design));
  return true;
} catch (const InputError&) {
  return false;
}

}  // namespace cumix::fuzz
