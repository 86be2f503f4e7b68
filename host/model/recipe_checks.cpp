// Whether the families can describe the responses.

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "cumix/error.hpp"
#include "host/model/recipe.hpp"

namespace cumix {
namespace {

/// A condition that values in the support meet, and the same in words.
std::pair<Expression, std::string_view> support_of(Support support, const Expression& y) {
  const Expression zero = constant_expression(0);
  if (support == Support::positive) {
    return {binary(zero, y, Op::less), "values above 0"};
  }
  if (support == Support::nonnegative) {
    return {binary(zero, y, Op::less_equal), "values from 0 up"};
  }
  if (support == Support::unit) {
    return {binary(binary(zero, y, Op::less), binary(y, constant_expression(1), Op::less), Op::both),
            "values above 0 and below 1"};
  }
  if (support == Support::binary) {
    return {binary(unary(y, {Op::is_level, 0, 0}), unary(y, {Op::is_level, 0, 1}), Op::either), "0 or 1"};
  }
  return {binary(binary(zero, y, Op::less_equal), binary(unary(y, {Op::floor}), y, Op::equal), Op::both),
          "whole numbers from 0 up"};
}

void check_form(const Design& design, const ResponseColumns& response, FamilyTraits family,
                const VectorResponse* vector) {
  family.name = vector != nullptr ? name_of(vector->kind).data() : family.name;
  const bool two_outcomes = family.support == Support::binary || family.support == Support::successes;
  const std::size_t columns = response.values.size();
  if (vector == nullptr && (family.support == Support::successes ? columns > 2 : columns != family.columns)) {
    throw InputError(fmt::format("the response has {} column{}, but family {} needs {}", columns,
                                 columns == 1 ? "" : "s", family.name,
                                 family.support == Support::successes ? "cbind(successes, failures)"
                                 : family.columns > 1 ? std::to_string(family.columns)
                                                      : "one; for a vector, use a family such as mvnormal"));
  }
  for (const DesignColumn& column : response.values) {
    const Instruction& last = column.value.back();
    if (!response.text && last.op == Op::variable && design.variables[last.index].text) {
      throw InputError(fmt::format("{} is text, but the columns of cbind must be numbers", column.name));
    }
  }
  if (response.text && !two_outcomes) {
    throw InputError(fmt::format(
        "the response {} is text (such as '{}'), but family {} needs numbers{}", response.name, response.levels.front(),
        family.name,
        response.levels.size() == 2 ? "; for two outcomes, use --family bernoulli" : "; use --family multinomial"));
  }
  if (response.text && response.levels.size() != 2) {
    throw InputError(fmt::format("the response {} has {} level{}, but family {} needs 2", response.name,
                                 response.levels.size(), response.levels.size() == 1 ? "" : "s", family.name));
  }
}

/// The advice for a value at the edge of a continuous family's support.
std::string inflation_advice(const Structure& structure, double value) {
  if (std::ranges::count(structure.inflate, value) > 0) {
    return "; a point mass explains only the rows in which every response equals it";
  }
  if (value != 0 && value != 1) {
    return "";
  }
  return fmt::format("; to model the {}, add {}", value == 0 ? "zeros" : "ones",
                     structure.inflate.empty() ? fmt::format("--inflate {}", value + 0.0)
                                               : fmt::format("{} to --inflate", value + 0.0));
}

void check_lengths(const Structure& structure, const VectorResponse& vector, const Scanner& scanner,
                   const Table& table) {
  Expression total = constant_expression(0);
  for (int response = vector.first; response <= vector.last(); ++response) {
    total = binary(std::move(total), unary(structure.design.responses[response].values[0].value, {Op::abs}), Op::add);
  }
  // Within these bounds a float holds the square of the length.
  const Expression sound = binary(binary(constant_expression(1e-15), total, Op::less),
                                  binary(total, constant_expression(1e15), Op::less), Op::both);
  if (const std::optional<Offence> offence = scanner.first_failing(sound, total)) {
    throw InputError(
        fmt::format("{}: the response has a length of about {:.0g}, but family vmf needs a direction, with a "
                    "length from 1e-15 to 1e15",
                    table.place(offence->row), offence->value));
  }
}

}  // namespace

void check_response_forms(const Structure& structure) {
  const Storage storage(structure);
  for (const auto& [index, family, mass, column] : storage.observations) {
    if (mass < 0) {
      check_form(structure.design, structure.design.responses[index], family->traits, structure.vector_of(index));
    }
  }
}

void check_responses(const Structure& structure, const Scanner& scanner, const Table& table, bool fitting) {
  check_response_forms(structure);
  const Storage storage(structure);
  for (const auto& [index, family, mass, column] : storage.observations) {
    const ResponseColumns& response = structure.design.responses[index];
    const FamilyTraits& traits = family->traits;
    const VectorResponse* const vector = structure.vector_of(index);
    if (vector != nullptr && vector->kind == VectorKind::direction && index == vector->first) {
      check_lengths(structure, *vector, scanner, table);
    }
    // The levels of a factor cannot be wrong, and the other counts are checked in their turn.
    const bool level = family == &category_family();
    if (traits.support == Support::real || column > 0 || (level && response.values.size() == 1)) {
      continue;
    }
    const bool lacks_failures = traits.support == Support::successes && response.values.size() == 1;
    for (const DesignColumn& y : response.values | std::views::take(level ? 1 : max_family_data)) {
      const auto [condition, words] = support_of(lacks_failures ? Support::binary : traits.support, y.value);
      if (const std::optional<Offence> offence = scanner.first_failing(condition, y.value)) {
        const std::string advice = lacks_failures                   ? ", or the response cbind(successes, failures)"
                                   : fitting && traits.continuous() ? inflation_advice(structure, offence->value)
                                                                    : "";
        throw InputError(fmt::format("{}: {} is {}, but family {} needs {}{}", table.place(offence->row), y.name,
                                     offence->value, vector != nullptr ? name_of(vector->kind) : traits.name, words,
                                     advice));
      }
      const Expression exact = binary(y.value, constant_expression(0x1p53), Op::less_equal);
      if (const auto offence = traits.continuous() ? std::nullopt : scanner.first_failing(exact, y.value)) {
        throw InputError(
            fmt::format("{}: {} is {}, but a count can be at most 2^53; correct the cell, or write NA in it",
                        table.place(offence->row), y.name, offence->value));
      }
    }
  }
}

}  // namespace cumix
