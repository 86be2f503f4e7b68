#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <vector>

namespace cumix {

/// The median time of a call, over at least five calls and so many seconds.
inline double median_seconds(double duration, const std::function<void()>& action) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::duration<double>(duration);
  std::vector<double> seconds;
  while (seconds.size() < 5 || Clock::now() < deadline) {
    const auto start = Clock::now();
    action();
    seconds.push_back(std::chrono::duration<double>(Clock::now() - start).count());
  }
  std::ranges::sort(seconds);
  return seconds[seconds.size() / 2];
}

}  // namespace cumix
