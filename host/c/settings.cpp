#include "host/c/boundary.hpp"

using namespace cumix;
using namespace cumix::c;

namespace {

class LentAllocator final : public Allocator {
 public:
  LentAllocator(cumix_allocate take, cumix_deallocate give_back, void* context)
      : take_(take), give_back_(give_back), context_(context) {}

  void* allocate(std::size_t bytes, int gpu, void* stream) override { return take_(bytes, gpu, stream, context_); }

  void deallocate(void* memory, std::size_t bytes, int gpu, void* stream) noexcept override {
    give_back_(memory, bytes, gpu, stream, context_);
  }

 private:
  cumix_allocate take_;
  cumix_deallocate give_back_;
  void* context_;
};

Options& options_of(cumix_settings* settings) { return given(settings, "settings")->settings.options; }

}  // namespace

const Settings& cumix::c::settings_of(const cumix_settings* settings) {
  static const Settings defaults;
  return settings != nullptr ? settings->settings : defaults;
}

cumix_status cumix_settings_new(cumix_settings** settings) {
  return produce(settings, [] { return new cumix_settings; });
}

cumix_status cumix_settings_set(cumix_settings* settings, const char* name, const char* value) {
  return guarded([&] { given(settings, "settings")->settings.set(given(name, "name"), given(value, "value")); });
}

cumix_status cumix_settings_set_validation(cumix_settings* settings, const cumix_data* data) {
  return guarded([&] { options_of(settings).validation = given(data, "data")->data; });
}

cumix_status cumix_settings_set_progress(cumix_settings* settings, cumix_listener listener, void* context) {
  return guarded([&] {
    options_of(settings).progress = [listener, context](const Progress& news) {
      const cumix_progress progress{news.stage.c_str(), news.fraction};
      const int answer = listener != nullptr ? listener(&progress, context) : CUMIX_GO_ON;
      if (answer != CUMIX_GO_ON && answer != CUMIX_STOP) {
        throw Cancelled("the progress callback abandoned the work");
      }
      return answer == CUMIX_GO_ON;
    };
  });
}

cumix_status cumix_settings_set_stream(cumix_settings* settings, void* stream) {
  return guarded([&] { options_of(settings).stream = stream; });
}

cumix_status cumix_settings_set_allocator(cumix_settings* settings, cumix_allocate allocate,
                                          cumix_deallocate deallocate, void* context) {
  return guarded([&] {
    options_of(settings).allocator =
        std::make_shared<LentAllocator>(given(allocate, "allocate"), given(deallocate, "deallocate"), context);
  });
}

cumix_status cumix_settings_set_communicator(cumix_settings* settings, const void* communicator) {
  return guarded([&] { options_of(settings).communicator = communicator; });
}

void cumix_settings_free(cumix_settings* settings) { delete settings; }
