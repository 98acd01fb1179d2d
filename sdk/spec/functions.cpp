#include "spec/functions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <sstream>

namespace tenon::spec {
namespace {

using Terms = std::span<const Term>;

constexpr size_t kMany = SIZE_MAX;
constexpr double kLargestExact = 9007199254740992.0;  // 2^53

/// The whole number that a value only misses by rounding, as n / 49 * 49 may; or else the value.
double settled(double value) {
  constexpr double kRoundingError = 1e-15;
  const double nearest = std::round(value);
  return std::abs(value - nearest) <= std::abs(nearest) * kRoundingError ? nearest : value;
}

double divided(double dividend, double divisor) {
  if (divisor == 0) {
    reject("division by zero");
  }
  return dividend / divisor;
}

double floor_divided(double dividend, double divisor) {
  return std::floor(settled(divided(dividend, divisor)));
}

Number checked(double result) {
  if (!std::isfinite(result)) {
    reject("a result overflows, or is not a number");
  }
  return {settled(result)};
}

template <auto Compute>
Term unary(Terms terms) {
  const Number operand = terms[0].number();
  return operand.is_known() ? checked(Compute(operand.value)) : Number::unknown();
}

/// Combines two or more numbers, from left to right.
template <auto Compute>
Term folded(Terms terms) {
  Number result = terms[0].number();
  for (const Term& term : terms.subspan(1)) {
    const Number next = term.number();
    const bool known = result.is_known() && next.is_known();
    result = known ? checked(Compute(result.value, next.value)) : Number::unknown();
  }
  return result;
}

constexpr auto kModulo = [](double a, double b) { return a - floor_divided(a, b) * b; };
constexpr auto kSmaller = [](double a, double b) { return std::min(a, b); };
constexpr auto kLarger = [](double a, double b) { return std::max(a, b); };
constexpr auto kCeiling = [](double a) { return std::ceil(a); };
constexpr auto kFloor = [](double a) { return std::floor(a); };
constexpr auto kSquareRoot = [](double a) { return std::sqrt(a); };

/// Of two numbers or two lists.
template <bool kWanted>
Term equality(Terms terms) {
  if (terms[0].is_list != terms[1].is_list) {
    reject("a list is compared with a number");
  }
  const Numbers& left = terms[0].items;
  const Numbers& right = terms[1].items;
  bool equal = left.size() == right.size();
  bool certain = true;
  for (size_t index = 0; equal && index < left.size(); ++index) {
    const bool known = left[index].is_known() && right[index].is_known();
    equal = !known || left[index].value == right[index].value;
    certain = certain && known;
  }
  return equal && !certain ? Number::unknown() : Number{equal == kWanted ? 1.0 : 0.0};
}

/// A list among the items gives its own items.
Term joined(Terms terms) {
  Numbers list;
  for (const Term& term : terms) {
    list.insert(list.end(), term.items.begin(), term.items.end());
  }
  return list;
}

/// Counts a negative index from the end.
double position(Number index, const Numbers& list) {
  if (!index.is_known() || index.value != std::floor(index.value)) {
    reject("an index must be a whole number that is known when the model loads");
  }
  return index.value < 0 ? index.value + static_cast<double>(list.size()) : index.value;
}

Term item_at(Terms terms) {
  const Numbers& list = terms[0].list();
  const Number index = terms[1].number();
  if (!index.is_known()) {
    return Number::unknown();
  }
  const double place = position(index, list);
  if (place < 0 || place >= static_cast<double>(list.size())) {
    reject(fmt::format("{} has no item {}", to_string(list), index.value));
  }
  return list[static_cast<size_t>(place)];
}

Term slice(Terms terms) {
  const Numbers& list = terms[0].list();
  const auto length = static_cast<double>(list.size());
  const double start = std::clamp(position(terms[1].number(), list), 0.0, length);
  const double end = std::clamp(position(terms[2].number(), list), start, length);
  return Numbers(list.begin() + static_cast<int>(start), list.begin() + static_cast<int>(end));
}

Term broadcast_all(Terms terms) {
  Numbers shape;
  for (const Term& term : terms) {
    shape = broadcast(shape, term.list());
  }
  return shape;
}

Term product_of_list(Terms terms) {
  return product(terms[0].list());
}

constexpr Function kFunctions[] = {
    {"+", 2, 2, folded<std::plus<>{}>},
    {"-", 2, 2, folded<std::minus<>{}>},
    {"*", 2, 2, folded<std::multiplies<>{}>},
    {"/", 2, 2, folded<divided>},
    {"//", 2, 2, folded<floor_divided>},
    {"%", 2, 2, folded<kModulo>},
    {"==", 2, 2, equality<true>},
    {"!=", 2, 2, equality<false>},
    {"<", 2, 2, folded<std::less<>{}>},
    {"<=", 2, 2, folded<std::less_equal<>{}>},
    {">", 2, 2, folded<std::greater<>{}>},
    {">=", 2, 2, folded<std::greater_equal<>{}>},
    {"&&", 2, 2, folded<std::logical_and<>{}>},
    {"||", 2, 2, folded<std::logical_or<>{}>},
    {"-x", 1, 1, unary<std::negate<>{}>},
    {"[x]", 0, kMany, joined},
    {"x[i]", 2, 2, item_at},
    {"x[i:j]", 3, 3, slice},
    {"broadcast", 1, kMany, broadcast_all},
    {"ceil", 1, 1, unary<kCeiling>},
    {"floor", 1, 1, unary<kFloor>},
    {"max", 2, kMany, folded<kLarger>},
    {"min", 2, kMany, folded<kSmaller>},
    {"product", 1, 1, product_of_list},
    {"sqrt", 1, 1, unary<kSquareRoot>},
};

}  // namespace

Number Term::number() const {
  if (is_list) {
    reject("expected a number, got the list " + to_string(items));
  }
  return items.front();
}

const Numbers& Term::list() const {
  if (!is_list) {
    reject("expected a list, such as a shape, got a number");
  }
  return items;
}

const Function* find_function(std::string_view name) {
  const auto* found = std::find_if(std::begin(kFunctions), std::end(kFunctions),
                                   [name](const Function& each) { return each.name == name; });
  return found != std::end(kFunctions) ? found : nullptr;
}

std::vector<std::string> function_names() {
  std::vector<std::string> names;
  for (const Function& function : kFunctions) {
    if (function.name.find_first_not_of("abcdefghijklmnopqrstuvwxyz") == std::string_view::npos) {
      names.emplace_back(function.name);
    }
  }
  return names;
}

int64_t rounded_up(double value) {
  if (!(std::abs(value) < kLargestExact)) {
    reject(fmt::format("{} overflows the whole numbers that can be counted exactly", value));
  }
  return static_cast<int64_t>(std::ceil(settled(value)));
}

Numbers broadcast(const Numbers& left, const Numbers& right) {
  const bool left_is_longer = left.size() >= right.size();
  Numbers shape = left_is_longer ? left : right;
  const Numbers& other = left_is_longer ? right : left;
  for (size_t back = 1; back <= other.size(); ++back) {
    Number& size = shape[shape.size() - back];
    const Number next = other[other.size() - back];
    if (next.is_known() && next.value == 1) {
      continue;
    }
    if (size.is_known() ? size.value == 1 : next.is_known()) {
      size = next;
    } else if (!size.is_known() && size.id != next.id) {
      size = Number::unknown();
    } else if (next.is_known() && size.value != next.value) {
      reject(fmt::format("{} and {} do not broadcast", to_string(left), to_string(right)));
    }
  }
  return shape;
}

Number product(const Numbers& factors) {
  const std::vector<Term> terms(factors.begin(), factors.end());
  return terms.empty() ? Number{1} : folded<std::multiplies<>{}>(terms).number();
}

std::optional<double> take_number(std::string_view& text) {
  // A stream, since Apple's library has no from_chars for doubles.
  constexpr size_t kLongestNumber = 400;  // or "1+1+1+..." would take quadratic time
  std::string_view digits = text.substr(0, kLongestNumber);
  digits = digits.substr(0, digits.find_first_not_of("0123456789.eE+-"));
  std::istringstream stream{std::string(digits)};
  stream.imbue(std::locale::classic());
  stream.exceptions(std::ios::badbit);
  double value = 0;
  if (!(stream >> value)) {
    return std::nullopt;
  }
  text.remove_prefix(stream.eof() ? digits.size() : static_cast<size_t>(stream.tellg()));
  return value;
}

std::string to_string(const Numbers& list) {
  std::string text;
  for (const Number& item : list) {
    text.append(text.empty() ? "" : ", ");
    text.append(item.is_known() ? fmt::format("{}", item.value) : "?");
  }
  return "[" + text + "]";
}

void reject(const std::string& message) {
  throw Error(TENON_ERROR_INVALID_MODEL, message);
}

}  // namespace tenon::spec
