#pragma once

#include <functional>
#include <memory>
#include <ranges>

#include "kernels/cluster/transport.hpp"
#include "kernels/portable.hpp"

namespace cumix {

template <std::ranges::contiguous_range Range>
std::string_view as_text(const Range& values) {
  return {reinterpret_cast<const char*>(std::ranges::data(values)), std::span(values).size_bytes()};
}

template <class T>
std::vector<T> from_text(std::string_view bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  bytes.copy(reinterpret_cast<char*>(values.data()), values.size() * sizeof(T));
  return values;
}

/// Folds more bytes into a hash.
inline std::uint64_t hashed(std::uint64_t hash, std::string_view bytes) {
  const std::uint64_t parts[] = {hash, std::hash<std::string_view>()(bytes)};
  return std::hash<std::string_view>()(as_text(parts));
}

/// The processes that share one fit. Each runs the same host code on the same sums, so all make the same calls here.
///
/// Every call starts with a roll call, at which a rank that has failed says so. The others then throw, so none is left
/// waiting.
class Ranks {
 public:
  /// Null stands for a process on its own.
  explicit Ranks(std::shared_ptr<Transport> transport = nullptr);
  static Ranks& alone();

  [[nodiscard]] int rank() const { return transport_ ? transport_->rank : 0; }
  [[nodiscard]] int size() const { return transport_ ? transport_->size : 1; }
  [[nodiscard]] int local_rank() const { return transport_ ? transport_->local_rank : 0; }
  [[nodiscard]] int local_size() const { return transport_ ? transport_->local_size : 1; }

  /// If the work throws on any rank, all throw that kind of error with the first one's message.
  void together(const std::function<void()>& work);

  /// For work that waits for the others outside this class, and so could never tell them of a failure. An error in it
  /// ends the job.
  void or_abort(const std::function<void()>& work);

  /// The roll call alone. Throws InputError unless all give the same signature.
  void agree(std::uint64_t signature);

  void sum(std::span<double> values, std::uint64_t signature = 0);
  [[nodiscard]] Row least(Row value);
  [[nodiscard]] bool all(bool condition) { return least(condition ? 1 : 0) == 1; }
  [[nodiscard]] std::vector<std::string> gather(std::string_view own);
  [[nodiscard]] std::vector<std::string> exchange(const std::vector<std::string>& for_each);

  /// The values of all ranks, in their order.
  template <class T>
  [[nodiscard]] std::vector<T> concatenate(std::vector<T> own) {
    if (transport_) {
      own = from_text<T>(gather(as_text(own)) | std::views::join | std::ranges::to<std::string>());
    }
    return own;
  }

  /// The first that is not empty.
  [[nodiscard]] std::string first_of(std::string_view own);

  /// For each rank the total of the earlier ones' counts, and then that of all.
  [[nodiscard]] std::vector<Row> starts_of(Row count);

  /// A wish to stop takes effect on all ranks at the next roll call.
  void wish_to_stop() { wishes_to_stop_ = true; }
  [[nodiscard]] bool stopped() const { return stopped_; }

 private:
  /// `failure` is empty, or has the kind of this rank's error and then its message.
  void call_roll(std::uint64_t signature, const std::string& failure = "");

  std::shared_ptr<Transport> transport_;
  bool wishes_to_stop_ = false;
  bool stopped_ = false;
};

}  // namespace cumix
