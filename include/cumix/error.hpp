#pragma once

#include <stdexcept>

namespace cumix {

/// The base of every exception that cumix raises itself. Thrown as such for failures of the system or a device.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The data, a formula, an option or a model file is at fault. The message names the place and the cause.
class InputError : public Error {
 public:
  using Error::Error;
};

/// The input is well formed, but the model has no valid maximum on it.
class NoFitError : public Error {
 public:
  using Error::Error;
};

}  // namespace cumix
