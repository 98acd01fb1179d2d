#include "tools/cli/conform/examples.hpp"

#include <algorithm>

#include "tools/cli/text.hpp"

namespace tenon::cli {
namespace {

std::vector<std::string> words_in(std::string_view text) {
  return list_items(text, ' ');
}

struct Sweep {
  explicit Sweep(std::string_view text) {
    const size_t colon = text.find(':');
    letters = words_in(text.substr(0, colon));
    for (const std::string& set : split(text.substr(colon + 1), ',')) {
      const std::vector<std::string> numbers = words_in(set);
      LetterSizes& sizes = sets.emplace_back();
      for (size_t index = 0; index < letters.size(); ++index) {
        sizes[letters[index]] = parse_integer(numbers.at(index)).value();
      }
    }
  }

  /// "m7-K16"
  std::string label(const LetterSizes& sizes) const {
    std::vector<std::string> parts;
    parts.reserve(letters.size());
    for (const std::string& letter : letters) {
      parts.push_back(letter + std::to_string(sizes.at(letter)));
    }
    return parts.empty() ? "fixed" : join(parts, "-");
  }

  /// Every set and then the first again, with the last one's sizes for letters that cannot vary.
  std::vector<LetterSizes> for_one_model() const {
    std::vector<LetterSizes> runs = sets;
    runs.push_back(sets.front());
    for (LetterSizes& sizes : runs) {
      for (auto& [letter, size] : sizes) {
        size = may_vary(letter) ? size : sets.back().at(letter);
      }
    }
    return runs;
  }

  std::vector<std::string> letters;
  std::vector<LetterSizes> sets;
};

void add_row(std::vector<Example>& examples, const std::string& group, const TableRow& row) {
  const Sweep sweep(row.sizes);
  const std::vector<std::string> types = words_in(row.types);
  for (const std::string& subject : words_in(row.subjects)) {
    std::string recipe = row.recipe;
    for (size_t at = 0; (at = recipe.find("OP(", at)) != std::string::npos;) {
      recipe.replace(at, 2, subject);
    }
    const auto add = [&](const std::string& type, const std::string& label,
                         std::vector<LetterSizes> runs) {
      const DType dtype = dtype_for_word(type);
      const bool symbolic = runs.size() > 1;
      examples.push_back(
          {fmt::format("{}/{}/{}/{}/{}", group, subject, row.variant, name_of(dtype), label),
           recipe, dtype, std::move(runs), symbolic, group != "operators"});
    };
    for (const LetterSizes& sizes : sweep.sets) {
      add(types.front(), sweep.label(sizes), {sizes});
    }
    if (!sweep.letters.empty() && may_vary(sweep.letters.front())) {
      add(types.front(), "changing", sweep.for_one_model());
      examples.back().first_letter = sweep.letters.front();
      LetterSizes none = sweep.sets.back();
      none[sweep.letters.front()] = 0;
      add(types.front(), "empty", {none});
    }
    for (const std::string& type : std::span(types).subspan(1)) {
      add(type, sweep.label(sweep.sets.back()), {sweep.sets.back()});
    }
  }
}

}  // namespace

std::vector<Example> examples_of_recipes(const std::vector<std::string>& recipes) {
  std::vector<Example> examples;
  for (const std::string& recipe : recipes) {
    RandomSource random(recipe);
    const Recipe readable(recipe, DType::kFloat32, {}, DType::kFloat32, random);
    examples.push_back({fmt::format("own/{}", examples.size() + 1), recipe});
  }
  return examples;
}

std::vector<Example> all_examples(const std::vector<std::string>& recipes) {
  std::vector<Example> examples;
  for (const auto& [group, table] : {std::pair{"operators", operator_table()},
                                     {"patterns", pattern_table()},
                                     {"quantised", quantised_table()},
                                     {"models", model_table()}}) {
    for (const TableRow& row : table) {
      add_row(examples, group, row);
    }
  }
  const std::vector<Example> own = examples_of_recipes(recipes);
  examples.insert(examples.end(), own.begin(), own.end());
  return examples;
}

Trial::Trial(const Example& example, const Harness& harness)
    : harness_(harness), rewrites_(example.rewrites) {
  RandomSource random(example.name);
  const Recipe recipe(example.recipe, example.dtype, example.runs.front(), harness.precision(),
                      random);
  graph_ = recipe.graph(example.symbolic);
  for (const LetterSizes& sizes : example.runs) {
    data_sets_.push_back({recipe.inputs(sizes, random)});
  }
  allowance_ = allowance_for(graph_, harness.precision());
}

const std::vector<DataSet>& Trial::data_sets() {
  if (data_sets_.back().outputs.empty()) {
    in_context("the reference cannot run this case", [this] {
      Session session(harness_.load_reference(graph_, rewrites_));
      for (DataSet& data_set : data_sets_) {
        data_set.outputs = run_on(session, data_set.inputs);
      }
    });
  }
  return data_sets_;
}

void Trial::verify(const DataSet& data_set, const Arrays& outputs) const {
  const Comparison result = judge(graph_, outputs, data_set.outputs, allowance_);
  if (result.mismatch.empty()) {
    return;
  }
  std::vector<std::string> types;
  types.reserve(data_set.inputs.size());
  for (const Array& input : data_set.inputs) {
    types.push_back(type_text(input.view()));
  }
  throw Error(TENON_ERROR_INTERNAL, fmt::format("on {}, {}", join(types, " "), result.mismatch));
}

}  // namespace tenon::cli
