#pragma once

#include <stdexcept>

#include "cumix/export.h"

namespace cumix {

/// The base of every exception that cumix raises itself. Thrown as such for failures of the system.
class CUMIX_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The data, a formula, an option or a model file is at fault. The message names the place and the cause.
class CUMIX_API InputError : public Error {
 public:
  using Error::Error;
};

/// The input is well formed, but the model has no valid maximum on it.
class CUMIX_API NoFitError : public Error {
 public:
  using Error::Error;
};

/// CUDA or cuBLAS failed, or the GPU's memory ran out.
class CUMIX_API DeviceError : public Error {
 public:
  using Error::Error;
};

/// The progress callback stopped a call that had no result to keep.
class CUMIX_API Cancelled : public Error {
 public:
  using Error::Error;
};

}  // namespace cumix
