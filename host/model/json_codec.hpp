#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "cumix/error.hpp"
#include "host/formula/networks.hpp"
#include "host/model/json_fields.hpp"

// Turns whatever has `fields` into JSON and back. Reading is strict, and a fault names its place.

namespace cumix {

using Json = nlohmann::ordered_json;

template <class T>
inline constexpr bool is_optional = requires(T value) { value.has_value(); };
template <class T>
inline constexpr bool is_list = !std::same_as<T, std::string> && requires(T value) { value.emplace_back(); };

template <class T>
Json encode(const T& value) {
  if constexpr (is_optional<T>) {
    return value ? encode(*value) : Json();
  } else if constexpr (is_list<T>) {
    Json list = Json::array();
    for (const auto& entry : value) {
      list.push_back(encode(entry));
    }
    return list;
  } else if constexpr (std::same_as<T, Instruction>) {
    // The operands that are not 0, up to the last such.
    Json step{op_names[static_cast<std::size_t>(value.op)], encode(value.op == Op::variable ? value.index : value.a),
              encode(value.b)};
    const bool has_a = value.op <= Op::constant || value.a != 0;
    step.erase(step.begin() + (value.b != 0 ? 3 : has_a ? 2 : 1), step.end());
    return step;
  } else if constexpr (std::same_as<T, Activation>) {
    return activation_names[static_cast<std::size_t>(value)];
  } else if constexpr (std::same_as<T, ComponentNumber>) {
    return *value.number == value.special ? Json(value.word) : Json(*value.number);
  } else if constexpr (std::same_as<T, double>) {
    const bool whole = std::fabs(value) < 1e15 && value == std::trunc(value);
    return whole ? Json(static_cast<std::int64_t>(value)) : Json(value);
  } else if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string>) {
    return value;
  } else {
    Json object = Json::object();
    fields(const_cast<T&>(value), [&](const char* name, const auto& field) { object[name] = encode(field); });
    return object;
  }
}

inline void require(bool holds, std::string_view place, std::string_view expected) {
  if (!holds) {
    throw InputError(fmt::format("{} should be {}", place, expected));
  }
}

template <class T>
void decode(const Json& json, const std::string& place, T& value) {
  if constexpr (is_optional<T>) {
    if (!json.is_null()) {
      decode(json, place, value.emplace());
    }
  } else if constexpr (is_list<T>) {
    require(json.is_array(), place, "a list");
    value.clear();  // It grows with what has been checked, because an entry can be far larger than its text.
    for (std::size_t i = 0; i < json.size(); ++i) {
      decode(json[i], fmt::format("{}[{}]", place, i), value.emplace_back());
    }
  } else if constexpr (std::same_as<T, Instruction>) {
    require(json.is_array() && !json.empty() && json.size() <= 3 && json[0].is_string(), place, "an instruction");
    const auto name = std::ranges::find(op_names, json[0].get_ref<const std::string&>());
    require(name != op_names.end(), place, "a known instruction");
    value.op = static_cast<Op>(name - op_names.begin());
    if (json.size() > 1) {
      value.op == Op::variable ? decode(json[1], place, value.index) : decode(json[1], place, value.a);
    }
    if (json.size() > 2) {
      decode(json[2], place, value.b);
    }
  } else if constexpr (std::same_as<T, Activation>) {
    const auto name = std::ranges::find(activation_names, json.is_string() ? json.get<std::string>() : "");
    require(name != activation_names.end(), place, "a known activation");
    value = static_cast<Activation>(name - activation_names.begin());
  } else if constexpr (std::same_as<T, bool>) {
    require(json.is_boolean(), place, "true or false");
    json.get_to(value);
  } else if constexpr (std::is_integral_v<T>) {
    require(json.is_number_unsigned() && std::in_range<T>(json.get<std::uint64_t>()), place, "a count");
    json.get_to(value);
  } else if constexpr (std::same_as<T, double>) {
    require(json.is_number() || json.is_null(), place, "a number");
    value = json.is_null() ? NAN : json.get<double>();
  } else if constexpr (std::same_as<T, ComponentNumber>) {
    *value.number = value.special;
    if (json != value.word) {
      decode(json, place, *value.number);
    }
  } else if constexpr (std::same_as<T, std::string>) {
    require(json.is_string(), place, "text");
    json.get_to(value);
  } else {
    require(json.is_object(), place, "an object");
    fields(value, [&](const char* name, auto& field) {
      const std::string inner = place.empty() ? name : place + "." + name;
      require(json.contains(name), inner, "present");
      decode(json[name], inner, field);
    });
  }
}

}  // namespace cumix
