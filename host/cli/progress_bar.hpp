#pragma once

#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <string>

#include "cumix/options.hpp"

namespace cumix::cli {

/// Shows a fit's progress on standard error, if that is a terminal and the fit takes long enough to wait for.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { std::fputs(shown_ ? "\r\033[K" : "", stderr); }

  void show(const Progress& progress) {
    if (isatty(STDERR_FILENO) == 1 && Clock::now() > due_) {
      constexpr std::size_t width = 30;
      std::string bar(static_cast<std::size_t>(progress.fraction * width), '#');
      bar.resize(width, '.');
      std::fprintf(stderr, "\r[%s] %s\033[K", bar.c_str(), progress.stage.c_str());
      shown_ = true;
    }
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point due_ = Clock::now() + std::chrono::milliseconds(300);
  bool shown_ = false;
};

}  // namespace cumix::cli
