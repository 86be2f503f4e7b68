#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/formula/coding.hpp"

namespace cumix {

/// In the order of Activation.
inline constexpr std::array<std::string_view, 4> activation_names{"relu", "tanh", "gelu", "softplus"};

/// Reads definitions such as `body=64,64,32,activation=tanh`. Throws InputError.
std::vector<NetworkShape> parse_networks(std::span<const std::string> definitions);

/// What is wrong with a shape, or nothing.
std::string fault_of(const NetworkShape& shape);

namespace formula {

/// The inputs of a NeuralTerm, from the columns of its call's arguments. Refuses others than an earlier call had.
std::vector<int> network_inputs(const Evaluator& evaluator, const Node& call, std::vector<DesignColumn> columns,
                                const ColumnIndexer& index_of);

}  // namespace formula
}  // namespace cumix
