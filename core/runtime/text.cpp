#include "core/runtime/text.hpp"

#include <algorithm>

namespace tenon {
namespace {

/// Counts insertions, deletions, replacements and swaps of neighbours.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<size_t>> cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      const size_t replaced = cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      cost[i][j] = std::min({replaced, cost[i - 1][j] + 1, cost[i][j - 1] + 1});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

}  // namespace

std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') {
      letter = static_cast<char>(letter - 'A' + 'a');
    }
  }
  return result;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n\f\v";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::string_view unquote(std::string_view text) {
  const bool opens = text.starts_with('"') || text.starts_with('\'');
  return opens && text.find(text[0], 1) == text.size() - 1 ? text.substr(1, text.size() - 2) : text;
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_of(separators, start), text.size());
    if (const std::string_view piece = trim(text.substr(start, end - start)); !piece.empty()) {
      pieces.emplace_back(piece);
    }
    start = end + 1;
  }
  return pieces;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  std::string result;
  for (size_t index = 0; index < pieces.size(); ++index) {
    result.append(index > 0 ? separator : "").append(pieces[index]);
  }
  return result;
}

std::string nearest_match(std::string_view name, const std::vector<std::string>& candidates) {
  // The distance is quadratic, and names may come from a model.
  constexpr size_t kLongestCompared = 256;
  const std::string typed = lowercase(name.substr(0, kLongestCompared));
  std::string nearest;
  size_t least = std::max<size_t>(typed.size() / 3, 1) + 1;
  for (const std::string& candidate : candidates) {
    const size_t distance = edit_distance(typed, lowercase(candidate.substr(0, kLongestCompared)));
    if (distance < least) {
      least = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

std::string suggestion(std::string_view name, const std::vector<std::string>& candidates) {
  const std::string nearest = nearest_match(name, candidates);
  return nearest.empty() ? "expected one of: " + join(candidates, ", ")
                         : "did you mean '" + nearest + "'?";
}

}  // namespace tenon
