#include <algorithm>
#include <cstdlib>
#include <vector>

#include "tests/fuzz/support/mutators.hpp"

namespace tenon::fuzz {
namespace {

/// Every key and value, at any depth. Text that is not JSON gives whatever looks like one.
std::vector<std::string_view> json_values_in(std::string_view text) {
  std::vector<std::string_view> values;
  std::vector<size_t> open;
  for (size_t start = 0, end = 1; start < text.size(); start = end++) {
    const char first = text[start];
    if (first == '{' || first == '[') {
      open.push_back(start);
    } else if ((first == '}' || first == ']') && !open.empty()) {
      values.push_back(text.substr(open.back(), end - open.back()));
      open.pop_back();
    } else if (first == '"') {
      while (end < text.size() && text[end++] != '"') {
        end += text[end - 1] == '\\' ? 1 : 0;
      }
      values.push_back(text.substr(start, end - start));
    } else if (first > ' ' && first != ',' && first != ':') {
      end = std::min(text.find_first_of(",]} \n", end), text.size());
      values.push_back(text.substr(start, end - start));
    }
  }
  return values;
}

char json_kind_of(std::string_view value) {
  return value.find_first_of("{[\"") == 0 ? value.front() : '0';
}

std::string mutated_json_string(std::string_view value) {
  std::string inside = mutated_bytes(value.substr(1, value.size() - 2));
  std::erase_if(inside, [](unsigned char letter) { return letter < ' ' || letter > '~'; });
  return '"' + inside + '"';
}

std::string json_replacement(std::string_view value, const std::vector<std::string_view>& others,
                             Dice& dice) {
  constexpr const char* kOddities[] = {"null", "true", "false", "\"\"", "[]", "{}", "0.5", "1e39"};
  const char kind = json_kind_of(value);
  if (dice.one_in(16)) {
    return std::string(dice.one_in(2) ? dice.pick(kOddities) : dice.pick(others));
  }
  if (kind == '0' && !dice.one_in(4)) {
    return std::to_string(dice.telling_number(std::atoll(std::string(value).c_str())));
  }
  if (kind == '"' && dice.one_in(2)) {
    return mutated_json_string(value);
  }
  while (true) {
    if (const std::string_view other = dice.pick(others); json_kind_of(other) == kind) {
      return std::string(other);
    }
  }
}

}  // namespace

std::string mutated_json(std::string_view text, Dice& dice) {
  const std::vector<std::string_view> values = json_values_in(text);
  std::string result(text);
  if (values.empty()) {
    return result;
  }
  const auto follower = [text](std::string_view value) {
    return text.substr(value.data() + value.size() - text.data(), 1);
  };
  std::string_view value = dice.pick(values);
  // Keys get a turn too, but a new one is seldom more than a missing one.
  for (int tries = 0; tries < 3 && follower(value) == ":"; ++tries) {
    value = dice.pick(values);
  }
  const size_t start = value.data() - text.data();
  const size_t before = text.substr(0, start).find_last_not_of(" \n");
  const bool is_item =
      before != std::string_view::npos && text[before] != ':' && follower(value) != ":";
  if (is_item && dice.one_in(4)) {
    return result.insert(start, std::string(value) + ",");
  }
  if (is_item && text[before] == ',' && dice.one_in(3)) {
    return result.erase(before, start + value.size() - before);
  }
  return result.replace(start, value.size(), json_replacement(value, values, dice));
}

}  // namespace tenon::fuzz
