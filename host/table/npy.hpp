#pragma once

#include <filesystem>
#include <memory>

#include "host/table/column_file.hpp"

namespace cumix {

/// A NumPy array: of records, or of numbers in one or two dimensions, whose columns are named x1, x2 and so on.
std::unique_ptr<ColumnFile> open_npy(const std::filesystem::path& path);

}  // namespace cumix
