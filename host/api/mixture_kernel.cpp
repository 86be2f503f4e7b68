#include "cumix/mixture_kernel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "cumix/error.hpp"
#include "host/api/arrays.hpp"
#include "host/api/define.hpp"
#include "host/model/device.hpp"
#include "host/model/fixed.hpp"
#include "host/model/specification.hpp"
#include "kernels/parallel.hpp"

// It is the ordinary pass of a model without covariates, whose rows hold the predictors in place of a design.

namespace cumix {
namespace {

/// The variables of its design are the columns of the responses.
Structure bare_structure(const Description& given) {
  if (given.k_max > given.k || given.entropy != 0 || !given.group.empty() || !given.weights.empty() ||
      !given.known.empty()) {
    throw InputError("a mixture kernel takes no range of -k, --entropy, --group, --weights or --known");
  }
  Description description{.responses = given.responses,
                          .k = given.k,
                          .inflate = given.inflate,
                          .gate_function = given.gate_function,
                          .extensions = given.extensions};
  description.responses.resize(std::max<std::size_t>(given.responses.size(), 1));
  for (Response& response : description.responses) {
    response = {"y ~ 1", response.families, {}, response.links};
  }
  const Structure plain = specify(description, description.k).structure;
  if (!plain.vectors.empty() ||
      std::ranges::any_of(plain.families, [](const auto& own) { return own[0]->traits.columns > 1; })) {
    throw InputError("a mixture kernel takes no family of vectors; give each column a family of its own");
  }
  for (std::size_t r = 0; r < description.responses.size(); ++r) {
    const std::string y = description.responses.size() == 1 ? "y" : fmt::format("y{}", r + 1);
    const bool has_trials = plain.families[r][0]->traits.support == Support::successes;
    description.responses[r].formula = has_trials ? fmt::format("cbind({0}, {0}_failures) ~ 1", y) : y + " ~ 1";
  }
  return defined_model(description, {}, nullptr).structure;
}

}  // namespace

class MixtureKernel::State {
 public:
  State(const Description& description, const Resources& resources)
      : structure(bare_structure(description)), hardware_(resources) {
    Storage storage(structure);
    for (const Role& role : structure.roles) {
      storage.labels.push_back(role.held ? constant_expression(*role.held)
                                         : variable_expression(structure.design.variables.size() + names.size()));
      if (!role.held) {
        names.push_back(fmt::format("{}[{}]", structure.qualified_name(role), role.component + 1));
      }
    }
    recipe_ = make_recipe(structure, Scaling::none(structure.design), storage);
    plan_ = plan_given_predictors(make_layout(structure, storage));
    hardware_.automatic = true;
  }

  void evaluate(const Array& predictors, const Array& responses, const KernelOutputs& outputs) {
    const Watch watch("mixture kernel");
    const Row rows = predictors.rows;
    check_shape("the array of predictors", predictors, rows, std::ssize(names));
    check_shape("the array of responses", responses, rows, std::ssize(structure.design.variables));
    const std::lock_guard lock(mutex_);
    const cuda::DeviceSweeper* const device = open(predictors.gpu);
    require_on(device, "the array of predictors", predictors);
    require_on(device, "the array of responses", responses);
    PassPlan plan = plan_;
    const std::vector<Target> targets = choose_outputs(device, outputs, rows, plan.output_lines);
    if (device != nullptr) {
      device->await_caller();
    }

    Chunk all{0, rows};
    for (const Array& array : {responses, predictors}) {
      for (Row j = 0; j < array.columns; ++j) {
        all.columns.push_back(column_of(array, j));
      }
    }
    check_rows(ChunkSource(all, device));
    if (targets.empty()) {
      return;
    }
    // On the host each thread takes pieces that stay in its cache. On a GPU they only bound the memory.
    const Row piece_rows = device != nullptr ? Row{1} << 22 : 2048;
    const Hardware hardware({"cpu", 1, predictors.type == CellType::float32 ? "single" : "double"});
    const Vector unread(plan.layout.coefficients);
    share_out(divide_up(rows, piece_rows), device != nullptr ? 1 : hardware_.threads, [&](Row index, int /*member*/) {
      const Row first = index * piece_rows;
      RowRecipe recipe = recipe_;
      recipe.rows = std::min(piece_rows, rows - first);
      Chunk piece{0, recipe.rows};
      for (const StridedColumn& column : all.columns) {
        piece.columns.push_back(column.from(first));
      }
      Delivery delivery{targets, device != nullptr, piece.rows};
      for (Target& target : delivery.targets) {
        target.cells = static_cast<std::byte*>(target.cells) + first * target.stride * cell_bytes(target.type);
      }
      make_engine(hardware, ChunkSource(piece, device), recipe, plan.layout, 1)
          ->prepare(plan)
          ->deliver({unread}, delivery);
    });
  }

  const Structure structure;
  std::vector<std::string> names;

 private:
  /// Null for the host. A training loop calls with the same sizes again and again, so the memory is kept.
  const cuda::DeviceSweeper* open(int gpu) {
    if (gpu != Array::host && (!sweeper_ || sweeper_->gpu() != gpu)) {
      Hardware hardware = hardware_;
      hardware.allocator = hardware.allocator ? hardware.allocator : cuda::make_recycler();
      sweeper_ = hardware.sweeper_for(gpu);
    }
    return gpu == Array::host ? nullptr : sweeper_.get();
  }

  static void require_on(const cuda::DeviceSweeper* device, const std::string& what, const Array& array) {
    if (array.gpu != (device != nullptr ? device->gpu() : Array::host)) {
      throw InputError(fmt::format("{} is on {}, but must be where the predictors are", what, place_of(array)));
    }
    if (device != nullptr) {
      check_reachable(what, array, *device);
    }
  }

  /// Leaves in `lines` those of the plan that are wanted, and returns the target of each.
  std::vector<Target> choose_outputs(const cuda::DeviceSweeper* device, const KernelOutputs& outputs, Row rows,
                                     std::vector<int>& lines) const {
    const std::span<const int> all = plan_.output_lines;
    std::vector<int> derivatives;
    for (std::size_t predictor = 0; predictor < structure.roles.size(); ++predictor) {
      if (!structure.roles[predictor].held) {
        derivatives.push_back(all[1 + predictor]);
      }
    }
    std::vector<Target> targets;
    lines.clear();
    const auto add = [&](const std::string& what, const OutputArray& array, std::span<const int> own) {
      if (array.cells != nullptr) {
        targets.append_range(targets_of(what, array, rows, std::ssize(own)));
        require_on(device, what, readable(array));
        lines.append_range(own);
      }
    };
    add("the array for the log density", outputs.log_density, all.first(1));
    add("the array for the gradient", outputs.gradient, derivatives);
    add("the array for the posterior", outputs.posterior, all.last(structure.components));
    return targets;
  }

  void check_rows(const RowSource& source) const {
    const Table unnamed;
    const Expression all = constant_expression(1);
    const Scanner scanner(source, all, hardware_.threads);
    std::vector<Expression> responses(structure.design.variables.size());
    for (std::size_t j = 0; j < responses.size(); ++j) {
      responses[j] = variable_expression(j);
    }
    if (const std::optional<Offence> offence = scanner.first_non_finite(responses)) {
      throw InputError(fmt::format("{}: {} is {}, but it must be a finite number", unnamed.place(offence->row),
                                   structure.design.variables[offence->expression].name, offence->value));
    }
    check_responses(structure, Scanner(source, unclaimed_rows(structure), hardware_.threads), unnamed, true);
    check_possible(structure, unnamed, source, all, hardware_.threads, false);
  }

  Hardware hardware_;
  RowRecipe recipe_;
  PassPlan plan_;
  std::mutex mutex_;
  std::shared_ptr<const cuda::DeviceSweeper> sweeper_;
};

MixtureKernel::MixtureKernel(const Description& description, const Resources& resources) {
  const Watch watch("making a mixture kernel");
  state_ = std::make_shared<State>(description, resources);
}

const std::vector<std::string>& MixtureKernel::names() const { return state_->names; }

int MixtureKernel::components() const { return state_->structure.components; }

void MixtureKernel::evaluate(const Array& predictors, const Array& responses, const KernelOutputs& outputs) const {
  state_->evaluate(predictors, responses, outputs);
}

}  // namespace cumix
