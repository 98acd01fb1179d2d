// A new operator has no oracle. So its rules are offered many nodes, and on whatever they accept
// its kernel must stay within its tensors, fill its outputs and always give the same answer.
#include <algorithm>
#include <future>

#include "tools/cli/conform/cases.hpp"
#include "tools/cli/text.hpp"

namespace tenon::cli {
namespace {

/// The shapes of the first input and of the others.
struct InputForm {
  const char* name;
  const char* first;
  const char* others;
};

constexpr InputForm kInputForms[] = {
    {"scalars", "[]", "[]"},
    {"vectors", "[n]", "[n]"},
    {"matrices", "[n,33]", "[n,33]"},
    {"rank-3", "[n,4,8]", "[n,4,8]"},
    {"images", "[n,4,6,8]", "[n,4,6,8]"},
    {"with-scalars", "[n,33]", "[]"},
    {"with-rows", "[n,33]", "[33]"},
    {"with-channels", "[n,4,6,8]", "[4]"},
    {"with-squares", "[n,8]", "[8,8]"},
    {"with-shorter", "[n,33]", "[n,5]"},
};

std::string required_attributes(const tenon_operator& op) {
  // By attribute type.
  constexpr const char* kSamples[] = {"2", "2.0", "''", "[2,2]", "[2.0,2.0]"};
  std::string text;
  for (const tenon_attribute_spec* spec : std::span(op.attributes, op.attribute_count)) {
    if (spec->required != 0 && spec->attribute->type < std::ssize(kSamples)) {
      text += fmt::format(",{}={}", spec->attribute->name, kSamples[spec->attribute->type]);
    }
  }
  return text;
}

std::string operator_recipe(const tenon_operator& op, size_t input_count, const InputForm& form) {
  std::string arguments;
  for (size_t input = 0; input < input_count; ++input) {
    const bool decides_shape = input < 32 && (op.shape_operands >> input & 1U) != 0;
    const bool is_scalar = std::string_view(form.others) == "[]";
    arguments += decides_shape ? (is_scalar ? ",2" : ",[2,3]")
                               : fmt::format(",T{}", input == 0 ? form.first : form.others);
  }
  arguments += required_attributes(op);
  std::vector<std::string> outputs;
  for (size_t output = 0; output < op.output_count; ++output) {
    outputs.push_back(fmt::format("output{}", output));
  }
  return fmt::format("{} = {}::{}({})", join(outputs, ","), op.domain, op.name,
                     arguments.erase(0, 1));
}

std::vector<Example> operator_examples(const tenon_operator& op) {
  // Of any number of inputs, a few will do.
  std::vector<size_t> counts{op.min_inputs};
  if (op.max_inputs > op.min_inputs) {
    counts.push_back(std::min(op.max_inputs, op.min_inputs + 4));
  }
  std::vector<Example> examples;
  for (const char* type : {"f32", "f16", "f64", "i64", "i32", "u8", "bool"}) {
    const DType dtype = dtype_for_word(type);
    for (const size_t count : counts) {
      for (const InputForm& form :
           std::span(kInputForms).first(count > 1 ? std::size(kInputForms) : 5)) {
        Example& example = examples.emplace_back(
            Example{fmt::format("{}/{}/inputs{}", form.name, name_of(dtype), count),
                    operator_recipe(op, count, form),
                    dtype,
                    {},
                    true});
        for (const int64_t size : {4, 1, 17, 0, 4}) {
          example.runs.push_back({{"n", size}});
        }
      }
    }
  }
  return examples;
}

/// Nothing if the operator's rules refuse it.
std::optional<Model> load_unless_refused(const Harness& harness, const TestGraph& graph,
                                         std::string& reason) {
  try {
    return harness.load(graph);
  } catch (const Error& error) {
    if (error.code() != TENON_ERROR_INVALID_MODEL && error.code() != TENON_ERROR_UNSUPPORTED) {
      throw;
    }
    reason = error.what();
    return std::nullopt;
  }
}

void expect_same_bits(const Arrays& first, const Arrays& second, const char* when) {
  for (size_t index = 0; index < first.size(); ++index) {
    const std::span one = first[index].bytes();
    const std::span other = second[index].bytes();
    expect(first[index].dims() == second[index].dims() &&
               std::equal(one.begin(), one.end(), other.begin(), other.end()),
           fmt::format("equal inputs gave another output {} {}", index, when));
  }
}

/// Runs it with each set of sizes fixed at load, and then with all of them in one model.
std::string check_operator(const Harness& harness, const Example& example) {
  RandomSource random(example.name);
  const auto recipe_at = [&](const LetterSizes& sizes) {
    RandomSource same_weights(example.name);
    return Recipe(example.recipe, example.dtype, sizes, DType::kFloat32, same_weights);
  };
  std::string reason;
  std::vector<DataSet> accepted;
  for (const LetterSizes& sizes : example.runs) {
    const Recipe recipe = recipe_at(sizes);
    if (const auto model = load_unless_refused(harness, recipe.graph(false), reason)) {
      const Arrays inputs = recipe.inputs(sizes, random);
      accepted.push_back({inputs, run_once(*model, inputs)});
      expect_same_bits(accepted.back().outputs, run_once(*model, inputs), "the second time");
    }
  }
  if (accepted.empty()) {
    throw Declined(reason);
  }
  const auto model =
      load_unless_refused(harness, recipe_at(example.runs.front()).graph(true), reason);
  if (!model) {
    return "only with sizes that are known at load: " + reason;
  }
  const auto run_all = [&] {
    Session session(*model);
    for (const DataSet& data_set : accepted) {
      expect_same_bits(data_set.outputs, run_on(session, data_set.inputs),
                       "with changing shapes, on two threads");
    }
  };
  std::future<void> other = std::async(std::launch::async, run_all);
  run_all();
  other.get();
  return "";
}

std::string find_accepted_node(const Harness& harness, const std::vector<Example>& examples) {
  std::string reason;
  for (const Example& example : examples) {
    RandomSource random(example.name);
    const Recipe recipe(example.recipe, example.dtype, example.runs.front(), DType::kFloat32,
                        random);
    if (load_unless_refused(harness, recipe.graph(false), reason)) {
      return example.recipe;
    }
  }
  throw Error(TENON_ERROR_INTERNAL,
              "its rules refuse every node that the kit makes up; add one with --case. The last "
              "refusal was: " +
                  reason);
}

}  // namespace

void add_operator_cases(Cases& cases, const SharedHarness& harness, const tenon_operator& op,
                        const std::vector<Example>& own_examples) {
  const std::string name = fmt::format("{}::{}", op.domain, op.name);
  std::vector<Example> examples = operator_examples(op);
  std::copy_if(own_examples.begin(), own_examples.end(), std::back_inserter(examples),
               [&name](const Example& own) { return own.recipe.find(name) != std::string::npos; });
  const std::string prefix = name + "/operator/";
  cases.push_back(
      {prefix + "accepts-something", [=] { return find_accepted_node(*harness, examples); }});
  for (const Example& example : examples) {
    const auto check = [=] {
      return in_context(example.recipe, [&] { return check_operator(*harness, example); });
    };
    cases.push_back({prefix + example.name, check});
  }
}

}  // namespace tenon::cli
