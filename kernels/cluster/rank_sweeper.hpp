#pragma once

#include "kernels/cluster/ranks.hpp"
#include "kernels/rows/sweeper.hpp"

namespace cumix {

/// This rank's rows of a source that is spread over several.
class LocalRows final : public RowSource {
 public:
  LocalRows(const RowSource& spread, const Sweeper* device) : spread_(&spread), device_(device) {}

  [[nodiscard]] std::size_t chunk_count() const override { return spread_->chunk_count(); }
  [[nodiscard]] Chunk chunk(std::size_t index) const override { return spread_->chunk(index); }
  [[nodiscard]] const Sweeper* device() const override { return device_; }

 private:
  const RowSource* spread_;
  const Sweeper* device_;
};

/// The `device()` of a source whose rows are spread over ranks, in their order. The source's `rows()`, and every row
/// that a sweep takes or gives, count the rows of all ranks. Its chunks and owned columns have this rank's alone, from
/// 0.
class RankSweeper : public Sweeper {
 public:
  [[nodiscard]] virtual Ranks& ranks() const = 0;
  [[nodiscard]] virtual LocalRows local(const RowSource& source) const = 0;
};

/// `starts` is as from Ranks::starts_of. `device` reads this rank's cells, if they are on a GPU.
std::shared_ptr<const RankSweeper> make_rank_sweeper(Ranks& ranks, const std::vector<Row>& starts,
                                                     std::shared_ptr<const Sweeper> device);

}  // namespace cumix
