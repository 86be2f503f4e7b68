#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Each target takes any bytes, and gives them to a reader. It returns whether they were accepted. Only an InputError
// is caught, so any other exception is a fault.

namespace cumix::fuzz {

/// The bytes are a file. It is read in several ways, and its table must not depend on the size of the blocks.
bool csv(std::string_view input);

/// The first line is a formula on the sample table. Each other line is an option and its value, as in `gate ~ x`.
bool formula(std::string_view input);

/// The bytes are a model file. One that is accepted must also be summarised, and written so that it reads back. It may
/// refuse to predict.
bool model(std::string_view input);

/// Changes a few of the values in a JSON text, and keeps its syntax. Text that is not JSON comes back as it is.
std::string mutate_json(std::string_view text, std::uint32_t seed);

}  // namespace cumix::fuzz
