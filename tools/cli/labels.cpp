#include "tools/cli/labels.hpp"

#include <algorithm>

#include "sdk/support/lookalike.hpp"
#include "sdk/support/unicode.hpp"
#include "tools/cli/files.hpp"
#include "tools/cli/text.hpp"

namespace tenon::cli {
namespace {

/// A comment's '#' has a blank on each side, unlike those of "C#" and "room #4", and is not quoted.
std::string_view without_trailing_comment(std::string_view line) {
  const bool is_quoted = line.starts_with('"') || line.starts_with('\'');
  const size_t start = is_quoted ? line.find(line.front(), 1) : 0;
  return trim(line.substr(0, std::min(line.find(" # ", start), line.find("\t# ", start))));
}

std::string label_in(std::string_view line) {
  line = without_trailing_comment(line);
  if (line.size() < 2 || !line.starts_with('"') || !line.ends_with('"')) {
    return std::string(unquote(line));
  }
  // A spreadsheet doubles the quotes inside a cell.
  const std::string_view inside = line.substr(1, line.size() - 2);
  std::string name;
  for (size_t at = 0; at < inside.size(); ++at) {
    name += inside[at];
    at += inside.substr(at).starts_with("\"\"") ? 1 : 0;
  }
  return std::string(trim(name));
}

}  // namespace

Labels::Labels(const std::string& path) {
  const std::string bytes = read_file(path);
  const Lookalike* other = find_lookalike(std::as_bytes(std::span(bytes)));
  if (other != nullptr && other->kind != Lookalike::kForeign) {
    bad_input("{}: the file is {}", path, other->description);
  }
  const std::string text = decoded_text(bytes);
  if (text.find('\0') != std::string::npos) {
    bad_input("{}: expected labels, one a line, but got binary data; save it as UTF-8 text", path);
  }
  for (const std::string& line : split(text, '\n')) {
    lines_.emplace_back(trim(line));
  }
  while (!lines_.empty() && lines_.back().empty()) {
    lines_.pop_back();
  }
}

std::optional<std::vector<std::string>> Labels::for_classes(size_t count) const {
  std::vector<std::string> lines = lines_;
  if (lines.size() != count) {
    std::erase(lines, "");
  }
  if (lines.size() != count) {
    std::erase_if(lines, [](const std::string& line) { return line.starts_with('#'); });
  }
  if (lines.size() != count) {
    return std::nullopt;
  }
  std::transform(lines.begin(), lines.end(), lines.begin(), label_in);
  return lines;
}

size_t Labels::size() const {
  return lines_.size() - std::count(lines_.begin(), lines_.end(), "");
}

}  // namespace tenon::cli
