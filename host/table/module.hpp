#pragma once

#include <string>

namespace cumix {

/// A function of libcumix_NAME.so, which is loaded for good. Modules hold what needs a large library, so that a program
/// without a use for one starts without it. If it is not there, throws an InputError that starts with `need`.
void* find_in_module(const std::string& name, const char* function, const std::string& need);

}  // namespace cumix
