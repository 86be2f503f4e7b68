#pragma once

#include <span>
#include <vector>

#include "host/search/draws.hpp"
#include "host/search/sketch.hpp"

namespace cumix {

/// What becomes of a group whose component would collapse on so few distinct rows.
enum class SmallGroups : std::uint8_t { filled_up, left };

/// How many ways `partition` has of dividing rows.
inline constexpr int partition_kinds = 10;
/// One more, which no search picks by turns: slices of about equal size, by the residuals of one response.
inline constexpr int even_partition = partition_kinds;

/// Divides rows among components, in the way that `kind` picks, with random details. Each group has enough rows to
/// sketch its component, and so they may overlap. `whole` is a sketch of all the rows together.
///
/// Random labels alone would give every component the same fit, which is a saddle. So each way looks for a structure
/// that mixtures have: parallel planes, crossing planes, a tight component within a wide one, regions of the
/// covariates.
std::vector<RowList> partition(const Sketcher& sketcher, const RowList& rows, const Sketch& whole,
                               std::span<const int> components, int kind, Draws& draws,
                               SmallGroups small = SmallGroups::filled_up);

/// About `count` of the rows that lie close to one plane, found by concentrating a fit to `seed`.
RowList concentrate(const Sketcher& sketcher, int component, const RowList& rows, const RowList& seed,
                    std::size_t count);

/// The fewest rows that a start gives a component.
std::size_t fewest_rows(const Sketcher& sketcher, int component);

}  // namespace cumix
