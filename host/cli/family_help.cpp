#include "host/cli/family_help.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string_view>
#include <vector>

#include "host/model/structure.hpp"

namespace cumix::cli {
namespace {

std::string_view heading_of(Support support) {
  switch (support) {
    case Support::real:
      return "any number";
    case Support::nonnegative:
      return "from 0 up";
    case Support::positive:
      return "above 0";
    case Support::unit:
      return "in (0, 1)";
    case Support::count:
      return "counts";
    case Support::binary:
    case Support::successes:
      break;
  }
  return "successes";
}

std::string parameters_of(const FamilyTraits& traits) {
  std::string text;
  for (int j = 0; j < traits.parameter_count; ++j) {
    const auto& [name, link] = traits.parameters[j];
    text += j > 0 ? ", " : "";
    text += link == Link::identity ? std::string(name) : fmt::format("{} {}", link_name(link), name);
  }
  return text;
}

/// Families that have the same parameters.
struct Line {
  std::string names;
  std::string parameters;
};

}  // namespace

std::string family_help() {
  std::map<Support, std::vector<Line>> sections;
  for (const Family& family : builtin_families()) {
    const FamilyTraits& traits = family.traits;
    std::vector<Line>& lines = sections[traits.support == Support::binary ? Support::successes : traits.support];
    const std::string parameters = parameters_of(traits);
    if (const auto line = std::ranges::find(lines, parameters, &Line::parameters); line != lines.end()) {
      line->names += fmt::format(", {}", traits.name);
    } else {
      lines.push_back({traits.name, parameters});
    }
  }
  std::string text = "Families by their responses, with their parameters and links:\n";
  for (const auto& [support, lines] : sections) {
    std::string_view heading = heading_of(support);
    for (const Line& line : lines) {
      text += fmt::format("  {:<14}{}: {}\n", heading, line.names, line.parameters);
      heading = "";
    }
  }
  return text + "                With several trials, the response is cbind(successes, failures).\n";
}

}  // namespace cumix::cli
