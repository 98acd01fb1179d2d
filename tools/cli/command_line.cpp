#include "tools/cli/command_line.hpp"

#include <algorithm>
#include <cctype>

#include "sdk/support/text.hpp"

namespace tenon::cli {
namespace {

std::string quoted_for_shell(const std::string& word) {
  const auto is_plain = [](unsigned char character) {
    return std::isalnum(character) != 0 ||
           std::string_view("/.-_=:,+@").find(character) != std::string_view::npos;
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), is_plain)) {
    return word;
  }
  std::string quoted = "'";
  for (const char character : word) {
    quoted += character == '\'' ? std::string("'\\''") : std::string(1, character);
  }
  return quoted + "'";
}

}  // namespace

std::vector<std::string> words_of(const CommonArguments& common) {
  std::vector<std::string> words;
  if (common.threads) {
    words.insert(words.end(), {"--threads", *common.threads});
  }
  if (common.config) {
    words.insert(words.end(), {"--config", *common.config});
  }
  for (const std::string& folder : common.plugin_dirs) {
    words.insert(words.end(), {"--plugin-dir", folder});
  }
  for (const std::string& setting : common.settings) {
    words.insert(words.end(), {"--set", setting});
  }
  if (common.verbose) {
    words.emplace_back("--verbose");
  }
  return words;
}

std::string command_line(const std::vector<std::string>& words) {
  std::vector<std::string> quoted(words.size());
  std::transform(words.begin(), words.end(), quoted.begin(), quoted_for_shell);
  return join(quoted, " ");
}

}  // namespace tenon::cli
