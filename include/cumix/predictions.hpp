#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cumix/export.h"

namespace cumix {

/// Leaves the numbers that `resize` adds unset, so that the threads which compute them are the first to touch them.
template <class T>
struct UnsetAllocator : std::allocator<T> {
  template <class U>
  void construct(U* place) noexcept {
    ::new (static_cast<void*>(place)) U;
  }
};

struct Numbers : std::vector<double, UnsetAllocator<double>> {
  using vector::vector;
  operator std::vector<double>() const { return {begin(), end()}; }
};

/// Named columns with one number for each row of the data, in its order. NaN marks a row with a missing value, or
/// a mean, standard deviation or CRPS that does not exist; `warnings` says which.
struct CUMIX_API Predictions {
  std::int64_t rows = 0;
  std::vector<std::string> names;
  Numbers values;  ///< Column after column.
  std::vector<std::string> warnings;

  [[nodiscard]] std::span<const double> column(std::size_t index) const {
    return std::span(values).subspan(index * static_cast<std::size_t>(rows), static_cast<std::size_t>(rows));
  }

  /// Throws InputError if there is no such column.
  [[nodiscard]] std::span<const double> operator[](std::string_view name) const;

  /// With a header. Numbers read back exactly, and NaN is an empty cell.
  void write_csv(std::ostream& out, int threads = 0) const;
};

}  // namespace cumix
