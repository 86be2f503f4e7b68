#pragma once

#include <span>

#include "host/model/fitted.hpp"
#include "host/model/likelihood.hpp"

namespace cumix {

/// One fit of an ensemble.
struct Member {
  Fitted fitted;
  Vector theta;
};

/// The mixture in which each fit of the data's problem has an equal share. Its components are those of one member after
/// another, and then their point masses.
Fitted pool(const Likelihood& data, std::span<const Member> members);

}  // namespace cumix
