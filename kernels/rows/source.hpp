#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/portable.hpp"

namespace cumix {

enum class CellType : std::uint8_t { float64, float32, int32 };

/// A view of one variable within a chunk. A missing cell is NaN; int32 cells are level codes, negative if missing.
struct StridedColumn {
  const void* cells = nullptr;
  std::ptrdiff_t stride = 1;  ///< In cells.
  CellType type = CellType::float64;

  CUMIX_LANE double operator[](Row row) const {
    if (type == CellType::float64) {
      return static_cast<const double*>(cells)[row * stride];
    }
    if (type == CellType::float32) {
      return static_cast<const float*>(cells)[row * stride];
    }
    const std::int32_t code = static_cast<const std::int32_t*>(cells)[row * stride];
    return code < 0 ? __builtin_nan("") : code;
  }
};

enum class Memory : std::uint8_t { host, device };

/// Consecutive rows of every variable.
struct Chunk {
  Row first_row = 0;
  Row rows = 0;
  Memory memory = Memory::host;
  std::vector<StridedColumn> columns;
};

/// The data before any formula is applied. Chunks are in row order, and may be asked for repeatedly and from several
/// threads. A view stays valid as long as the source.
class RowSource {
 public:
  virtual ~RowSource() = default;
  [[nodiscard]] virtual std::size_t chunk_count() const = 0;
  [[nodiscard]] virtual Chunk chunk(std::size_t index) const = 0;
};

}  // namespace cumix
