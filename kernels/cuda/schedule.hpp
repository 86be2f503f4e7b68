#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <vector>

#include <map>
#include <utility>
#include "kernels/cuda/step_kernels.hpp"
#include "kernels/cuda/store.hpp"

namespace cumix::cuda {

/// cuBLAS has its fastest kernels for matrices whose columns start at multiples of 16 bytes.
template <class Integer>
constexpr Integer aligned(Integer count) {
  return divide_up<Integer>(count, 4) * 4;
}

inline std::vector<int> progression(int first, int count, int step) {
  std::vector<int> values(count);
  std::generate(values.begin(), values.end(), [&] { return std::exchange(first, first + step); });
  return values;
}

/// What the launches of one tile share. All pointers are to device memory.
struct TileJob {
  Tile tile;
  const std::byte* coefficients = nullptr;  ///< As Schedule::pack orders them.
  double smoothing = 0;
  void* partials = nullptr;  ///< Schedule::partials(slices) doubles for each set.
  double* sums = nullptr;    ///< Added to.
};

/// A plan's lists of steps.
enum class Sweep : std::uint8_t { first, main, table };

/// The steps of a plan as kernel launches and cuBLAS calls. It is made and used inside a Turn.
class Schedule {
 public:
  /// The store and the plan must outlive it.
  Schedule(const Store& store, const PassPlan& plan);

  /// The sets' coefficients as the matrices that the products read.
  [[nodiscard]] std::vector<double> pack(std::span<const double> coefficients) const;

  /// For Tile::places.
  [[nodiscard]] const int* places() const { return on_device<int>(0); }

  /// For one set, and tiles of at most so many slices.
  [[nodiscard]] Row partials(Row slices) const { return std::max(partials_ * slices, level_tails_); }

  /// Sums by level read the order of a whole span for each tile, so tiles much shorter than this waste work.
  [[nodiscard]] Row wanted_slices() const { return level_tails_ > 0 ? store_.span_slices() : 1; }

  /// Queues the work.
  void run(Sweep sweep, const TileJob& job) const;

 private:
  /// Coefficients that are packed as one matrix, with a column for each predictor and set.
  struct Segment {
    std::vector<int> firsts;  ///< By predictor: where in a set they start.
    int length = 0;
    int stride = 0;
    Row offset = 0;  ///< If there is one set.
  };

  using Actions = std::vector<std::function<void(const TileJob&)>>;

  Actions translate(std::span<const Step> steps);
  /// Both return how many steps they take from the front.
  std::size_t add_factors(std::span<const Step> steps);
  std::size_t add_crosses(std::span<const Step> steps);
  void flush_stages();
  void add(const ForwardStep& step);
  void add(const BackwardStep& step);
  void add(const LookupStep& step);
  void add(const LevelStep& step);
  void add(const TotalStep& step);
  void add(const ScatterStep& step);
  void add(const DistributionStep& step);
  void add(const FormStep& step);
  void add(const NetworkStep& step);
  void add_totals(int first_place, const std::vector<int>& targets);
  void add_slopes(int first_slot, int lefts, int first_right, const std::vector<int>& targets);
  [[nodiscard]] int cross_rows(const Tile& tile, int patches) const;
  Row add_segment(const std::vector<int>& firsts, int length, int stride);
  [[nodiscard]] std::vector<int> coefficients_at(const std::vector<int>& predictors, int shift) const;

  /// Returns where among the lists the values will be.
  template <class T>
  std::size_t add_list(const std::vector<T>& values);
  template <class T>
  [[nodiscard]] const T* on_device(std::size_t offset) const {
    return reinterpret_cast<const T*>(device_lists_.data<std::byte>() + offset);
  }

  const Store& store_;
  const PassPlan& plan_;
  std::vector<int> places_;
  std::vector<Segment> segments_;
  std::map<int, Row> layer_offsets_;  ///< Of the segments of layers, by their first coefficient.
  Row packed_size_ = 0;
  Row partials_ = 0;  ///< For each slice.
  Row level_tails_ = 0;
  std::vector<AnyStage> waiting_stages_;
  std::vector<std::byte> lists_;  ///< Every list that a kernel reads, for one upload.
  Buffer device_lists_;
  Actions actions_;  ///< Of the list that is being translated.
  std::array<Actions, 3> sweeps_;
};

template <class T>
std::size_t Schedule::add_list(const std::vector<T>& values) {
  const std::size_t offset = divide_up(lists_.size(), alignof(T)) * alignof(T);
  const std::span<const std::byte> bytes = std::as_bytes(std::span(values));
  lists_.resize(offset + bytes.size());
  std::copy(bytes.begin(), bytes.end(), lists_.data() + offset);
  return offset;
}

}  // namespace cumix::cuda
