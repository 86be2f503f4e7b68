#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "cumix/array.hpp"
#include "kernels/portable.hpp"

namespace cumix {

class Sweeper;

/// Calls action(T{}) with the type of the cells.
template <class Action>
CUMIX_LANE auto with_cell_type(CellType type, Action action) {
  switch (type) {
    case CellType::float64:
      break;
    case CellType::float32:
      return action(float{});
    case CellType::int64:
      return action(std::int64_t{});
    case CellType::int32:
      return action(std::int32_t{});
    case CellType::int16:
      return action(std::int16_t{});
    case CellType::int8:
      return action(std::int8_t{});
    case CellType::uint64:
      return action(std::uint64_t{});
    case CellType::uint32:
      return action(std::uint32_t{});
    case CellType::uint16:
      return action(std::uint16_t{});
    case CellType::uint8:
      return action(std::uint8_t{});
  }
  return action(double{});
}

inline std::ptrdiff_t cell_bytes(CellType type) {
  return with_cell_type(type, [](auto cell) { return static_cast<std::ptrdiff_t>(sizeof(cell)); });
}

/// A view of one variable within a chunk. A missing cell reads as NaN.
struct StridedColumn {
  const void* cells = nullptr;
  std::ptrdiff_t stride = 1;  ///< In cells.
  CellType type = CellType::float64;
  bool coded = false;  ///< The cells are codes of levels, and a negative one is missing.

  CUMIX_LANE double operator[](Row row) const {
    const double value = with_cell_type(
        type, [&](auto cell) { return static_cast<double>(static_cast<const decltype(cell)*>(cells)[row * stride]); });
    return coded && value < 0 ? __builtin_nan("") : value;
  }

  /// The same from a later row on.
  [[nodiscard]] StridedColumn from(Row row) const {
    return {static_cast<const std::byte*>(cells) + row * stride * cell_bytes(type), stride, type, coded};
  }
};

/// Consecutive rows of every variable.
struct Chunk {
  Row first_row = 0;
  Row rows = 0;
  std::vector<StridedColumn> columns;
};

/// The data before any formula is applied. Chunks are in row order, and may be asked for repeatedly and from several
/// threads. A view stays valid as long as the source.
class RowSource {
 public:
  virtual ~RowSource() = default;
  [[nodiscard]] virtual std::size_t chunk_count() const = 0;
  [[nodiscard]] virtual Chunk chunk(std::size_t index) const = 0;

  /// If the cells are on a GPU: what reads them there. The host must not touch them.
  [[nodiscard]] virtual const Sweeper* device() const { return nullptr; }

  [[nodiscard]] virtual Row rows() const {
    if (chunk_count() == 0) {
      return 0;
    }
    const Chunk last = chunk(chunk_count() - 1);
    return last.first_row + last.rows;
  }
};

/// A source of one chunk.
class ChunkSource final : public RowSource {
 public:
  explicit ChunkSource(Chunk only, const Sweeper* device = nullptr) : only_(std::move(only)), device_(device) {}

  [[nodiscard]] std::size_t chunk_count() const override { return 1; }
  [[nodiscard]] Chunk chunk(std::size_t /*index*/) const override { return only_; }
  [[nodiscard]] const Sweeper* device() const override { return device_; }

 private:
  Chunk only_;
  const Sweeper* device_;
};

}  // namespace cumix
