#pragma once

#include "tests/engine/reference.hpp"

// The reference for groups, known labels and assignments. Without groups, each row is one.
//
// A group's density underflows, and finite differences of it would lose their digits. So they are taken of each row's
// log density in each component, and combined by the chain rule over whole vectors of coefficients.

namespace cumix::testing {

/// What a set draws with.
inline RandomKey key_of_set(int set) { return {5, Purpose::labels, static_cast<std::uint32_t>(set)}; }

struct ReferenceGroup {
  Row first = 0;
  Row end = 0;
  Exact log_density = 0;
  std::vector<Exact> gate;
  std::vector<Exact> posterior;
  int cluster = 0;
};

std::vector<ReferenceGroup> reference_groups(const Problem& problem, int set);

/// The first component at which the running sum of the shares reaches the draw.
int drawn_component(const std::vector<Exact>& shares, double uniform);

/// Has a curvature only if the request is for the observed or the outer.
ReferenceSums group_reference_sums(const Problem& problem, int set, SumRequest request);

}  // namespace cumix::testing
