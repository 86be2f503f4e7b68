#pragma once

#include <filesystem>
#include <string_view>

namespace cumix {

/// Throws InputError if write_atomically could not create the file, so that a long fit is not made in vain.
void check_writable(const std::filesystem::path& path);

/// Writes beside the file and renames, so that it holds either what it held or all of `contents`. Follows a symbolic
/// link, keeps the permissions, and writes straight to what is not a regular file, such as a pipe.
void write_atomically(const std::filesystem::path& path, std::string_view contents);

}  // namespace cumix
