#pragma once

#include <string>

#include "cumix/error.hpp"

namespace cumix {

/// The message with which an action refuses its input, or "accepted".
template <class Exception = InputError, class Action>
std::string refusal(Action action) {
  try {
    action();
  } catch (const Exception& error) {
    return error.what();
  }
  return "accepted";
}

}  // namespace cumix
