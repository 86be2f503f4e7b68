#pragma once

#include <cstddef>
#include <iosfwd>
#include <nlohmann/json.hpp>
#include <string>

namespace cumix {

// Far above what a model file has. docs/model-file.md lists them.
inline constexpr std::size_t max_json_depth = 16;
inline constexpr std::size_t max_json_members = 200;  ///< Of one object, in which each is found by a linear search.

/// The JSON of a model file, in time proportional to its length. Throws InputError at the first fault, without
/// reading on. `origin` names the input in messages.
nlohmann::ordered_json parse_model_json(std::istream& input, const std::string& origin);

}  // namespace cumix
