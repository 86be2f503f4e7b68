#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cumix/cumix.h"
#include "cumix/cumix.hpp"
#include "host/api/settings.hpp"

// What the files of the C interface share: the handles that several of them take, and the crossing itself.

// NOLINTBEGIN(readability-identifier-naming)
struct cumix_data {
  cumix::Data data;
};

struct cumix_settings {
  cumix::Settings settings;
};
// NOLINTEND(readability-identifier-naming)

namespace cumix::c {

/// Inside a catch block: keeps the exception's message for the thread, and returns its status.
cumix_status note_failure() noexcept;

template <class Action>
cumix_status guarded(Action action) noexcept {
  try {
    action();
    return CUMIX_OK;
  } catch (...) {
    return note_failure();
  }
}

/// Throws InputError for a null pointer.
template <class T>
T* given(T* pointer, const char* name) {
  if (pointer == nullptr) {
    throw InputError(std::string("the argument '") + name + "' is NULL");
  }
  return pointer;
}

/// Sets `*out` to what `make` returns, or to NULL if that throws.
template <class T, class Make>
cumix_status produce(T** out, Make make) noexcept {
  return guarded([&] {
    *given(out, "for the result") = nullptr;
    *out = make();
  });
}

/// For cumix_text_free.
char* new_text(std::string_view text);
cumix_model* new_model(Model model);
const Model& model_of(const cumix_model* model);

inline const Data* data_if_any(const cumix_data* data) { return data != nullptr ? &data->data : nullptr; }

/// NULL becomes the empty string.
std::vector<std::string> texts_of(const char* const* texts, std::int64_t count, const char* name);

inline const char* entry_of(const std::vector<std::string>& texts, std::int64_t index) {
  return index >= 0 && index < std::ssize(texts) ? texts[index].c_str() : nullptr;
}

const Settings& settings_of(const cumix_settings* settings);

/// A type that is unknown stays so, for check_array.
template <class View>
View view_of(const cumix_array& array) {
  const auto type = static_cast<CellType>(std::min<std::uint32_t>(array.type, 255));
  return {array.cells, type, array.rows, array.columns, array.row_stride, array.column_stride, array.gpu};
}

}  // namespace cumix::c
