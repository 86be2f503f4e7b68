#pragma once

#include <sanitizer/asan_interface.h>
#include <sanitizer/common_interface_defs.h>
#include <sanitizer/tsan_interface.h>

// The executor is compiled once and without a sanitizer, so that its own state is never reported. It tells whichever
// sanitizer the program is linked with what it is doing; the functions of the other are null.

#pragma weak __asan_poison_memory_region
#pragma weak __asan_unpoison_memory_region
#pragma weak __sanitizer_start_switch_fiber
#pragma weak __sanitizer_finish_switch_fiber
#pragma weak __tsan_acquire
#pragma weak __tsan_release
#pragma weak __tsan_create_fiber
#pragma weak __tsan_get_current_fiber
#pragma weak __tsan_switch_to_fiber

namespace cumix::executor {

/// Calls the function if it is linked.
template <class Result, class... Parameters, class... Arguments>
Result tell(Result (*function)(Parameters...), Arguments... arguments) {
  return function == nullptr ? Result() : function(arguments...);
}

}  // namespace cumix::executor
