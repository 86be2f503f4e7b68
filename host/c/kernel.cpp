#include "host/c/boundary.hpp"

using namespace cumix;
using namespace cumix::c;

struct cumix_kernel {  // NOLINT(readability-identifier-naming)
  MixtureKernel kernel;
};

cumix_status cumix_kernel_new(const cumix_settings* settings, cumix_kernel** kernel) {
  return produce(kernel, [&] {
    return new cumix_kernel{MixtureKernel(settings_of(settings).description, settings_of(settings).options)};
  });
}

int64_t cumix_kernel_size(const cumix_kernel* kernel) {
  return kernel != nullptr ? std::ssize(kernel->kernel.names()) : 0;
}

const char* cumix_kernel_name(const cumix_kernel* kernel, int64_t index) {
  return kernel != nullptr ? entry_of(kernel->kernel.names(), index) : nullptr;
}

int64_t cumix_kernel_components(const cumix_kernel* kernel) {
  return kernel != nullptr ? kernel->kernel.components() : 0;
}

cumix_status cumix_kernel_evaluate(const cumix_kernel* kernel, const cumix_array* predictors,
                                   const cumix_array* responses, const cumix_array* log_density,
                                   const cumix_array* gradient, const cumix_array* posterior) {
  return guarded([&] {
    const auto output = [](const cumix_array* array) {
      return array != nullptr ? view_of<OutputArray>(*array) : OutputArray();
    };
    given(kernel, "kernel")
        ->kernel.evaluate(view_of<Array>(*given(predictors, "predictors")),
                          view_of<Array>(*given(responses, "responses")),
                          {output(log_density), output(gradient), output(posterior)});
  });
}

void cumix_kernel_free(cumix_kernel* kernel) { delete kernel; }
