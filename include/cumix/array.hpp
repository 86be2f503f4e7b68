#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <type_traits>

namespace cumix {

enum class CellType : std::uint8_t { float64, float32, int64, int32, int16, int8, uint64, uint32, uint16, uint8 };

template <class T>
concept Cell = std::same_as<T, double> || std::same_as<T, float> || (std::integral<T> && sizeof(T) <= 8);

template <Cell T>
inline constexpr CellType cell_type_of =
    std::floating_point<T> ? (sizeof(T) == 8 ? CellType::float64 : CellType::float32)
    : sizeof(T) == 8       ? (std::is_signed_v<T> ? CellType::int64 : CellType::uint64)
    : sizeof(T) == 4       ? (std::is_signed_v<T> ? CellType::int32 : CellType::uint32)
    : sizeof(T) == 2       ? (std::is_signed_v<T> ? CellType::int16 : CellType::uint16)
                           : (std::is_signed_v<T> ? CellType::int8 : CellType::uint8);

/// A view of a vector or a matrix in the caller's memory. It owns nothing.
template <class Void>
struct BasicArray {
  static constexpr int host = -1;

  Void* cells = nullptr;
  CellType type = CellType::float64;
  std::int64_t rows = 0;
  std::int64_t columns = 1;
  std::int64_t row_stride = 1;  ///< In cells, like the next.
  std::int64_t column_stride = 0;
  int gpu = host;  ///< The CUDA device whose memory holds the cells.

  template <class T>
  static BasicArray vector(T* cells, std::int64_t rows) {
    return row_major(cells, rows, 1);
  }
  static BasicArray vector(std::ranges::contiguous_range auto& values) {
    return vector(std::ranges::data(values), std::ranges::ssize(values));
  }
  template <class T>
  static BasicArray row_major(T* cells, std::int64_t rows, std::int64_t columns) {
    return {cells, cell_type_of<std::remove_const_t<T>>, rows, columns, columns, 1};
  }
  template <class T>
  static BasicArray column_major(T* cells, std::int64_t rows, std::int64_t columns) {
    return {cells, cell_type_of<std::remove_const_t<T>>, rows, columns, 1, rows};
  }

  /// The same view, of cells that are in the memory of that CUDA device.
  [[nodiscard]] BasicArray on_gpu(int device) const {
    BasicArray view = *this;
    view.gpu = device;
    return view;
  }
};

using Array = BasicArray<const void>;
/// Where a result is to go. Its cells are float or double.
using OutputArray = BasicArray<void>;

}  // namespace cumix
