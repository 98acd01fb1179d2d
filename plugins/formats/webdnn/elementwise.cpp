// The generated kernels. The name of one gives its formula, but only its JavaScript says which
// allocation is which operand, and which option is an extent, a stride or a parameter.
#include <algorithm>
#include <cctype>
#include <charconv>

#include "step.hpp"

namespace tenon::webdnn {
namespace {

using Texts = std::vector<std::string_view>;

// Any number of steps may share a function, and each reads it anew. Both are far above the needs of
// the converter's functions.
constexpr size_t kLongestFunction = 16384;
constexpr size_t kMostMentions = 64;

struct Formula {
  std::string_view kernel;
  const char* op;
  size_t operands = 1;
  /// Without one, the formula is just `op`. `p` is the kernel's parameter.
  tenon_id (*emit)(Emitter& graph, const char* op, const Ids& x, float p) = nullptr;
  bool has_parameter = false;
};

tenon_id with_alpha(Emitter& graph, const char* op, const Ids& x, float p) {
  return graph.node(op, x, {{"alpha", p}});
}

tenon_id with_scalar(Emitter& graph, const char* op, const Ids& x, float p) {
  return graph.node(op, {x[0], graph.scalar(p)});
}

tenon_id from_zero(Emitter& graph, const char* op, const Ids& x, float p) {
  return graph.node(op, {x[0], graph.scalar(0), graph.scalar(p)});
}

tenon_id rescaled(Emitter& graph, const char* op, const Ids& x, float p) {
  if (p == 1) {
    return graph.node(op, x);
  }
  return with_scalar(graph, "Div", {graph.node(op, {with_scalar(graph, "Mul", x, p)})}, p);
}

tenon_id inverted(Emitter& graph, const char* op, const Ids& x, float /*p*/) {
  return graph.node("Reciprocal", {graph.node(op, x)});
}

tenon_id as_float(Emitter& graph, const char* op, const Ids& x, float /*p*/) {
  return graph.node("Cast", {graph.node(op, x)}, {{"to", static_cast<int64_t>(DType::kFloat32)}});
}

tenon_id where_one(Emitter& graph, const char* op, const Ids& x, float /*p*/) {
  return graph.node(op, {with_scalar(graph, "Equal", x, 1), x[1], x[2]});
}

// The defaults of ONNX's Elu and HardSigmoid are WebDNN's fixed values.
constexpr Formula kFormulas[] = {
    {"abs", "Abs"},
    {"acos", "Acos"},
    {"acosh", "Acosh"},
    {"asin", "Asin"},
    {"asinh", "Asinh"},
    {"atan", "Atan"},
    {"atanh", "Atanh"},
    {"broadcast", "Identity"},
    {"clippedrelu", "Clip", 1, from_zero, true},
    {"cos", "Cos"},
    {"cosh", "Cosh"},
    {"elementwiseadd", "Add", 2},
    {"elementwisediv", "Div", 2},
    {"elementwisemul", "Mul", 2},
    {"elementwisepow", "Pow", 2},
    {"elu", "Elu"},
    {"exp", "Exp"},
    {"greater", "Greater", 2, as_float},
    {"greaterequal", "GreaterOrEqual", 2, as_float},
    {"hardsigmoid", "HardSigmoid"},
    {"leakyrelu", "LeakyRelu", 1, with_alpha, true},
    {"log", "Log"},
    {"relu", "Relu"},
    {"rsqrt", "Sqrt", 1, inverted},
    {"scalaradd", "Add", 1, with_scalar, true},
    {"scalarmul", "Mul", 1, with_scalar, true},
    {"scalarpow", "Pow", 1, with_scalar, true},
    {"select", "Where", 3, where_one},
    {"sigmoid", "Sigmoid"},
    {"sin", "Sin"},
    {"sinh", "Sinh"},
    {"softplus", "Softplus", 1, rescaled, true},
    {"softsign", "Softsign"},
    {"sqrt", "Sqrt"},
    {"tan", "Tan"},
    {"tanh", "Tanh"},
    {"thresholdrelu", "ThresholdedRelu", 1, with_alpha, true},
};

Texts split(std::string_view text, std::string_view separator) {
  Texts parts;
  for (size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + separator.size());
  }
  parts.push_back(text);
  return parts;
}

/// The texts that stand where the pattern has a `@`. Empty if it does not match.
Texts match(std::string_view text, std::string_view pattern) {
  const Texts literals = split(pattern, "@");
  if (!text.starts_with(literals.front())) {
    return {};
  }
  text.remove_prefix(literals.front().size());
  Texts found;
  for (const std::string_view literal : std::span(literals).subspan(1)) {
    const size_t end = literal.empty() ? text.size() : text.find(literal);
    if (end == std::string_view::npos) {
      return {};
    }
    found.push_back(text.substr(0, end));
    text.remove_prefix(end + literal.size());
  }
  return text.empty() ? found : Texts();
}

/// What one generated function loads, and stores.
class LoopNest {
 public:
  LoopNest(const KernelCall& call, const Texts& lines)
      : call_(call), allocations_(call.names("inputs")) {
    size_t length = 0;
    for (const std::string_view line : lines) {
      length += line.size();
      require(length <= kLongestFunction, line);
      if (line == "(function(){" || line == "})();") {
        is_in_formula_ = line.front() == '(';
      } else if (is_in_formula_) {
        read_formula(line);
      } else {
        read_loops(line);
      }
    }
  }

  /// One for each time that the formula names a loaded element.
  const std::vector<Use>& mentions() const { return mentions_; }
  const std::vector<Use>& stores() const { return stores_; }
  std::optional<float> parameter() const { return parameter_; }
  const Sizes& extents() const { return extents_; }

 private:
  void read_formula(std::string_view line) {
    if (const Texts option = match(line, "var @ = option['@'];"); !option.empty()) {
      parameter_ = call_.options()[option[1]].real();
      return;
    }
    const auto is_letter = [](unsigned char each) { return std::isalnum(each) != 0; };
    for (auto word = line.begin(); word != line.end();) {
      const auto end = std::find_if_not(word, line.end(), is_letter);
      if (const auto load = loads_.find(std::string_view(word, end)); load != loads_.end()) {
        require(mentions_.size() < kMostMentions, line);
        mentions_.push_back(load->second);
      }
      word = std::find_if(end, line.end(), is_letter);
    }
  }

  void read_loops(std::string_view line) {
    if (const Texts array = match(line, "var @ = input_arrays[@];"); !array.empty()) {
      arrays_[array[0]] = allocations_[number_below(array[1], allocations_.size())];
    } else if (const Texts extent = match(line, "var D@ = option['@'];"); !extent.empty()) {
      require(number_below(extent[0], kMostAxes) == extents_.size(), line);
      require(loads_.empty() && stores_.empty(), line);
      extents_.push_back(call_.extent(extent[1]));
    } else if (const Texts stride = match(line, "var @ = option['@'];"); !stride.empty()) {
      strides_[stride[0]] = call_.stride(stride[1]);
    } else if (const Texts load = match(line, "var @ = @[@];"); !load.empty()) {
      require(loads_.size() < kMostMentions, line);
      loads_[load[0]] = use_of(load[1], load[2]);
    } else if (const Texts store = match(line, "@[@] = @;"); !store.empty()) {
      require(stores_.empty(), line);
      stores_.push_back(use_of(store[0], store[1]));
    } else {
      const bool declares = line.starts_with("var ") && line.find('=') == std::string_view::npos;
      require(declares || line == "}" || line.starts_with("for (d") || line.starts_with("//"),
              line);
    }
  }

  /// An index is `0`, or a sum of terms `dK` and `dK*stride`. A loop that it omits is a broadcast.
  Use use_of(std::string_view array, std::string_view index) const {
    Use use{std::string(defined(arrays_, array)), Layout(extents_.size(), {1, 0})};
    for (const std::string_view term : index == "0" ? Texts() : split(index, " + ")) {
      const Texts factors = split(term, "*");
      require(term.starts_with('d') && factors.size() <= 2, index);
      const size_t loop = number_below(factors[0].substr(1), extents_.size());
      require(use.layout[loop].stride == 0, index);
      use.layout[loop] = {extents_[loop], factors.size() == 2 ? defined(strides_, factors[1]) : 1};
    }
    return use;
  }

  template <class T>
  static const T& defined(const std::map<std::string_view, T>& variables, std::string_view name) {
    require(variables.contains(name), name);
    return variables.at(name);
  }

  static size_t number_below(std::string_view digits, size_t limit) {
    size_t number = 0;
    const char* last = digits.data() + digits.size();
    const auto [end, error] = std::from_chars(digits.data(), last, number);
    if (error != std::errc() || end != last || number >= limit) {
      invalid("its function has the index `{:.20}`, where there are {}", digits, limit);
    }
    return number;
  }

  static void require(bool holds, std::string_view text) {
    if (!holds) {
      invalid("its function is not as the converter writes them, at `{:.80}`", text);
    }
  }

  const KernelCall& call_;
  std::vector<std::string> allocations_;
  bool is_in_formula_ = false;
  // By the names of the function's variables.
  std::map<std::string_view, std::string_view> arrays_;
  std::map<std::string_view, Size> strides_;
  std::map<std::string_view, Use> loads_;

  Sizes extents_;
  std::vector<Use> mentions_;
  std::vector<Use> stores_;
  std::optional<float> parameter_;
};

/// Whether the operands, broadcast together, have the result's shape.
bool operands_cover_result(const Step& step) {
  const Layout& result = step.outputs[0].layout;
  for (size_t axis = 0; axis < result.size(); ++axis) {
    const auto covers = [&](const Use& x) { return x.layout[axis].extent == result[axis].extent; };
    if (std::none_of(step.inputs.begin(), step.inputs.end(), covers)) {
      return false;
    }
  }
  return true;
}

/// Formulas of several operands name each once, in order. Those of one may repeat it.
std::vector<Use> operands_of(const Formula& formula, const LoopNest& nest) {
  std::vector<Use> operands = nest.mentions();
  if (formula.operands == 1) {
    const auto same = [](const Use& a, const Use& b) { return a.name == b.name; };
    operands.erase(std::unique(operands.begin(), operands.end(), same), operands.end());
  }
  if (operands.size() != formula.operands ||
      nest.parameter().has_value() != formula.has_parameter) {
    invalid("its function lacks the operands that its name calls for");
  }
  return operands;
}

}  // namespace

Functions find_functions(std::string_view source) {
  Functions functions;
  Texts* body = nullptr;
  for (std::string_view line : split(source, "\n")) {
    if (const Texts start = match(line, "@: function(@"); !start.empty()) {
      body = &(functions[start[0]] = {});
    } else if (line.starts_with("},")) {
      body = nullptr;
    } else if (const size_t indent = line.find_first_not_of(' ');
               body != nullptr && indent != std::string_view::npos) {
      body->push_back(line.substr(indent));
    }
  }
  return functions;
}

std::optional<Step> read_elementwise(const KernelCall& call, const Functions& functions) {
  const std::string_view name = without_digest(call.kernel());
  const Formula* formula = std::find_if(std::begin(kFormulas), std::end(kFormulas),
                                        [&](const Formula& each) { return each.kernel == name; });
  if (formula == std::end(kFormulas)) {
    return std::nullopt;
  }
  const auto function = functions.find(call.kernel());
  if (function == functions.end()) {
    invalid("kernel_source lacks its function");
  }
  const LoopNest nest(call, function->second);
  if (nest.stores().size() != 1 || extents_of(nest.stores()[0].layout) != nest.extents()) {
    invalid("its function must store one element in each turn of its loops");
  }
  const float p = nest.parameter().value_or(0);
  const auto emit = [formula, p](Emitter& graph, const Step& step, const Ids& x) {
    tenon_id y = formula->emit != nullptr ? formula->emit(graph, formula->op, x, p)
                                          : graph.node(formula->op, x);
    if (!operands_cover_result(step)) {
      y = graph.node("Expand", {y, graph.sizes(extents_of(step.outputs[0].layout))});
    }
    return Ids{y};
  };
  return Step{operands_of(*formula, nest), nest.stores(), emit, /*takes_any_shape=*/true};
}

}  // namespace tenon::webdnn
