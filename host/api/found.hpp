#pragma once

#include "host/api/loaded.hpp"
#include "host/inference/conclude.hpp"

namespace cumix {

/// The fit of one number of components.
struct Found {
  Posed posed;
  Maximum maximum;
};

/// With the solver of the options. Throws NoFitError if there is none.
Found find_maximum(Posed posed, const Options& options, Hints hints);

/// Removes the components that the entropy penalty has emptied, and then the lightest for as long as one is under the
/// minimum weight, each time climbing on from the others. Point masses stay, and so does the last of the others.
void remove_light_components(const Loaded& loaded, Options options, Found& found);

/// Dropout helps small data, unless its noise is more than the response's own. So where a network has it by default,
/// this also trains without, and takes that fit if the held-out rows clearly favour it.
void reconsider_dropout(const Loaded& loaded, const Description& description, const Options& options, Found& found);

}  // namespace cumix
