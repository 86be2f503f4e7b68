#include "host/model/watch.hpp"

#include <algorithm>
#include <utility>

#include "cumix/error.hpp"

namespace cumix {

Watch::Watch(const char* call, std::function<bool(const Progress&)> listener)
    : listener_(std::move(listener)), latest_{call}, call_(call) {
  std::fegetenv(&callers_environment_);
  std::fesetenv(FE_DFL_ENV);
}

Watch::~Watch() { std::fesetenv(&callers_environment_); }

void Watch::announce(double fraction, std::string stage) {
  latest_ = {std::move(stage), std::min(fraction, 1.0)};
  stage_.emplace(latest_.stage.c_str());
  tell();
}

void Watch::move_to(double fraction) {
  latest_.fraction = fraction;
  poll();
}

void Watch::poll() {
  if (listener_ && std::this_thread::get_id() == thread_ && std::chrono::steady_clock::now() >= due_) {
    tell();
  }
}

void Watch::throw_if_stopped() const {
  if (stopped()) {
    throw Cancelled("the progress callback stopped the work before there was a result");
  }
}

void Watch::tell() {
  if (listener_) {
    stopped_ = !listener_(latest_) || stopped_;
    if (stopped_ && ranks->size() > 1) {
      ranks->wish_to_stop();
    }
    due_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(50);
  }
}

}  // namespace cumix
