#include "core/model/model.hpp"

#include <algorithm>
#include <set>

#include "core/graph/inference.hpp"
#include "core/runtime/configured_limits.hpp"
#include "sdk/support/text.hpp"
#include "sdk/support/url.hpp"

namespace tenon {
namespace {

/// The text of one size may repeat it hundreds of times.
constexpr size_t kLongestPlaceholder = 4096;

/// Puts the model's location before what `step` finds wrong with it.
void naming_file(const ImportRequest& request, const std::function<void()>& step) {
  try {
    step();
  } catch (const CompileError&) {
    throw;
  } catch (const Error& error) {
    if (error.code() != TENON_ERROR_INVALID_MODEL || request.path.empty()) {
      throw;
    }
    fail(error.code(), "{}: {}", without_secrets(request.path), error.what());
  }
}

}  // namespace

Model::Model(std::shared_ptr<Runtime> runtime, const ImportRequest& request, const Config& config)
    : runtime_(std::move(runtime)),
      // A value is planned under the default settings, but bounded like anything else.
      limits_(configured_limits(*runtime_,
                                request.value_kind == Kind::kNone ? config : runtime_->config())),
      options_{
          .operators = runtime_->operators(),
          .backends = request.value_kind == Kind::kNone
                          ? runtime_->select_backends(config)
                          : std::vector<BackendChoice>{{kReferenceBackend}},
          .hints = config.sizes("hints"),
          .shape_cache =
              static_cast<size_t>(std::max<int64_t>(config.count("runtime.shape_cache"), 1)),
          .min_island_nodes = static_cast<size_t>(config.count("runtime.min_island_nodes")),
          .check_buffers = config.flag("runtime.check_buffers"),
      },
      seed_(config.count("runtime.seed")) {
  while (plan_.graph == nullptr) {
    const LimitScope scope(limits_);
    // Planning shapes the graph to its backends, so each attempt starts from the file.
    graph_.reset();
    import_graph(*runtime_, request, config, metadata_, [&](std::unique_ptr<Graph> graph) {
      graph_ = std::move(graph);
      naming_file(request, [&] { prepare_graph(config); });
    });
    try {
      naming_file(request, [&] { plan_ = make_plan(*graph_, options_); });
    } catch (const CompileError& error) {
      std::erase_if(options_.backends, [&error](const BackendChoice& choice) {
        return choice.name == error.backend();
      });
      if (options_.backends.empty() || error.code() == TENON_ERROR_LIMIT) {
        throw;
      }
      runtime_->log(TENON_LOG_WARNING, fmt::format("{}; going on without it", error.what()));
    }
  }

  list_ports();
  list_placements(plan_);
  warn_of_fallback();
}

void Model::list_ports() {
  const LimitScope scope(limits_);
  for (const Value* input : graph_->inputs()) {
    ports_charge_.add(to_string(input->type).size());
    inputs_.push_back(port_records_.emplace_back(input->name, input->type).raw());
    input_names_.add(input->name);
  }
  for (const Output& output : graph_->outputs()) {
    ports_charge_.add(to_string(output.value->type).size());
    outputs_.push_back(port_records_.emplace_back(output.name, output.value->type).raw());
    output_names_.add(output.name);
  }
}

void Model::prepare_graph(const Config& config) {
  if (!config.list("model.outputs").empty()) {
    choose_outputs(config.list("model.outputs"));
  }
  settle_input_shapes(config);
  graph_->prune();
  if (!config.flag("model.rewrites")) {
    infer_graph(*graph_, options_.operators, Folding::kOff);
    return;
  }
  infer_graph(*graph_, options_.operators, Folding::kOn);
  const int64_t limit = config.count("model.rewrite_limit");
  rewrite_graph(
      *graph_,
      {
          .operators = options_.operators,
          .limit = limit > 0 ? limit : INT64_MAX,
          .trace = [this](const std::string& patch) { runtime_->log(TENON_LOG_DEBUG, patch); },
      });
  graph_->prune();
}

void Model::choose_outputs(const Strings& names) {
  std::map<std::string_view, Value*> candidates;
  for (const Output& output : graph_->outputs()) {
    candidates.emplace(output.name, output.value);
  }
  for (Value& value : graph_->values()) {
    candidates.emplace(value.name, &value);
  }
  std::vector<Output> outputs;
  for (const std::string& name : names) {
    const auto found = candidates.find(name);
    if (found == candidates.end()) {
      fail(TENON_ERROR_INVALID_ARGUMENT, "model.outputs: the model has no value '{}'", name);
    }
    outputs.push_back({name, found->second});
  }
  graph_->set_outputs(std::move(outputs));
}

/// Names the unnamed sizes, so that users can set them, and puts in the sizes that they pinned.
void Model::settle_input_shapes(const Config& config) {
  const std::map<std::string, int64_t> pins = config.sizes("dims");
  const bool uses_names = config.flag("model.dim_names");
  NameList all_names("placeholder");
  placeholders_ = all_names;
  axes_.clear();
  for (Value* input : graph_->inputs()) {
    std::vector<size_t>& axes = axes_.emplace_back();
    for (size_t axis = 0; input->type.shape && axis < input->type.shape->size(); ++axis) {
      Dim& dim = (*input->type.shape)[axis];
      axes.push_back(kNowhere);
      if (dim.is_constant()) {
        continue;
      }
      const std::string text = to_string(dim);
      const bool is_named = uses_names && text != "?";
      const std::string name = is_named ? text : fmt::format("{}:{}", input->name, axis);
      require(name.size() <= kLongestPlaceholder,
              "a placeholder's name has {} bytes, but may have only {}", name.size(),
              kLongestPlaceholder);
      if (!all_names.contains(name)) {
        all_names.add(name);
        if (!pins.contains(name)) {
          placeholders_.add(name);
        }
      }
      dim = pins.contains(name) ? pins.at(name) : Dim::symbol(name);
      if (!dim.is_constant()) {
        axes.back() = placeholders_.find(name);
      }
    }
    if (input->type.shape) {
      check_sizes(*input->type.shape);
    }
  }
  for (const auto& sizes : {pins, options_.hints}) {
    for (const auto& entry : sizes) {
      all_names.find(entry.first);
    }
  }
}

void Model::list_placements(const Plan& plan) {
  for (const std::unique_ptr<Step>& step : plan.steps) {
    for (const Node* node : step->nodes) {
      placements_.push_back({sizeof(tenon_placement), node->name.c_str(), node->op->name.c_str(),
                             step->backend.c_str(), plan.reason(*node).c_str()});
    }
    for (const Plan& body : step->bodies) {
      list_placements(body);
    }
  }
}

void Model::warn_of_fallback() const {
  for (const BackendChoice& choice : options_.backends) {
    std::set<std::string> operators;
    size_t count = 0;
    for (const tenon_placement& placement : placements_) {
      if (placement.backend == choice.name && *placement.reason != '\0') {
        operators.insert(placement.op);
        ++count;
      }
    }
    if (count > 0) {
      runtime_->log(choice.fallback ? TENON_LOG_WARNING : TENON_LOG_INFO,
                    fmt::format("{} of {} nodes fall back to {}: {}", count, placements_.size(),
                                choice.name, join({operators.begin(), operators.end()}, ", ")));
    }
  }
}

}  // namespace tenon
