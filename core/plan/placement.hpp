// Decides who runs each node.
#pragma once

#include <string>
#include <vector>

#include "core/plan/plan.hpp"

namespace tenon {

struct Site {
  enum class Role {
    kBackend,
    kArithmetic,  // on shapes: the host does it when it binds
    kControl,
    kCheck,  // it has been decomposed, but its rule still checks the shapes at bind
  };

  Role role = Role::kBackend;
  /// For kBackend.
  const BackendChoice* choice = nullptr;
  /// Why the backends before that one declined.
  std::string reason = {};
  /// The nodes that a backend took together with this one, which must share a partition.
  std::shared_ptr<const std::vector<Node*>> group = nullptr;
};

/// The site of every node of one graph, not counting its bodies.
class Placement {
 public:
  /// Replaces nodes by their decompositions where only that lets a backend take them. Throws, with
  /// all of them listed, if there are nodes that no backend takes.
  Placement(Graph& graph, bool is_body, const PlanOptions& options);

  const Site& site(const Node& node) const { return sites_[node.output()->id]; }
  bool is_arithmetic(const Node& node) const { return site(node).role == Site::Role::kArithmetic; }

 private:
  Site& site_to_set(const Node& node);
  bool comes_from_arithmetic(const Value& value) const;
  void mark_shape_feeders();
  bool place_on_host(const Node& node);
  void place(Node& node);
  void place_pieces(Node& node, const BackendChoice& choice, const std::string& reason);
  std::vector<Node*> decompose(Node& node);
  void keep_rule(const Node& node, Node& first_piece);
  /// Empty if the backend takes the node itself; or, for the second, all of its pieces.
  std::string refusal(const Node& node, const BackendChoice& choice) const;
  std::string refusal_of_pieces(Node& node, const BackendChoice& choice);

  void place_quantised_groups();
  const BackendChoice* taker_of(const Node& centre, const std::vector<Node*>& group) const;

  std::vector<Node*> island_of(Node& start, std::vector<bool>& seen) const;
  const BackendChoice* better_home(const std::vector<Node*>& island) const;
  void fold_islands();

  /// A node that no chosen backend takes.
  struct Unplaced {
    const Operator* op;
    std::string label;
    std::string reasons;
    size_t count = 1;  ///< With the later nodes that it stands for.
  };

  void note_unplaced(const Node& node, const std::string& reasons);
  [[noreturn]] void report_unplaced() const;

  Graph& graph_;
  bool is_body_;
  const PlanOptions& options_;
  /// By the id of each node's first output.
  std::vector<Site> sites_;
  /// Values from this id on belong to pieces.
  size_t first_piece_id_;
  std::vector<Unplaced> unplaced_;
};

}  // namespace tenon
