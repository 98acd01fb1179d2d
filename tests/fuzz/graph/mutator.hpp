// Changes a case in ways that leave it well-formed, though seldom sensible.
#pragma once

#include <map>
#include <random>

#include "tests/fuzz/graph/case.hpp"

namespace tenon::fuzz {

/// Nodes from graphs that have run: where mutations get operators, attributes and operands from.
class Vocabulary {
 public:
  struct Example {
    Node node;
    /// For each input, its array if it had a small one.
    std::vector<std::optional<Array>> operands;
  };

  /// Keeps a node if it shows a new attribute, choice or number of inputs for its operator.
  void learn(const Graph& graph);

  const std::map<std::string, std::vector<Example>>& by_operator() const { return examples_; }

 private:
  std::map<std::string, std::vector<Example>> examples_;
};

class Mutator {
 public:
  Mutator(const Vocabulary& vocabulary, unsigned seed) : vocabulary_(vocabulary), random_(seed) {}

  void mutate(Case& whole);

 private:
  size_t below(size_t count) { return random_() % count; }
  bool one_in(size_t count) { return below(count) == 0; }
  template <class List>
  auto& any_of(List& list) {
    return *std::next(std::begin(list), static_cast<ptrdiff_t>(below(std::size(list))));
  }

  int64_t another_integer(int64_t old);
  float another_real(float old);
  DType any_dtype();
  std::string fresh_name();
  /// Null for an operator that has not been seen. An empty name stands for any.
  const Vocabulary::Example* example_of(const std::string& op);
  /// A value that the node at this position of the chosen graph can read.
  std::string any_value(size_t position);
  /// The example's operand, as a new array; or else some value that exists.
  std::string operand_like(const Vocabulary::Example& example, size_t slot, size_t position);

  void change_list(Ints& list);
  void change_elements(Array& array);
  void change_sizes(Array& array);
  void change_attribute(Attribute& attribute);

  // Each of these changes the chosen graph or node, if it has what they need.
  void change_some_elements();
  void change_some_sizes();
  void change_a_size_everywhere();
  void change_a_dtype();
  void change_what_is_declared();
  void change_some_attribute();
  void borrow_an_attribute();
  void rewire();
  void change_outputs();
  void change_operator();
  void insert_node();
  void remove_node();
  void move_into_body();

  const Vocabulary& vocabulary_;
  std::mt19937_64 random_;
  Graph* top_ = nullptr;
  Graph* graph_ = nullptr;  // the top, or a body
  size_t position_ = 0;     // of the chosen node
};

}  // namespace tenon::fuzz
