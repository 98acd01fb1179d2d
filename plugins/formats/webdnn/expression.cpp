#include "expression.hpp"

#include <algorithm>
#include <charconv>

namespace tenon::webdnn {
namespace {

///   text    = sum [";"]
///   sum     = term {"+" term}
///   term    = atom {("*" | "%") atom}
///   atom    = integer | "placeholders['" label "']" | "(" sum ")"
///           | "Math.floor(" atom "/" atom ")"
class ExpressionParser {
 public:
  explicit ExpressionParser(const Field& text) : field_(text), rest_(text.text()) {}

  Size parse() {
    Size size = sum();
    accept(";");
    require(rest_.empty());
    return size;
  }

 private:
  static constexpr int kDeepest = 64;

  Size sum() {
    Size total = term();
    while (accept("+")) {
      total = total + term();
    }
    return total;
  }

  Size term() {
    Size result = atom();
    while (true) {
      if (accept("*")) {
        result = result * atom();
      } else if (accept("%")) {
        const Size divisor = atom();
        result = result - divisor * floor_quotient(result, divisor);
      } else {
        return result;
      }
    }
  }

  Size atom() {
    if (accept("placeholders['")) {
      return placeholder();
    }
    const bool is_quotient = accept("Math.floor");
    if (!is_quotient && !rest_.starts_with("(")) {
      return integer();
    }
    require(accept("(") && ++depth_ <= kDeepest);
    Size inside = is_quotient ? quotient() : sum();
    require(accept(")"));
    --depth_;
    return inside;
  }

  Size quotient() {
    const Size dividend = atom();
    require(accept("/"));
    return floor_quotient(dividend, atom());
  }

  Size placeholder() {
    const std::string label(rest_.substr(0, rest_.find('\'')));
    rest_.remove_prefix(label.size());
    // A label that began with a bracket could pass for the text of a quotient.
    require(!label.empty() && label.front() != '(' && accept("']"));
    return Size::placeholder(label);
  }

  Size integer() {
    int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    require(error == std::errc());
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
    const bool found = rest_.starts_with(token);
    rest_.remove_prefix(found ? token.size() : 0);
    return found;
  }

  void require(bool holds) const {
    if (!holds) {
      field_.reject("an expression of integers and placeholders");
    }
  }

  const Field& field_;
  std::string_view rest_;
  int depth_ = 0;
};

}  // namespace

Size read_size(const Field& field, int64_t least) {
  Size size = field.is_object() ? ExpressionParser(field["eval"]).parse() : field.integer();
  const bool is_never_positive = std::all_of(size.terms().begin(), size.terms().end(),
                                             [](const auto& term) { return term.second < 0; });
  if (size.constant().value_or(is_never_positive ? -1 : least) < least) {
    field.reject(fmt::format("{} or more", least));
  }
  return size;
}

Sizes read_sizes(const Field& list, int64_t least, std::optional<size_t> count) {
  const std::vector<Field> items = list.items();
  if (count ? items.size() != *count : items.size() > kMostAxes) {
    list.reject(count ? fmt::format("a list of {}", *count)
                      : fmt::format("a list of at most {}", kMostAxes));
  }
  Sizes sizes;
  sizes.reserve(items.size());
  for (const Field& item : items) {
    sizes.push_back(read_size(item, least));
  }
  return sizes;
}

}  // namespace tenon::webdnn
