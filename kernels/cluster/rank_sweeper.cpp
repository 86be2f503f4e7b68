#include "kernels/cluster/rank_sweeper.hpp"

#include <algorithm>
#include <array>
#include <set>

namespace cumix {
namespace {

class MergingSweeper final : public RankSweeper {
 public:
  MergingSweeper(Ranks& ranks, const std::vector<Row>& starts, std::shared_ptr<const Sweeper> device)
      : ranks_(ranks),
        first_(starts[ranks.rank()]),
        count_(starts[ranks.rank() + 1] - first_),
        total_(starts.back()),
        device_(count_ > 0 ? std::move(device) : nullptr),
        own_(sweeper_of(no_rows_)) {}

  [[nodiscard]] Ranks& ranks() const override { return ranks_; }
  [[nodiscard]] LocalRows local(const RowSource& source) const override { return {source, device_.get()}; }

  [[nodiscard]] Row count(const Selection& rows) const override {
    return ranks_.starts_of(own_.count(Own(*this, rows))).back();
  }

  [[nodiscard]] Extents extents(const Selection& rows, std::span<const Expression> columns) const override {
    const Extents own = own_.extents(Own(*this, rows), columns);
    const std::vector<Row> counts = ranks_.concatenate(std::vector{own.rows});
    const std::vector<double> centres = ranks_.concatenate(own.centre);
    const std::vector<double> minima = ranks_.concatenate(own.minimum);
    const std::vector<double> maxima = ranks_.concatenate(own.maximum);
    Extents all(columns.size());
    for (std::size_t rank = 0; rank < counts.size(); ++rank) {
      const double share = all.grow(counts[rank]);
      for (std::size_t j = 0, at = rank * columns.size(); j < columns.size() && counts[rank] > 0; ++j, ++at) {
        all.include(j, share, centres[at], minima[at], maxima[at]);
      }
    }
    return all;
  }

  [[nodiscard]] PowerSums moments(const Selection& rows, std::span<const Expression> columns,
                                  std::span<const Shrinking> shrinkings, bool crossed) const override {
    PowerSums sums = own_.moments(Own(*this, rows), columns, shrinkings, crossed);
    for (std::vector<double>* part : {&sums.sum, &sums.squares, &sums.products}) {
      ranks_.sum(*part);
    }
    return sums;
  }

  [[nodiscard]] std::optional<Offence> first_non_finite(const Selection& rows,
                                                        std::span<const Expression> columns) const override {
    return first_of(own_.first_non_finite(Own(*this, rows), columns));
  }

  [[nodiscard]] std::optional<Offence> first_failing(const Selection& rows, const Expression& condition,
                                                     const Expression& value) const override {
    return first_of(own_.first_failing(Own(*this, rows), condition, value));
  }

  [[nodiscard]] std::vector<double> distinct(const Selection& rows, const Expression& column,
                                             std::size_t limit) const override {
    return ranks_.concatenate(own_.distinct(Own(*this, rows), column, limit)) | std::ranges::to<std::set>() |
           std::ranges::to<std::vector>();
  }

  [[nodiscard]] std::vector<Row> places(const Selection& rows) const override {
    std::vector<Row> own = own_.places(Own(*this, rows));
    std::ranges::for_each(own, [&](Row& row) { row += first_; });
    return ranks_.concatenate(std::move(own));
  }

  [[nodiscard]] std::vector<double> values(const Selection& rows, const Expression& column) const override {
    return ranks_.concatenate(own_.values(Own(*this, rows), column));
  }

  [[nodiscard]] std::vector<double> picked(const Selection& rows, const Expression& column,
                                           std::span<const Row> picks) const override {
    const std::vector<Row> starts = ranks_.starts_of(keeps_all(rows.keep) ? count_ : own_.count(Own(*this, rows)));
    std::vector<Row> own;
    for (const Row pick : picks) {
      if (pick >= starts[ranks_.rank()] && pick < starts[ranks_.rank() + 1]) {
        own.push_back(pick - starts[ranks_.rank()]);
      }
    }
    return ranks_.concatenate(own.empty() ? std::vector<double>() : own_.picked(Own(*this, rows), column, own));
  }

  [[nodiscard]] std::vector<double> level_totals(const Selection& rows, const Expression& level, Row levels,
                                                 std::span<const Expression> columns) const override {
    std::vector<double> totals = own_.level_totals(Own(*this, rows), level, levels, columns);
    ranks_.sum(totals);
    return totals;
  }

  void each_level_pair(const Selection& rows, const Expression& first, const Expression& second,
                       const std::function<void(Row, Row)>& visit) const override {
    std::set<std::array<Row, 2>> pairs;
    own_.each_level_pair(Own(*this, rows), first, second, [&](Row a, Row b) { pairs.insert({a, b}); });
    for (const auto& [a, b] : ranks_.concatenate(std::ranges::to<std::vector>(pairs))) {
      visit(a, b);
    }
  }

  [[nodiscard]] OwnedColumn recode(const RowSource& source, std::size_t variable,
                                   Translation translation) const override {
    return own_.recode(local(source), variable, translation);
  }

  [[nodiscard]] OwnedColumn take(const RowSource& source, const Expression& column,
                                 std::span<const Row> from) const override {
    const std::vector<double> all = values({&source, constant_expression(1)}, column);
    std::vector<double> taken(count_);
    std::ranges::transform(from.subspan(first_, count_), taken.begin(), [&](Row row) { return all[row]; });
    return own_.adopt(owned_column(std::move(taken)), count_);
  }

  /// A column of another length than the source is the same on every rank.
  [[nodiscard]] OwnedColumn adopt(OwnedColumn column, Row rows) const override {
    column.view = column.view.from(rows == total_ ? first_ : 0);
    return own_.adopt(std::move(column), rows == total_ ? count_ : rows);
  }

 private:
  /// This rank's part of a selection.
  struct Own : Selection {
    Own(const MergingSweeper& sweeper, const Selection& all) : Selection(all), rows(sweeper.local(*all.source)) {
      source = &rows;
    }
    Own(const Own&) = delete;
    Own& operator=(const Own&) = delete;

    LocalRows rows;
  };

  [[nodiscard]] std::optional<Offence> first_of(const std::optional<Offence>& own) const {
    std::vector<Offence> found;
    if (own) {
      found.push_back({own->row + first_, own->expression, own->value});
    }
    found = ranks_.concatenate(std::move(found));
    return found.empty() ? std::nullopt : std::optional(found.front());
  }

  Ranks& ranks_;
  Row first_;
  Row count_;
  Row total_;
  std::shared_ptr<const Sweeper> device_;
  ChunkSource no_rows_{{}, device_.get()};
  const Sweeper& own_;
};

}  // namespace

std::shared_ptr<const RankSweeper> make_rank_sweeper(Ranks& ranks, const std::vector<Row>& starts,
                                                     std::shared_ptr<const Sweeper> device) {
  return std::make_shared<MergingSweeper>(ranks, starts, std::move(device));
}

}  // namespace cumix
