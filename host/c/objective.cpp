#include "host/c/boundary.hpp"

using namespace cumix;
using namespace cumix::c;

struct cumix_objective {  // NOLINT(readability-identifier-naming)
  Objective objective;
  std::string device = objective.device();
  std::vector<std::string> responses = objective.response_names();
};

namespace {

const Objective& objective_of(const cumix_objective* objective) { return given(objective, "objective")->objective; }

template <class Number>
std::span<Number> theta_of(Number* theta, int64_t size) {
  return size > 0 ? std::span(given(theta, "theta"), size) : std::span<Number>();
}

}  // namespace

cumix_status cumix_objective_new(const cumix_data* data, const cumix_settings* settings, cumix_objective** objective) {
  return produce(objective, [&] {
    const Settings& own = settings_of(settings);
    return new cumix_objective{Objective(given(data, "data")->data, own.description, own.options)};
  });
}

int64_t cumix_objective_size(const cumix_objective* objective) {
  return objective != nullptr ? std::ssize(objective->objective) : 0;
}

const char* cumix_objective_name(const cumix_objective* objective, int64_t index) {
  return objective != nullptr ? entry_of(objective->objective.names(), index) : nullptr;
}

const char* cumix_objective_device(const cumix_objective* objective) {
  return objective != nullptr ? objective->device.c_str() : nullptr;
}

int64_t cumix_objective_components(const cumix_objective* objective) {
  return objective != nullptr ? objective->objective.components() : 0;
}

int64_t cumix_objective_rows(const cumix_objective* objective) {
  return objective != nullptr ? objective->objective.rows() : 0;
}

cumix_status cumix_objective_row_numbers(const cumix_objective* objective, int64_t* numbers) {
  return guarded([&] { std::ranges::copy(objective_of(objective).row_numbers(), given(numbers, "numbers")); });
}

cumix_status cumix_objective_evaluate(const cumix_objective* objective, const double* theta, int64_t size,
                                      double* value, double* gradient) {
  return guarded([&] {
    const std::span<const double> point = theta_of(theta, size);
    const Objective& own = objective_of(objective);
    *given(value, "value") =
        gradient != nullptr ? own.value_and_gradient(point, {gradient, point.size()}) : own.value(point);
  });
}

cumix_status cumix_objective_log_densities(const cumix_objective* objective, const double* theta, int64_t size,
                                           const cumix_array* out) {
  return guarded(
      [&] { objective_of(objective).log_densities(theta_of(theta, size), view_of<OutputArray>(*given(out, "out"))); });
}

cumix_status cumix_objective_posteriors(const cumix_objective* objective, const double* theta, int64_t size,
                                        const cumix_array* out) {
  return guarded(
      [&] { objective_of(objective).posteriors(theta_of(theta, size), view_of<OutputArray>(*given(out, "out"))); });
}

cumix_status cumix_objective_clusters(const cumix_objective* objective, const double* theta, int64_t size,
                                      const cumix_array* out) {
  return guarded(
      [&] { objective_of(objective).clusters(theta_of(theta, size), view_of<OutputArray>(*given(out, "out"))); });
}

cumix_status cumix_objective_response_gradient(const cumix_objective* objective, const double* theta, int64_t size,
                                               const cumix_array* out) {
  return guarded([&] {
    objective_of(objective).response_gradient(theta_of(theta, size), view_of<OutputArray>(*given(out, "out")));
  });
}

const char* cumix_objective_response_name(const cumix_objective* objective, int64_t index) {
  return objective != nullptr ? entry_of(objective->responses, index) : nullptr;
}

cumix_status cumix_objective_start(const cumix_objective* objective, uint64_t seed, double* theta, int64_t size) {
  return guarded([&] {
    if (size != std::ssize(objective_of(objective))) {
      throw InputError("theta must have room for cumix_objective_size numbers");
    }
    std::ranges::copy(objective_of(objective).start(seed), theta_of(theta, size).begin());
  });
}

cumix_status cumix_objective_em_step(const cumix_objective* objective, double* theta, int64_t size, double ridge,
                                     double* value) {
  return guarded([&] { *given(value, "value") = objective_of(objective).em_step(theta_of(theta, size), ridge); });
}

cumix_status cumix_objective_model(const cumix_objective* objective, const double* theta, int64_t size,
                                   cumix_model** model) {
  return produce(model, [&] { return new_model(objective_of(objective).model(theta_of(theta, size))); });
}

void cumix_objective_free(cumix_objective* objective) { delete objective; }
