#include "tools/cli/conform/recipe.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include "tools/cli/elements.hpp"

namespace tenon::cli {
namespace {

constexpr int kDeepestRecipe = 64;

bool is_word_character(unsigned char character) {
  return std::isalnum(character) != 0 ||
         std::string_view("_.:-").find(character) != std::string_view::npos;
}

/// Words, numbers, texts with their opening quote, and single marks.
std::vector<std::string> recipe_tokens(std::string_view text) {
  std::vector<std::string> tokens;
  for (text = trim(text); !text.empty(); text = trim(text)) {
    const bool is_quoted = text.front() == '\'';
    const size_t word =
        std::find_if_not(text.begin(), text.end(), is_word_character) - text.begin();
    const size_t length = is_quoted ? text.find('\'', 1) : std::max<size_t>(word, 1);
    if (length == std::string_view::npos) {
      bad_input("a quote is not closed");
    }
    tokens.emplace_back(text.substr(0, length));
    text.remove_prefix(length + (is_quoted ? 1 : 0));
  }
  return tokens;
}

Interval usual_interval(DType dtype, const Dims& dims, bool is_constant) {
  switch (info_of(dtype).category) {
    case Category::kBool:
      return {0, 1};
    case Category::kUnsigned:
      return {0, 9};
    case Category::kSigned:
      return {-7, 7};
    default:
      break;
  }
  // Weights shrink with their number, so that sums stay near 1 through many layers.
  double limit = 2;
  if (is_constant && dims.size() >= 2 && element_count(dims) > 0) {
    const int64_t terms = element_count(dims) / std::max(dims.front(), dims.back());
    limit /= std::sqrt(static_cast<double>(terms));
  }
  return {-limit, limit};
}

}  // namespace

DType dtype_for_word(std::string_view word) {
  static const std::map<std::string_view, DType> kTypes{
      {"f32", DType::kFloat32}, {"f16", DType::kFloat16}, {"bf16", DType::kBfloat16},
      {"f64", DType::kFloat64}, {"i64", DType::kInt64},   {"i32", DType::kInt32},
      {"i8", DType::kInt8},     {"u8", DType::kUint8},    {"i4", DType::kInt4},
      {"u4", DType::kUint4},    {"bool", DType::kBool}};
  return kTypes.contains(word) ? kTypes.at(word) : DType::kUndefined;
}

RandomSource::RandomSource(std::string_view name) {
  for (const char character : name) {
    state_ ^= static_cast<unsigned char>(character);
    next();
  }
}

double RandomSource::next() {
  state_ = state_ * 6364136223846793005 + 1442695040888963407;  // Knuth's MMIX generator
  return static_cast<double>(state_ >> 11) * 0x1p-53;
}

Array RandomSource::array(DType dtype, const Dims& dims, Interval interval) {
  Array result(dtype, dims);
  const bool is_real = is_float(dtype);
  const double width = interval.high - interval.low + (is_real ? 0 : 1);
  const int64_t count = result.view().size();
  for (int64_t index = 0; index < count; ++index) {
    const double number = interval.low + width * next();
    write_element(dtype, result.view().data(), index, is_real ? number : std::floor(number));
  }
  return result;
}

class Recipe::Parser {
 public:
  Parser(Recipe& recipe, std::string_view text, DType dtype, const LetterSizes& sizes,
         RandomSource& random, int64_t most_elements)
      : recipe_(recipe),
        graph_(recipe.graph_),
        tokens_(recipe_tokens(text)),
        dtype_(dtype),
        sizes_(sizes),
        random_(random),
        most_elements_(most_elements) {}

  void read_all() {
    do {
      read_statement();
    } while (accept(";"));
    expect("");
    if (graph_.nodes.empty()) {
      bad_input("it has no node");
    }
    for (const TestNode& node : graph_.nodes) {
      for (const std::string& output : node.outputs) {
        if (!read_.contains(output) || shown_.contains(output)) {
          graph_.outputs.push_back({output});
        }
      }
    }
  }

 private:
  using Words = std::vector<std::string>;

  /// Empty past the end.
  std::string peek(size_t ahead = 0) const {
    return position_ + ahead < tokens_.size() ? tokens_[position_ + ahead] : "";
  }

  std::string take() {
    if (position_ >= tokens_.size()) {
      bad_input("it ends too early");
    }
    return tokens_[position_++];
  }

  bool accept(std::string_view token) {
    const bool found = peek() == token;
    position_ += found ? 1 : 0;
    return found;
  }

  void expect(std::string_view token) {
    if (!accept(token)) {
      bad_input("expected {} before '{}'", token.empty() ? "the end" : token, take());
    }
  }

  /// Words between commas, up to and including `closer`.
  Words read_words(std::string_view closer) {
    Words words;
    while (!accept(closer)) {
      if (!words.empty()) {
        expect(",");
      }
      words.push_back(take());
    }
    return words;
  }

  DType type_of(const std::string& word) const {
    return word == "T" ? dtype_ : dtype_for_word(word);
  }

  static bool is_real(const std::string& word) { return word.find('.') != std::string::npos; }

  double number_of(const std::string& word) const {
    const std::optional<double> number =
        sizes_.contains(word) ? static_cast<double>(sizes_.at(word)) : parse_number(word);
    if (!number) {
      bad_input("'{}' is neither a number nor a known name", word);
    }
    return *number;
  }

  template <class T>
  std::vector<T> numbers_of(const Words& words) const {
    std::vector<T> numbers;
    for (const std::string& word : words) {
      numbers.push_back(numeric_cast<T>(number_of(word)));
    }
    return numbers;
  }

  /// The sizes of a new tensor, which counts against the limit. An empty axis counts as one.
  Dims dims_of(const Words& words) {
    double elements = 1;
    for (const std::string& word : words) {
      const double size = number_of(word);
      if (size < 0 || size != std::floor(size)) {
        bad_input("'{}' is not a size", word);
      }
      elements *= std::max(size, 1.0);
    }
    elements_ += elements;
    if (elements_ > static_cast<double>(most_elements_)) {
      bad_input("its tensors have more than {} elements", most_elements_);
    }
    return numbers_of<int64_t>(words);
  }

  void read_statement() {
    if (peek(1) != "=" && peek(1) != ",") {
      shown_.insert(read_value());
      return;
    }
    const Words names = read_words("=");
    if (names.empty()) {
      bad_input("expected a name before =");
    }
    if (peek(1) == "(") {
      read_node(names);
    } else {
      values_[names.front()] = read_value();
    }
  }

  /// Returns the value's name in the graph.
  std::string read_value() {
    if (accept("_")) {
      return "";
    }
    if (peek(1) == "(") {
      return read_node({fmt::format("value{}", ++unnamed_values_)});
    }
    if (accept("[")) {
      const Words words = read_words("]");
      const bool real = std::any_of(words.begin(), words.end(), is_real);
      return add_literal(real ? DType::kFloat32 : DType::kInt64, {std::ssize(words)}, words);
    }
    if (accept("const")) {
      return read_tensor(true);
    }
    if (peek(1) == "[") {
      return read_tensor(false);
    }
    const std::string word = take();
    return values_.contains(word) ? values_.at(word)
                                  : add_literal(is_real(word) ? dtype_ : DType::kInt64, {}, {word});
  }

  std::string add_constant(const Array& elements) {
    graph_.constants.push_back({fmt::format("constant{}", graph_.constants.size()), elements});
    return graph_.constants.back().name;
  }

  std::string add_literal(DType dtype, const Dims& dims, const Words& words) {
    const Array elements(dtype, dims);
    for (int64_t index = 0; index < std::ssize(words); ++index) {
      write_element(dtype, elements.view().data(), index, number_of(words[index]));
    }
    return add_constant(elements);
  }

  std::string read_tensor(bool is_constant) {
    const std::string type = take();
    const DType dtype = type_of(type);
    if (dtype == DType::kUndefined) {
      bad_input("'{}' is not a type, such as f32 or i64", type);
    }
    expect("[");
    Words letters = read_words("]");
    const Dims dims = dims_of(letters);
    Interval interval = usual_interval(dtype, dims, is_constant);
    if (accept("{")) {
      const std::vector<double> ends = numbers_of<double>(read_words("}"));
      if (ends.empty() || ends.size() > 2) {
        bad_input("expected {{VALUE}} or {{LOW,HIGH}}");
      }
      interval = {ends.front(), ends.back()};
    }
    if (is_constant) {
      return add_constant(random_.array(dtype, dims, interval).rounded_to(recipe_.precision_));
    }
    std::replace_if(letters.begin(), letters.end(), std::not_fn(may_vary), "");
    graph_.inputs.push_back({fmt::format("input{}", graph_.inputs.size()), dtype, dims, letters});
    recipe_.intervals_.push_back(interval);
    return graph_.inputs.back().name;
  }

  TestAttribute::Content read_attribute() {
    if (accept("[")) {
      const Words words = read_words("]");
      if (std::any_of(words.begin(), words.end(), is_real)) {
        return numbers_of<float>(words);
      }
      return numbers_of<int64_t>(words);
    }
    const std::string word = take();
    if (word.starts_with('\'')) {
      return word.substr(1);
    }
    if (type_of(word) != DType::kUndefined) {
      return static_cast<int64_t>(type_of(word));
    }
    if (is_real(word)) {
      return static_cast<float>(number_of(word));
    }
    return numeric_cast<int64_t>(number_of(word));
  }

  std::string read_node(const Words& outputs) {
    TestNode node{.op = take(), .outputs = outputs};
    if (const size_t separator = node.op.rfind("::"); separator != std::string::npos) {
      node.domain = node.op.substr(0, separator);
      node.op.erase(0, separator + 2);
    }
    expect("(");
    if (++depth_ > kDeepestRecipe) {
      bad_input("its nodes nest more than {} deep; give some of them names", kDeepestRecipe);
    }
    for (bool is_first = true; !accept(")"); is_first = false) {
      if (!is_first) {
        expect(",");
      }
      if (peek(1) == "=") {
        std::string name = take();
        expect("=");
        node.attributes.push_back({std::move(name), read_attribute()});
      } else {
        node.inputs.push_back(read_value());
        read_.insert(node.inputs.back());
      }
    }
    --depth_;
    // A name may be given again, for the next layer.
    for (std::string& output : node.outputs) {
      const std::string name = output;
      output += values_.contains(name) ? fmt::format("_{}", graph_.nodes.size()) : "";
      values_[name] = output;
    }
    node.name = node.outputs.at(0);
    graph_.nodes.push_back(std::move(node));
    return graph_.nodes.back().name;
  }

  Recipe& recipe_;
  TestGraph& graph_;
  Words tokens_;
  size_t position_ = 0;
  DType dtype_;
  const LetterSizes& sizes_;
  RandomSource& random_;
  int64_t most_elements_;
  double elements_ = 0;
  int depth_ = 0;
  /// From names in the text to names in the graph.
  std::map<std::string, std::string> values_;
  size_t unnamed_values_ = 0;
  std::set<std::string> read_;
  /// Outputs of the graph even if a node reads them.
  std::set<std::string> shown_;
};

Recipe::Recipe(std::string_view text, DType dtype, const LetterSizes& sizes, DType precision,
               RandomSource& random, int64_t most_elements)
    : precision_(precision) {
  in_context(fmt::format("cannot read the case \"{}\"", text),
             [&] { Parser(*this, text, dtype, sizes, random, most_elements).read_all(); });
}

TestGraph Recipe::graph(bool symbolic) const {
  TestGraph result = graph_;
  for (TestPort& input : result.inputs) {
    input.placeholders.resize(symbolic ? input.placeholders.size() : 0);
  }
  return result;
}

Arrays Recipe::inputs(const LetterSizes& sizes, RandomSource& random) const {
  Arrays arrays;
  for (size_t index = 0; index < graph_.inputs.size(); ++index) {
    const TestPort& input = graph_.inputs[index];
    Dims dims = input.dims;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      if (!input.placeholders[axis].empty()) {
        dims[axis] = sizes.at(input.placeholders[axis]);
      }
    }
    arrays.push_back(random.array(input.dtype, dims, intervals_[index]).rounded_to(precision_));
  }
  return arrays;
}

}  // namespace tenon::cli
