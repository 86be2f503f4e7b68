#pragma once

#include <filesystem>
#include <iosfwd>
#include <string>

#include "host/model/fitted.hpp"

// docs/model-file.md describes the format.

namespace cumix {

inline constexpr int model_format_version = 1;

std::string model_text(const Fitted& fitted);

/// Replaces the file atomically.
void save_model(const Fitted& fitted, const std::filesystem::path& path);

/// Throws InputError unless the file holds a whole model that is safe to run.
Fitted load_model(const std::filesystem::path& path, const Extensions& extensions);
/// Likewise. `origin` names the input in messages.
Fitted read_model(std::istream& input, const std::string& origin, const Extensions& extensions);

/// What `--json` prints, which is also a part of the file.
std::string summary_json(const Summary& summary);
std::string description_json(const Description& description);
std::string wald_json(const WaldTest& test);

}  // namespace cumix
