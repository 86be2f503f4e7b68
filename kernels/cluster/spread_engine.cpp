#include "kernels/cluster/spread_engine.hpp"

#include <utility>

#include "kernels/cluster/spread_pass.hpp"
#include "kernels/cpu/lowest.hpp"
#include "kernels/rows/scan.hpp"
#include "kernels/training/trainer.hpp"
#include "kernels/unit_count.hpp"

namespace cumix {
namespace {

constexpr Row most_copied_rows = 50'000;

/// What all ranks know of an engine.
struct Shape {
  Row rows = 0;
  int slots = 0;
  bool weighted = false;
  std::vector<Row> group_starts = {};
};

/// The arguments of a gather.
struct Choice {
  std::span<const Row> rows;
  std::span<const double> multipliers;
  std::span<const Row> group_starts;
};

/// The part of a choice at a share of its positions, which has whole groups. `from` has those rows, at `places`.
std::unique_ptr<Engine> gather_share(const Engine& from, std::span<const Row> places, const Choice& choice,
                                     const Share& share) {
  std::vector<double> multipliers(choice.multipliers.empty() ? 0 : share.count);
  for (Row i = 0; i < std::ssize(multipliers); ++i) {
    multipliers[i] = choice.multipliers[share.row(i)];
  }
  std::vector<Row> starts;
  std::ranges::unique_copy(choice.group_starts | std::views::transform([&](Row start) { return share.below(start); }),
                           std::back_inserter(starts));
  return from.gather(places, multipliers, starts);
}

class SpreadEngine final : public Engine {
 public:
  SpreadEngine(Ranks& ranks, Home home, Shape shape, Share share, std::unique_ptr<Engine> local)
      : ranks_(ranks),
        home_(std::move(home)),
        shape_(std::move(shape)),
        share_(std::move(share)),
        local_(std::move(local)) {}

  [[nodiscard]] std::string device() const override { return home_.device; }
  [[nodiscard]] Row rows() const override { return shape_.rows; }
  [[nodiscard]] int slots() const override { return shape_.slots; }
  [[nodiscard]] bool weighted() const override { return shape_.weighted; }
  [[nodiscard]] std::span<const Row> group_starts() const override { return shape_.group_starts; }

  [[nodiscard]] std::unique_ptr<Pass> prepare(PassPlan plan) const override {
    return make_spread_pass(ranks_, local_.get(), share_, std::move(plan));
  }

  /// Each rank takes a part of every batch from its own rows, and the devices add up the sums.
  [[nodiscard]] std::unique_ptr<Trainer> train(const TrainingRequest& request) const override {
    TrainingRequest own = request;
    own.batches = Batches(rows(), unit_count(*this), request.batch_rows).count;
    bool possible = home_.make_summer && local_ && unit_count(*local_) >= own.batches;
    for (const Engine*& watched : own.watched) {
      const auto* const spread = dynamic_cast<const SpreadEngine*>(watched);
      own.summed.push_back(spread != nullptr);
      watched = spread != nullptr ? spread->local_.get() : watched;
      possible = possible && watched != nullptr && home_.is_resident(*watched);
    }
    if (!ranks_.all(possible && home_.is_resident(*local_))) {
      return nullptr;
    }
    std::unique_ptr<Trainer> trainer;
    ranks_.or_abort([&] {
      own.summer = home_.make_summer();
      trainer = own.summer ? local_->train(own) : nullptr;
    });
    return trainer;
  }

  [[nodiscard]] std::vector<Row> shuffled_rows(RandomKey key, Row count) const override {
    const auto bound = [&](int rank) { return unit_count(*this) * rank / ranks_.size(); };
    cpu::LowestRows lowest(count);
    for (const Row unit : ranks_.concatenate(
             cpu::lowest_draws(key, count, bound(ranks_.rank()), bound(ranks_.rank() + 1), home_.threads))) {
      lowest.offer(key.uniform(unit), unit);
    }
    return lowest.sorted();
  }

  /// Rows stay where they are, unless they are few, or are to form groups that they were not in.
  [[nodiscard]] std::unique_ptr<Engine> gather(std::span<const Row> rows, std::span<const double> multipliers,
                                               std::span<const Row> group_starts) const override {
    const Choice choice{rows, multipliers, group_starts};
    const Row count = std::ssize(rows);
    const bool regroups = !group_starts.empty() && shape_.group_starts.empty();
    if (!regroups && count <= most_copied_rows) {
      return assemble(ranks_.gather(pack(choice, {0, count})), choice, {0, count});
    }
    Share share;
    std::unique_ptr<Engine> local;
    if (regroups) {
      std::vector<std::string> parcels(ranks_.size());
      for (int rank = 0; rank < ranks_.size(); ++rank) {
        parcels[rank] = pack(choice, even_share(group_starts, rank));
      }
      share = even_share(group_starts, ranks_.rank());
      parcels = ranks_.exchange(parcels);
      local = share.count > 0 ? assemble(std::move(parcels), choice, share) : nullptr;
    } else {
      const std::vector<Row> places = find_own(choice, {0, count}, share.listed);
      share.count = std::ssize(places);
      local = share.count > 0 ? gather_share(*local_, places, choice, share) : nullptr;
    }
    const bool adds_weight = !multipliers.empty() && !weighted();
    return std::make_unique<SpreadEngine>(ranks_, home_,
                                          Shape{count,
                                                slots() + (adds_weight ? 1 : 0),
                                                weighted() || adds_weight,
                                                {group_starts.begin(), group_starts.end()}},
                                          std::move(share), std::move(local));
  }

  /// An editor sees all rows, so each rank edits them all and keeps its own.
  [[nodiscard]] std::unique_ptr<Engine> vary(int first_slot, int count, const VariantEditor& edit) const override {
    const int width = slots() + (weighted() ? 0 : 1) - first_slot;
    std::vector<double> plain = read_from(first_slot);
    plain.resize(width * rows(), 1);
    const auto edit_own = [&](int variant, std::span<double> own) {
      std::vector<double> values = plain;
      edit(variant, values);
      for (Row i = 0; i < std::ssize(own); ++i) {
        own[i] = values[i / share_.count * rows() + share_.row(i % share_.count)];
      }
    };
    for (int variant = 0; variant < count && !local_; ++variant) {
      edit_own(variant, {});
    }
    return std::make_unique<SpreadEngine>(ranks_, home_, Shape{rows(), first_slot + width, true, shape_.group_starts},
                                          share_, local_ ? local_->vary(first_slot, count, edit_own) : nullptr);
  }

  [[nodiscard]] std::vector<double> read_from(int first_slot) const override {
    const std::vector<double> own = local_ ? local_->read_from(first_slot) : std::vector<double>();
    std::vector<double> all((slots() - first_slot) * rows());
    for (Row i = 0; i < std::ssize(own); ++i) {
      all[i / share_.count * rows() + share_.row(i % share_.count)] = own[i];
    }
    ranks_.sum(all);
    return all;
  }

 private:
  [[nodiscard]] Share even_share(std::span<const Row> group_starts, int rank) const {
    const auto bound = [&](int own) {
      return *std::ranges::lower_bound(group_starts, group_starts.back() * own / ranks_.size());
    };
    return {bound(rank), bound(rank + 1) - bound(rank)};
  }

  /// Where this rank has the rows at some of a choice's positions. Those positions are added to `positions`.
  std::vector<Row> find_own(const Choice& choice, const Share& wanted, std::vector<Row>& positions) const {
    std::vector<Row> places;
    for (Row position = wanted.first; position < wanted.first + wanted.count; ++position) {
      if (const std::optional<Row> place = share_.find(choice.rows[position])) {
        places.push_back(*place);
        positions.push_back(position);
      }
    }
    return places;
  }

  /// Those rows, slot by slot, with their positions as one more.
  [[nodiscard]] std::string pack(const Choice& choice, const Share& wanted) const {
    std::vector<Row> positions;
    const std::vector<Row> places = find_own(choice, wanted, positions);
    std::vector<double> values = places.empty() ? std::vector<double>() : local_->gather(places, {}, {})->read();
    values.append_range(positions);
    return std::string(as_text(values));
  }

  /// From what all ranks packed for a run of positions.
  [[nodiscard]] std::unique_ptr<Engine> assemble(std::vector<std::string> parcels, const Choice& choice,
                                                 const Share& share) const {
    std::vector<double> cells(slots() * share.count);
    for (std::string& parcel : parcels) {
      const std::vector<double> values = from_text<double>(std::exchange(parcel, {}));
      const Row count = std::ssize(values) / (slots() + 1);
      for (Row i = 0; i < slots() * count; ++i) {
        cells[i / count * share.count + static_cast<Row>(values[slots() * count + i % count]) - share.first] =
            values[i];
      }
    }
    Chunk chunk{0, share.count};
    RowRecipe recipe{.rows = share.count};
    for (int slot = 0; slot < slots(); ++slot) {
      chunk.columns.push_back({&cells[slot * share.count]});
      recipe.columns.push_back(variable_expression(slot));
    }
    if (weighted()) {
      recipe.weight = recipe.columns.back();
      recipe.columns.pop_back();
    }
    const std::unique_ptr<Engine> plain = home_.make_engine(ChunkSource(std::move(chunk)), recipe);
    cells = {};
    return gather_share(*plain, std::views::iota(Row{0}, share.count) | std::ranges::to<std::vector>(), choice, share);
  }

  Ranks& ranks_;
  Home home_;
  Shape shape_;
  Share share_;
  std::unique_ptr<Engine> local_;  ///< Null if the share is empty.
};

}  // namespace

std::unique_ptr<Engine> make_spread_engine(const RankSweeper& sweeper, const RowSource& source, const RowRecipe& recipe,
                                           Home home) {
  Ranks& ranks = sweeper.ranks();
  const LocalRows rows = sweeper.local(source);
  RowRecipe own = recipe;
  own.rows = Scanner(rows, recipe.keep, home.threads).count();
  Share share{ranks.starts_of(own.rows)[ranks.rank()], own.rows};
  std::unique_ptr<Engine> local = own.rows > 0 ? home.make_engine(rows, own) : nullptr;
  return std::make_unique<SpreadEngine>(ranks, std::move(home),
                                        Shape{recipe.rows, recipe.slots(), recipe.weight.has_value()}, std::move(share),
                                        std::move(local));
}

}  // namespace cumix
