// The step that opens a stage: it finds the stage's binding for today's shapes, or makes one.
#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/graph/evaluate.hpp"
#include "core/graph/inference.hpp"
#include "core/plan/frame.hpp"
#include "core/plan/steps.hpp"

namespace tenon {
namespace {

/// Backends compile for the sizes that are known at load, so a run may not contradict them.
void check_against_load(const Value& output, const Type& bound) {
  if (!bound.shape || !std::all_of(bound.shape->begin(), bound.shape->end(),
                                   [](const Dim& dim) { return dim.is_constant(); })) {
    fail(TENON_ERROR_INTERNAL, "its rule leaves the shape of '{}' open", output.name);
  }
  const auto agree = [](const Dim& early, const Dim& late) {
    return !early.is_constant() || early == late;
  };
  const std::optional<Shape>& early = output.type.shape;
  if (early &&
      !std::equal(early->begin(), early->end(), bound.shape->begin(), bound.shape->end(), agree)) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "'{}' would have shape {}, but the model implies {}",
         output.name, to_string(*bound.shape), to_string(*early));
  }
}

/// For each key of a stage and then for each entry, the entries that read what it gives.
std::vector<std::vector<size_t>> list_readers(const StageOutline& outline) {
  std::vector<std::vector<size_t>> readers(outline.keys.size() + outline.entries.size());
  std::unordered_map<const Value*, size_t> sources;
  for (size_t key = 0; key < outline.keys.size(); ++key) {
    sources[outline.keys[key].value] = key;
  }
  for (size_t entry = 0; entry < outline.entries.size(); ++entry) {
    const Node& node = *outline.entries[entry].node;
    for (const Value* input : node.inputs) {
      if (const auto source = sources.find(input); source != sources.end()) {
        readers[source->second].push_back(entry);
      }
    }
    for (const Value* output : node.outputs) {
      sources[output] = outline.keys.size() + entry;
    }
  }
  return readers;
}

class BindStep : public Step {
 public:
  BindStep(StageOutline outline, const PlanOptions& options)
      : Step(Kind::kShapes, kHostName),
        outline_(std::move(outline)),
        readers_(list_readers(outline_)),
        options_(options) {
    for (const StageOutline::Entry& entry : outline_.entries) {
      if (entry.arithmetic) {
        nodes.push_back(entry.node);
      }
    }
  }

  void run(Frame& frame, StepBinding* /*binding*/) const override {
    std::list<BoundStage>& cache = frame.state(*this).bound;
    const Ints& key = make_key(frame);
    const auto found = std::find_if(cache.begin(), cache.end(),
                                    [&key](const BoundStage& stage) { return stage.key == key; });
    if (found != cache.end()) {
      cache.splice(cache.begin(), cache, found);
    } else {
      if (cache.size() >= options_.shape_cache) {
        frame.workspace().finish();  // queued work may use the oldest binding
        cache.pop_back();
      }
      cache.push_front(bind_stage(frame));
    }
    for (size_t result = 0; result < writes.size(); ++result) {
      Datum& datum = frame[writes[result]];
      datum.kind = tenon::Kind::kTensor;
      datum.tensor = cache.front().results[result];
    }
  }

 private:
  const Ints& make_key(Frame& frame) const {
    Ints& key = frame.key();
    key.clear();
    for (size_t read = 0; read < reads.size(); ++read) {
      append_to_key(key, frame[reads[read]].tensor, outline_.keys[read].elements);
    }
    return key;
  }

  BoundStage bind_stage(Frame& frame) const {
    frame.workspace().count_bind();
    infer_stage(frame);
    constexpr size_t kBoundNodeBytes = 512;
    BoundStage stage{frame.key()};
    stage.charge.add(outline_.entries.size() * kBoundNodeBytes +
                     stage.key.size() * sizeof(int64_t));
    const Plan& plan = frame.plan();
    for (const size_t write : writes) {
      stage.results.push_back(frame.fact(*plan.registers[write].value).constant->load());
    }
    for (size_t next = index + 1; next < plan.steps.size() && plan.steps[next]->binder == index;
         ++next) {
      stage.bindings.push_back(plan.steps[next]->bind(frame));
    }
    return stage;
  }

  /// Kept from one entry to the next, for their capacity.
  struct Arguments {
    std::vector<const Fact*> inputs;
    std::vector<Fact*> outputs;
    std::vector<Fact> earlier_outputs;
  };

  /// If the frame's facts are still those of this stage's last binding, only the rules whose inputs
  /// have changed run again. For a growing key-value cache those are few.
  void infer_stage(Frame& frame) const {
    const bool has_facts = std::exchange(frame.inferred_stage(), kNowhere) == index;
    std::vector<bool> stale(outline_.entries.size(), !has_facts);
    const auto mark_readers = [&](size_t source) {
      for (const size_t reader : readers_[source]) {
        stale[reader] = true;
      }
    };
    for (size_t key = 0; key < reads.size(); ++key) {
      if (read_key(frame, key)) {
        mark_readers(key);
      }
    }
    Arguments arguments;
    for (size_t position = 0; position < stale.size(); ++position) {
      frame.workspace().throw_if_cancelled();
      const StageOutline::Entry& entry = outline_.entries[position];
      try {
        if (stale[position] && update_entry(frame, entry, arguments)) {
          mark_readers(reads.size() + position);
        }
      } catch (const Error& error) {
        fail_in_run(*entry.node, error);
      }
    }
    frame.inferred_stage() = index;
  }

  static bool may_differ(const Fact& now, const Fact& earlier) {
    return now.constant || now.type.shape != earlier.type.shape;
  }

  /// Returns whether the key's fact may have changed.
  bool read_key(Frame& frame, size_t key) const {
    const Tensor& tensor = frame[reads[key]].tensor;
    Fact& fact = frame.fact(*outline_.keys[key].value);
    const Fact earlier = std::exchange(fact, {{tensor.dtype(), to_shape(tensor.dims())}});
    if (outline_.keys[key].elements) {
      const Tensor copy(tensor.dtype(), tensor.dims());
      copy.copy_from({tensor.data(), tensor.bytes()});
      fact.constant = std::make_shared<Constant>(copy);
    }
    return may_differ(fact, earlier);
  }

  /// Returns whether the facts of its outputs may have changed.
  bool update_entry(Frame& frame, const StageOutline::Entry& entry, Arguments& arguments) const {
    auto& [inputs, outputs, earlier_outputs] = arguments;
    inputs.clear();
    outputs.clear();
    earlier_outputs.clear();
    for (const Value* input : entry.node->inputs) {
      inputs.push_back(input != nullptr ? &frame.fact(*input) : nullptr);
    }
    for (const Value* output : entry.node->outputs) {
      outputs.push_back(&frame.fact(*output));
      earlier_outputs.push_back(std::exchange(*outputs.back(), {{output->type.dtype}}));
    }
    infer_entry(entry, inputs, outputs);
    const auto is_same = [](const Fact* now, const Fact& earlier) {
      return !may_differ(*now, earlier);
    };
    return !std::equal(outputs.begin(), outputs.end(), earlier_outputs.begin(), is_same);
  }

  void infer_entry(const StageOutline::Entry& entry, std::span<const Fact* const> inputs,
                   std::span<Fact* const> outputs) const {
    const Node& node = *entry.node;
    infer_shapes(node, inputs, outputs);
    if (node.op->has(kDataDependent)) {
      return;
    }
    for (size_t output = 0; output < outputs.size(); ++output) {
      check_against_load(*node.outputs[output], outputs[output]->type);
      check_tensor_bytes(outputs[output]->type);
    }
    if (entry.arithmetic) {
      const std::vector<Tensor> results = evaluate(node, options_.operators, inputs, outputs);
      for (size_t output = 0; output < outputs.size(); ++output) {
        outputs[output]->constant = std::make_shared<Constant>(results[output]);
      }
    }
  }

  StageOutline outline_;
  std::vector<std::vector<size_t>> readers_;
  const PlanOptions& options_;
};

}  // namespace

std::unique_ptr<Step> make_bind_step(StageOutline outline, const PlanOptions& options) {
  return std::make_unique<BindStep>(std::move(outline), options);
}

}  // namespace tenon
