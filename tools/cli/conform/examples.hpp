// The graphs on which backends are tried: tables of recipes, and what each row expands to.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "tools/cli/conform/recipe.hpp"
#include "tools/cli/trial/harness.hpp"
#include "tools/cli/trial/judge.hpp"

namespace tenon::cli {

struct TableRow {
  /// Between spaces. Each in turn takes the place of OP in the recipe.
  const char* subjects;
  const char* variant;
  const char* recipe;
  /// Letters, and the sets of sizes that they stand for: "m K: 1 1, 7 16". The first letter, if it
  /// may vary, is also tried as 0.
  const char* sizes = "";
  /// What T stands for. The first is tried at every set of sizes, and the others at the last.
  const char* types = "f32 f16";
};

std::span<const TableRow> operator_table();
std::span<const TableRow> pattern_table();
std::span<const TableRow> quantised_table();
std::span<const TableRow> model_table();

struct Example {
  /// "operators/MatMul/weights/float32/m7-K16-N9"
  std::string name;
  std::string recipe;
  DType dtype = DType::kFloat32;
  /// One session runs them all in turn.
  std::vector<LetterSizes> runs = {LetterSizes()};
  bool symbolic = false;
  bool rewrites = false;
  /// If it is symbolic: the letter that may be 0.
  std::string first_letter = {};
};

/// Those of all the tables, then one for each of the user's recipes.
std::vector<Example> all_examples(const std::vector<std::string>& recipes);
std::vector<Example> examples_of_recipes(const std::vector<std::string>& recipes);

/// An example with its weights and inputs, which depend only on its name and the precision.
class Trial {
 public:
  Trial(const Example& example, const Harness& harness);

  const TestGraph& graph() const { return graph_; }
  /// One for each run. Asks the reference, the first time.
  const std::vector<DataSet>& data_sets();
  /// Throws unless the outputs are near enough to the data set's.
  void verify(const DataSet& data_set, const Arrays& outputs) const;

 private:
  const Harness& harness_;
  bool rewrites_;
  TestGraph graph_;
  std::vector<DataSet> data_sets_;
  Allowance allowance_;
};

}  // namespace tenon::cli
