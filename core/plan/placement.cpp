#include "core/plan/placement.hpp"

#include <algorithm>

#include "core/graph/builder.hpp"
#include "core/graph/node_check.hpp"
#include "core/plan/partition_view.hpp"

namespace tenon {
namespace {

constexpr size_t kMaxListedNodes = 20;
constexpr const char* kNoDecomposition = "it has no decomposition";

bool is_shape_sized(const Value* value) {
  const std::optional<Ints> dims = value->type.static_dims();
  return dims && element_count(*dims) <= kMaxTrackedElements;
}

/// False for an operator that only some backends can run, such as a user's GPU kernel.
bool runs_on_host(const Operator& op) {
  return op.kernel || op.decompose;
}

/// What to tell the user when no backend takes such an operator.
std::string advice_for(const Operator& op, const std::vector<BackendChoice>& chosen) {
  const auto is_needed = [&op](const BackendChoice& each) { return each.name == op.backend; };
  if (runs_on_host(op) || std::any_of(chosen.begin(), chosen.end(), is_needed)) {
    return "";
  }
  if (!op.backend.empty()) {
    return fmt::format(". Only the {} backend runs it: choose that one", op.backend);
  }
  return ". If it is a GPU kernel, choose a GPU backend, for which a software driver will do";
}

bool could_be_arithmetic(const Node& node) {
  return runs_on_host(*node.op) && !node.op->control && !node.op->has(kRandom) &&
         !node.op->has(kDataDependent) &&
         std::all_of(node.outputs.begin(), node.outputs.end(), is_shape_sized);
}

/// A decomposition may find a clash that a body was allowed to keep; it then gives up.
std::vector<Value*> try_decomposition(Builder& builder, const Node& node) {
  try {
    return node.op->decompose ? builder.attempt(node.op->decompose) : std::vector<Value*>();
  } catch (const Error& error) {
    if (error.code() != TENON_ERROR_INVALID_MODEL) {
      throw;
    }
    return {};
  }
}

}  // namespace

Placement::Placement(Graph& graph, bool is_body, const PlanOptions& options)
    : graph_(graph),
      is_body_(is_body),
      options_(options),
      sites_(graph.values().size()),
      first_piece_id_(sites_.size()) {
  mark_shape_feeders();
  place_quantised_groups();
  for (auto next = graph.nodes().begin(); next != graph.nodes().end();) {
    place(*next++);
  }
  if (!unplaced_.empty()) {
    report_unplaced();
  }
  fold_islands();
}

/// Nodes that only a backend can run have one cure, so the first speaks for its like.
void Placement::note_unplaced(const Node& node, const std::string& reasons) {
  const auto is_alike = [&](const Unplaced& each) {
    return each.op == node.op && each.reasons == reasons;
  };
  const auto listed = std::span(unplaced_).first(std::min(unplaced_.size(), kMaxListedNodes));
  const auto first = std::find_if(listed.begin(), listed.end(), is_alike);
  if (runs_on_host(*node.op) || first == listed.end()) {
    unplaced_.push_back({node.op, node.label(), reasons});
  } else {
    ++first->count;
  }
}

void Placement::report_unplaced() const {
  std::string list;
  size_t total = 0;
  for (size_t index = 0; index < unplaced_.size(); ++index) {
    const auto& [op, label, reasons, count] = unplaced_[index];
    total += count;
    if (index < kMaxListedNodes) {
      list += fmt::format("\n  {}{}: {}{}", label,
                          count > 1 ? fmt::format(" and {} more like it", count - 1) : "", reasons,
                          advice_for(*op, options_.backends));
    }
  }
  const bool has_reference = std::any_of(options_.backends.begin(), options_.backends.end(),
                                         [](const BackendChoice& each) { return !each.backend; });
  fail(TENON_ERROR_UNSUPPORTED, "{}the chosen backends decline {} node{}:{}{}",
       has_reference ? "" : "fallback is off, and ", total, total == 1 ? "" : "s", list,
       unplaced_.size() > kMaxListedNodes ? "\n  ..." : "");
}

Site& Placement::site_to_set(const Node& node) {
  sites_.resize(graph_.values().size());
  return sites_[node.output()->id];
}

bool Placement::comes_from_arithmetic(const Value& value) const {
  return value.producer != nullptr && is_arithmetic(*value.producer);
}

/// Finds small integer sums that only ever decide a shape, such as Slice bounds from a loop
/// counter.
void Placement::mark_shape_feeders() {
  const auto decides_shape = [this](const Use& use) {
    return use.node->op->is_shape_operand(use.input) || is_arithmetic(*use.node);
  };
  const auto only_decides_shapes = [&](const Value* output) {
    return output->output_uses == 0 &&
           std::all_of(output->uses.begin(), output->uses.end(), decides_shape);
  };
  const auto is_small_integer = [](const Value* input) {
    return input == nullptr || (is_integer(input->type.dtype) && is_shape_sized(input));
  };
  for (auto node = graph_.nodes().rbegin(); node != graph_.nodes().rend(); ++node) {
    if (could_be_arithmetic(*node) &&
        std::all_of(node->inputs.begin(), node->inputs.end(), is_small_integer) &&
        std::all_of(node->outputs.begin(), node->outputs.end(), only_decides_shapes)) {
      site_to_set(*node).role = Site::Role::kArithmetic;
    }
  }
}

bool Placement::place_on_host(const Node& node) {
  Site& site = site_to_set(node);
  const auto is_computed_at_bind = [this](const Value* input) {
    return input != nullptr && comes_from_arithmetic(*input);
  };
  const auto is_known_at_bind = [&](const Value* input) {
    return input == nullptr || is_computed_at_bind(input) ||
           (input->constant && input->constant->is_small());
  };
  // A shape is a short list even when the rank that gives its length is unknown.
  const std::optional<Shape>& shape = node.output()->type.shape;
  const bool lists_sizes = node.op->has(kReadsOnlyShapes) && !node.op->has(kRandom) &&
                           ((shape && shape->size() <= 1) || could_be_arithmetic(node));
  const bool follows_from_sizes =
      could_be_arithmetic(node) &&
      std::any_of(node.inputs.begin(), node.inputs.end(), is_computed_at_bind) &&
      std::all_of(node.inputs.begin(), node.inputs.end(), is_known_at_bind);
  if (node.op->control) {
    site.role = Site::Role::kControl;
  } else if (lists_sizes || follows_from_sizes || (is_body_ && breaks_its_rule(node))) {
    // No backend may see a broken node. Should its body run, binding reports it.
    site.role = Site::Role::kArithmetic;
  }
  return site.role != Site::Role::kBackend;
}

void Placement::place(Node& node) {
  if (site_to_set(node).group || place_on_host(node)) {
    return;
  }
  std::string reasons;
  const BackendChoice* reference = nullptr;
  for (const BackendChoice& choice : options_.backends) {
    if (!choice.backend && runs_on_host(*node.op)) {
      reference = &choice;
      break;
    }
    const std::string reason = refusal(node, choice);
    const std::string pieces_reason = reason.empty() ? "" : refusal_of_pieces(node, choice);
    if (pieces_reason.empty()) {
      place_pieces(node, choice, reasons);
      return;
    }
    reasons += fmt::format("{}{}: {}{}", reasons.empty() ? "" : "; ", choice.name, reason,
                           pieces_reason == kNoDecomposition ? "" : ", and " + pieces_reason);
  }

  // With no kernel to keep it whole, each piece may as well go to the best backend for it.
  if (!node.op->kernel && (reference != nullptr || options_.backends.size() > 1)) {
    const size_t id = node.output()->id;
    const std::vector<Node*> pieces = decompose(node);
    if (graph_.values()[id].producer == nullptr) {
      std::for_each(pieces.begin(), pieces.end(), [this](Node* piece) { place(*piece); });
      return;
    }
  }
  if (reference == nullptr) {
    note_unplaced(node, reasons);
  }
  site_to_set(node) = {Site::Role::kBackend, reference, reasons};
}

void Placement::place_pieces(Node& node, const BackendChoice& choice, const std::string& reason) {
  if (place_on_host(node)) {
    return;
  }
  if (refusal(node, choice).empty()) {
    site_to_set(node) = {Site::Role::kBackend, &choice, reason};
    return;
  }
  const size_t id = node.output()->id;
  const std::vector<Node*> pieces = decompose(node);
  if (graph_.values()[id].producer != nullptr) {
    // The last piece has taken over the whole's shape, which may say less than it did on trial.
    place(node);
  }
  for (Node* piece : pieces) {
    place_pieces(*piece, choice, reason);
  }
}

/// Replaces the node, unless its decomposition gives up.
std::vector<Node*> Placement::decompose(Node& node) {
  Builder builder(graph_, node, options_.operators);
  const std::vector<Value*> replacements = try_decomposition(builder, node);
  if (replacements.empty()) {
    return {};
  }
  std::vector<const Value*> added;
  for (const Node* piece : builder.added()) {
    added.push_back(piece->output());
  }
  keep_rule(node, builder.added().empty() ? node : *builder.added().front());
  builder.commit(replacements);
  check_node_count(graph_.nodes().size(), "decomposed for its backends, the model");
  std::vector<Node*> pieces;
  for (const Value* output : added) {
    if (output->producer != nullptr) {
      pieces.push_back(output->producer);
    }
  }
  return pieces;
}

/// Pieces accept more than the whole does: a Mul broadcasts where a normalisation would not. So if
/// a shape is still open, a copy of the node stays in the graph, with no reader.
void Placement::keep_rule(const Node& node, Node& first_piece) {
  const auto is_open = [](const Value* value) {
    return value != nullptr && !value->type.static_dims();
  };
  if (node.output()->id >= first_piece_id_ || node.op->has(kDataDependent) ||
      (std::none_of(node.inputs.begin(), node.inputs.end(), is_open) &&
       std::none_of(node.outputs.begin(), node.outputs.end(), is_open))) {
    return;
  }
  const Node& copy = graph_.insert(&first_piece, *node.op, node.name, node.inputs,
                                   node.outputs.size(), node.attributes);
  for (size_t output = 0; output < node.outputs.size(); ++output) {
    copy.outputs[output]->name = node.outputs[output]->name;
    copy.outputs[output]->type = node.outputs[output]->type;
  }
  site_to_set(copy) = {Site::Role::kCheck};
}

std::string Placement::refusal(const Node& node, const BackendChoice& choice) const {
  if (!choice.backend) {
    return "this operator has no kernel for the host";
  }
  if (node.op->has(kDataDependent) && choice.backend->has_fixed_shapes()) {
    return "it needs fixed shapes, and this size depends on data";
  }
  const PartitionView view({&node}, {}, {}, options_.hints);
  try {
    check(choice.backend->table().claim(choice.backend->instance(), view.raw().nodes[0]));
    return "";
  } catch (const Error& error) {
    if (is_shortage(error)) {
      throw;
    }
    return *error.what() != '\0' ? error.what() : "no reason given";
  }
}

std::string Placement::refusal_of_pieces(Node& node, const BackendChoice& choice) {
  Builder builder(graph_, node, options_.operators);
  if (try_decomposition(builder, node).empty()) {
    return kNoDecomposition;
  }
  std::string reason;
  for (Node* piece : builder.added()) {
    const std::string whole = place_on_host(*piece) ? "" : refusal(*piece, choice);
    if (!whole.empty() && !refusal_of_pieces(*piece, choice).empty()) {
      reason = fmt::format("its decomposition needs {} ({})", piece->op->name, whole);
      break;
    }
  }
  builder.discard();
  return reason;
}

}  // namespace tenon
