#pragma once

#include <memory>

#include "cumix/options.hpp"
#include "host/model/recipe.hpp"
#include "host/model/watch.hpp"

namespace cumix {

/// The complete rows of Options::validation, stored as those of `fitted` are and on its device. No component is known
/// in them. Throws InputError for data that the model cannot describe.
std::unique_ptr<Engine> load_validation_rows(const Options& options, const Structure& structure, const Scaling& scaling,
                                             Storage storage, const Engine& fitted, Watch& watch);

}  // namespace cumix
