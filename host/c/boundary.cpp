#include "host/c/boundary.hpp"

#include <new>
#include <nlohmann/json.hpp>

namespace cumix::c {
namespace {

thread_local std::string latest_message;

cumix_status failed(cumix_status status, const char* message) noexcept {
  try {
    latest_message = message;
  } catch (const std::bad_alloc&) {
    latest_message.clear();
  }
  return status;
}

}  // namespace

cumix_status note_failure() noexcept {
  try {
    throw;
  } catch (const InputError& error) {
    return failed(CUMIX_BAD_INPUT, error.what());
  } catch (const NoFitError& error) {
    return failed(CUMIX_NO_FIT, error.what());
  } catch (const DeviceError& error) {
    return failed(CUMIX_DEVICE_ERROR, error.what());
  } catch (const Cancelled& error) {
    return failed(CUMIX_CANCELLED, error.what());
  } catch (const std::bad_alloc&) {
    return failed(CUMIX_OUT_OF_MEMORY, "out of memory");
  } catch (const std::length_error&) {
    return failed(CUMIX_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return failed(CUMIX_SYSTEM_ERROR, error.what());
  } catch (...) {
    return failed(CUMIX_SYSTEM_ERROR, "a callback threw an exception");
  }
}

char* new_text(std::string_view text) {
  char* const copy = new char[text.size() + 1]();
  std::ranges::copy(text, copy);
  return copy;
}

std::vector<std::string> texts_of(const char* const* texts, std::int64_t count, const char* name) {
  if (count < 0) {
    throw InputError(std::string("the number of ") + name + " is negative");
  }
  std::vector<std::string> all(count);
  for (std::int64_t i = 0; i < count; ++i) {
    all[i] = given(texts, name)[i] == nullptr ? "" : texts[i];
  }
  return all;
}

}  // namespace cumix::c

using namespace cumix::c;

const char* cumix_message() { return latest_message.c_str(); }

const char* cumix_version() { return cumix::version().data(); }  // NOLINT(bugprone-suspicious-stringview-data-usage)

void cumix_text_free(char* text) { delete[] text; }

cumix_status cumix_devices(char** json) {
  return produce(json, [] {
    nlohmann::ordered_json list;
    for (const cumix::DeviceInfo& device : cumix::devices()) {
      list.push_back({{"name", device.name}, {"details", device.details}, {"available", device.available}});
    }
    return new_text(list.dump());
  });
}

cumix_status cumix_settings_list(char** json) {
  return produce(json, [] {
    constexpr const char* kinds[] = {"one", "flag", "list", "repeated"};
    constexpr const char* calls[] = {"fit", "define", "objective", "predict", "kernel"};
    nlohmann::ordered_json list;
    for (const cumix::Setting& setting : cumix::all_settings()) {
      std::vector<std::string> uses;
      for (std::size_t bit = 0; bit < std::size(calls); ++bit) {
        if ((setting.uses >> bit & 1) != 0) {
          uses.emplace_back(calls[bit]);
        }
      }
      list.push_back({{"name", setting.name},
                      {"kind", kinds[static_cast<int>(setting.kind)]},
                      {"of_response", setting.of_response},
                      {"help", setting.help},
                      {"calls", uses}});
    }
    return new_text(list.dump());
  });
}
