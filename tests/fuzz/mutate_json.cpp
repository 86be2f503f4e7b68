#include <algorithm>
#include <iterator>
#include <nlohmann/json.hpp>
#include <random>
#include <vector>

#include "tests/fuzz/targets.hpp"

namespace cumix::fuzz {
namespace {

using Json = nlohmann::ordered_json;

/// Every value in a document, with the document itself.
std::vector<Json*> values_in(Json& document) {
  std::vector<Json*> values{&document};
  for (std::size_t next = 0; next < values.size(); ++next) {
    if (Json& value = *values[next]; value.is_structured()) {
      std::ranges::transform(value, std::back_inserter(values), [](Json& inner) { return &inner; });
    }
  }
  return values;
}

class Mutator {
 public:
  explicit Mutator(std::uint32_t seed) : random_(seed) {}

  std::size_t below(std::size_t count) { return random_() % count; }

  /// Most changes keep a value's type, because the reader refuses the others at once.
  void mutate(Json& document) {
    const std::vector<Json*> values = values_in(document);
    // Half of the changes pick a top-level member first, so that the large ones do not take them all.
    const bool by_member = document.is_structured() && !document.empty() && below(2) == 0;
    const std::vector<Json*> places = by_member ? values_in(*values[1 + below(document.size())]) : values;
    Json& value = *places[below(places.size())];
    const std::size_t choice = below(16);
    if (choice == 0) {
      value = nullptr;
    } else if (value.is_array() && !value.empty() && choice < 14) {
      mutate_list(value);
    } else if (value.is_boolean()) {
      value = !value.get<bool>();
    } else if ((value.is_number() || value.is_null()) && choice < 13) {
      value = number_near(value);
    } else if (value.is_string() && choice < 8) {
      value = word();
    } else {
      value = Json(like(value, values));
    }
  }

 private:
  void mutate_list(Json& list) {
    const std::size_t place = below(list.size());
    switch (below(4)) {
      case 0:
        list.clear();
        break;
      case 1:
        list.erase(place);
        break;
      case 2:
        list.push_back(Json(list[place]));
        break;
      default:
        list[place].swap(list[below(list.size())]);
    }
  }

  Json number_near(const Json& value) {
    static const Json edges = {0U,    1U,     2U,          3U,          1024U,
                               4096U, 65536U, 2147483647U, 4294967295U, 9223372036854775807U,
                               -1,    0.5,    1e-320,      1e308,       -1e308};
    if (value.is_number_unsigned() && below(2) == 0) {
      return value.get<std::uint64_t>() + below(5) - 2;
    }
    return edges[below(edges.size())];
  }

  const char* word() {
    static constexpr const char* words[] = {
        "",         "normal",    "student_t", "poisson", "binomial", "beta_binomial", "bernoulli",   "gamma",
        "uniform",  "mvpoisson", "mvnormal",  "mvt",     "vmf",      "multinomial",   "mvbernoulli", "full",
        "diagonal", "spherical", "tied",      "log",     "probit",   "variable",      "constant",    "add",
        "y",        "g",         "id"};
    return words[below(std::size(words))];
  }

  /// Another value of the same type, or any for one that is null.
  const Json& like(const Json& value, const std::vector<Json*>& values) {
    std::vector<const Json*> alike;
    std::ranges::copy_if(values, std::back_inserter(alike),
                         [&](const Json* other) { return value.is_null() || other->type() == value.type(); });
    return *alike[below(alike.size())];
  }

  std::mt19937 random_;
};

}  // namespace

std::string mutate_json(std::string_view text, std::uint32_t seed) {
  Json document = Json::parse(text, nullptr, false);
  if (document.is_discarded()) {
    return std::string(text);
  }
  Mutator mutator(seed);
  for (std::size_t changes = 1 + mutator.below(2); changes > 0; --changes) {
    mutator.mutate(document);
  }
  return document.dump();
}

}  // namespace cumix::fuzz
