#include "spec/expression.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

#include "support/suggestion.hpp"

namespace tenon::spec {
namespace {

constexpr int kDeepestNesting = 32;
constexpr size_t kLongestQuote = 120;

/// From the loosest binding to the tightest. A sign comes before any that it starts with.
/// Never freed: a spec may be read while static objects are destroyed.
const auto& kOperatorLevels = *new std::array<std::vector<std::string_view>, 5>{
    {{"||"}, {"&&"}, {"==", "!=", "<=", ">=", "<", ">"}, {"+", "-"}, {"*", "//", "/", "%"}}};

}  // namespace

/// Recursive descent, which writes each step after those of its arguments.
class Expression::Parser {
 public:
  Parser(std::string_view text, const std::vector<std::string>& visible)
      : rest_(text), visible_(visible) {}

  std::vector<Step> parse() && {
    operation(0);
    if (!peek().empty()) {
      expected("an operator");
    }
    return std::move(steps_);
  }

 private:
  std::string_view peek() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_;
  }

  bool accept(std::string_view token) {
    const bool found = peek().starts_with(token);
    rest_.remove_prefix(found ? token.size() : 0);
    return found;
  }

  void expect(std::string_view token) {
    if (!accept(token)) {
      expected(fmt::format("'{}'", token));
    }
  }

  [[noreturn]] void expected(const std::string& what) {
    reject(peek().empty() ? fmt::format("expected {} at its end", what)
                          : fmt::format("expected {} at '{}'", what, rest_.substr(0, 20)));
  }

  void apply(std::string_view function, size_t argument_count) {
    steps_.push_back({find_function(function), argument_count});
  }

  void operation(size_t level) {
    if (level == kOperatorLevels.size()) {
      return operand();
    }
    const std::vector<std::string_view>& signs = kOperatorLevels[level];
    const auto next_sign = [&] {
      return std::find_if(signs.begin(), signs.end(), [&](auto sign) { return accept(sign); });
    };
    operation(level + 1);
    for (auto sign = next_sign(); sign != signs.end(); sign = next_sign()) {
      const size_t right_side = steps_.size();
      operation(level + 1);
      apply(*sign, 2);
      if (*sign == "&&" || *sign == "||") {
        const Step guard{.number = *sign == "||" ? 1.0 : 0.0,
                         .guarded = steps_.size() - right_side};
        steps_.insert(steps_.begin() + static_cast<ptrdiff_t>(right_side), guard);
      }
    }
  }

  void operand() {
    if (++depth_ > kDeepestNesting) {
      reject(fmt::format("it is nested more than {} deep", kDeepestNesting));
    }
    if (accept("-")) {
      operand();
      apply("-x", 1);
    } else {
      primary();
      while (accept("[")) {
        subscript();
      }
    }
    --depth_;
  }

  void primary() {
    if (accept("(")) {
      operation(0);
      expect(")");
    } else if (accept("[")) {
      apply("[x]", arguments("]"));
    } else if (peek().find_first_of("0123456789.") == 0) {
      literal();
    } else if (peek().find_first_of(kNameCharacters) == 0) {
      name_or_call();
    } else {
      expected("a number or a name");
    }
  }

  void literal() {
    const std::optional<double> value = take_number(rest_);
    if (!value) {
      expected("a number that a double can hold");
    }
    steps_.push_back({.number = *value});
  }

  void name_or_call() {
    const std::string name(
        rest_.substr(0, rest_.find_first_not_of("." + std::string(kNameCharacters))));
    rest_.remove_prefix(name.size());
    if (accept("(")) {
      return call(name);
    }
    if (std::find(visible_.begin(), visible_.end(), name) == visible_.end()) {
      reject(fmt::format("'{}' is not known here; {}", name, suggestion(name, visible_)));
    }
    steps_.push_back({.name = name});
  }

  void call(const std::string& name) {
    const Function* function = find_function(name);
    if (function == nullptr) {
      reject(
          fmt::format("there is no function '{}'; {}", name, suggestion(name, function_names())));
    }
    const size_t count = arguments(")");
    if (count < function->least_arguments || count > function->most_arguments) {
      reject(fmt::format("{} cannot take {} argument{}", name, count, count == 1 ? "" : "s"));
    }
    apply(name, count);
  }

  size_t arguments(std::string_view closing) {
    if (accept(closing)) {
      return 0;
    }
    size_t count = 0;
    do {
      operation(0);
      ++count;
    } while (accept(","));
    expect(closing);
    return count;
  }

  void subscript() {
    const auto bound_or = [this](std::string_view follower, double omitted) {
      if (peek().starts_with(follower)) {
        steps_.push_back({.number = omitted});
      } else {
        operation(0);
      }
    };
    bound_or(":", 0);
    if (accept(":")) {
      bound_or("]", std::numeric_limits<int32_t>::max());
      apply("x[i:j]", 3);
    } else {
      apply("x[i]", 2);
    }
    expect("]");
  }

  std::string_view rest_;
  const std::vector<std::string>& visible_;
  std::vector<Step> steps_;
  int depth_ = 0;
};

Expression::Expression(std::string text, std::string place, const std::vector<std::string>& visible)
    : text_(std::move(text)), place_(std::move(place)) {
  try {
    steps_ = Parser(text_, visible).parse();
  } catch (const Error& error) {
    fail(error.what());
  }
}

std::optional<Term> Expression::evaluate(const Scope& scope) const {
  std::vector<Term> stack;
  try {
    for (size_t at = 0; at < steps_.size(); ++at) {
      const Step& step = steps_[at];
      if (step.guarded > 0) {
        const Number left = stack.back().number();
        if (!left.is_known() || (left.value != 0) == (step.number != 0)) {
          stack.back() = left.is_known() ? Number{step.number} : Number::unknown();
          at += step.guarded;
        }
      } else if (step.function != nullptr) {
        Term result = step.function->apply(std::span(stack).last(step.argument_count));
        stack.erase(stack.end() - static_cast<ptrdiff_t>(step.argument_count), stack.end());
        stack.push_back(std::move(result));
      } else if (step.name.empty()) {
        stack.emplace_back(Number{step.number});
      } else if (const auto found = scope.find(step.name); found != scope.end()) {
        stack.push_back(found->second);
      } else {
        return std::nullopt;
      }
    }
  } catch (const Error& error) {
    fail(error.what());
  }
  return std::move(stack.back());
}

Number Expression::number(const Scope& scope) const {
  const Term term = evaluate(scope).value_or(Number::unknown());
  if (term.is_list) {
    fail("expected a number, got the list " + to_string(term.items));
  }
  return term.number();
}

std::vector<std::string> Expression::names() const {
  std::vector<std::string> names;
  for (const Step& step : steps_) {
    if (!step.name.empty()) {
      names.push_back(step.name);
    }
  }
  return names;
}

void Expression::fail(const std::string& problem) const {
  reject(fmt::format("{} = \"{}{}\": {}", place_, text_.substr(0, kLongestQuote),
                     text_.size() > kLongestQuote ? "..." : "", problem));
}

}  // namespace tenon::spec
