#include "kernels/cluster/ranks.hpp"

#include <algorithm>
#include <exception>
#include <numeric>

#include "cumix/error.hpp"

namespace cumix {
namespace {

enum Kind : char { input = 'i', no_fit = 'n', device = 'd', cancelled = 'c', memory = 'm', other = 'o' };

/// What a roll call throws. No handler within a fit takes it for an error that it could recover from.
struct Failure : std::exception {
  explicit Failure(std::string report, bool own) : report(std::move(report)), own(own) {}

  std::string report;
  bool own;  ///< It is this rank's.
};

std::string report_of_exception() {
  const auto report = [](Kind kind, const std::exception& error) {
    return static_cast<char>(kind) + std::string(error.what());
  };
  try {
    throw;
  } catch (const InputError& error) {
    return report(input, error);
  } catch (const NoFitError& error) {
    return report(no_fit, error);
  } catch (const DeviceError& error) {
    return report(device, error);
  } catch (const Cancelled& error) {
    return report(cancelled, error);
  } catch (const std::bad_alloc& error) {
    return report(memory, error);
  } catch (const std::exception& error) {
    return report(other, error);
  } catch (...) {
    return report(other, Error("another rank failed with an exception of an unknown type"));
  }
}

[[noreturn]] void throw_reported(const std::string& report) {
  const std::string message = report.substr(1);
  switch (report[0]) {
    case input:
      throw InputError(message);
    case no_fit:
      throw NoFitError(message);
    case device:
      throw DeviceError(message);
    case cancelled:
      throw Cancelled(message);
    case memory:
      throw std::bad_alloc();
    default:
      throw Error(message);
  }
}

}  // namespace

Ranks::Ranks(std::shared_ptr<Transport> transport)
    : transport_(transport && transport->size > 1 ? std::move(transport) : nullptr) {}

Ranks& Ranks::alone() {
  static Ranks only;
  return only;
}

void Ranks::call_roll(std::uint64_t signature, const std::string& failure) {
  if (!transport_) {
    return;
  }
  const auto sign = static_cast<std::int64_t>(signature);
  std::int64_t votes[] = {failure.empty() ? size() : rank(), sign, ~sign, wishes_to_stop_ ? 0 : 1};
  transport_->least(votes);
  stopped_ = votes[3] == 0;
  if (votes[0] < size()) {
    throw Failure(transport_->gather(failure)[votes[0]], votes[0] == rank());
  }
  if (votes[1] != ~votes[2]) {
    throw Failure(static_cast<char>(input) +
                      std::string("the ranks are not doing the same fit; give them the same "
                                  "columns, files, model and options, on the same kind of processor and GPU"),
                  false);
  }
}

void Ranks::together(const std::function<void()>& work) {
  if (!transport_) {
    work();
    return;
  }
  std::exception_ptr own;
  try {
    std::string report;
    try {
      work();
    } catch (const Failure&) {
      throw;
    } catch (...) {
      own = std::current_exception();
      report = report_of_exception();
    }
    call_roll(0, report);
  } catch (const Failure& failure) {
    if (failure.own) {
      std::rethrow_exception(own);
    }
    throw_reported(failure.report);
  }
}

void Ranks::or_abort(const std::function<void()>& work) {
  try {
    work();
  } catch (const Failure&) {
    throw;
  } catch (...) {
    if (transport_) {
      transport_->abort(report_of_exception().substr(1));
    }
    throw;
  }
}

void Ranks::agree(std::uint64_t signature) { call_roll(hashed(signature, "agree")); }

void Ranks::sum(std::span<double> values, std::uint64_t signature) {
  if (transport_) {
    call_roll(hashed(signature + values.size(), "sum"));
    transport_->sum(values);
  }
}

Row Ranks::least(Row value) {
  if (transport_) {
    call_roll(hashed(0, "least"));
    transport_->least({&value, 1});
  }
  return value;
}

std::vector<std::string> Ranks::gather(std::string_view own) {
  call_roll(hashed(0, "gather"));
  return transport_ ? transport_->gather(own) : std::vector{std::string(own)};
}

std::vector<std::string> Ranks::exchange(const std::vector<std::string>& for_each) {
  call_roll(hashed(0, "exchange"));
  return transport_ ? transport_->exchange(for_each) : for_each;
}

std::string Ranks::first_of(std::string_view own) {
  std::vector<std::string> all = gather(own);
  const auto found = std::ranges::find_if_not(all, &std::string::empty);
  return found == all.end() ? "" : std::move(*found);
}

std::vector<Row> Ranks::starts_of(Row count) {
  std::vector<Row> starts = concatenate(std::vector{count});
  starts.push_back(0);
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), Row{0});
  return starts;
}

}  // namespace cumix
