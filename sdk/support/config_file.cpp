#include "sdk/support/config_file.hpp"

#include <fmt/core.h>

#define BOOST_BIND_GLOBAL_PLACEHOLDERS  // or else PropertyTree prints a note about its own use
#include <algorithm>
#include <boost/property_tree/ini_parser.hpp>
#include <boost/property_tree/json_parser.hpp>
#include <sstream>

#include "sdk/support/lookalike.hpp"
#include "sdk/support/paths.hpp"
#include "sdk/support/text.hpp"
#include "sdk/support/unicode.hpp"
#include "tenon/common.hpp"

namespace tenon {
namespace {

namespace pt = boost::property_tree;

/// By default, a stream takes a lack of memory for the end of its text.
std::istringstream stream_of(const std::string& text) {
  std::istringstream stream(text);
  stream.exceptions(std::ios::badbit);
  return stream;
}

[[noreturn]] void reject_line(const std::string& path, size_t line, const std::string& problem) {
  throw Error(TENON_ERROR_INVALID_ARGUMENT, fmt::format("{}:{}: {}", path, line, problem));
}

/// A comment starts at a ';' or '#' that is outside quotes and not within a word.
std::string_view without_comment(std::string_view line) {
  const auto is_blank = [&](size_t at) {
    return at >= line.size() || trim({&line[at], 1}).empty();
  };
  for (size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    const bool starts_word = at == 0 || is_blank(at - 1) || line[at - 1] == '=';
    if ((letter == '"' || letter == '\'') && starts_word) {
      const size_t closing = line.find(letter, at + 1);
      at = closing == std::string_view::npos ? at : closing;
    } else if (line.substr(at).starts_with("“")) {
      at = std::min(line.find("”", at), line.size());
    } else if ((letter == ';' || letter == '#') &&
               (at == 0 || is_blank(at - 1) || is_blank(at + 1))) {
      return line.substr(0, at);
    }
  }
  return line;
}

/// What PropertyTree forgets about a key: it keeps no positions, and reads null as "null".
struct JsonKey {
  size_t line;
  bool is_null;
};

/// Turns into spaces what editors allow in JSON: comments, and a comma before a closing bracket.
void blank_out_extensions(std::string& text) {
  size_t comma = std::string::npos;  // while nothing has come after it
  bool in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (in_string) {
      in_string = letter != '"';
      at += letter == '\\' ? 1 : 0;
    } else if (text.compare(at, 2, "//") == 0 || text.compare(at, 2, "/*") == 0) {
      const std::string_view closing = text[at + 1] == '/' ? "\n" : "*/";
      const size_t end = std::min(text.find(closing, at + 2), text.size() - closing.size());
      const auto is_in_line = [](char each) { return each != '\n'; };
      std::replace_if(text.begin() + at, text.begin() + end + closing.size(), is_in_line, ' ');
    } else if (letter != ' ' && letter != '\t' && letter != '\n') {
      if ((letter == '}' || letter == ']') && comma != std::string::npos) {
        text[comma] = ' ';
      }
      comma = letter == ',' ? at : std::string::npos;
      in_string = letter == '"';
    }
  }
}

/// Finds the keys, in order, by the colon that follows each.
std::vector<JsonKey> scan_json(const std::string& text, const std::string& path) {
  constexpr int kDeepestNesting = 16;  // its parser is recursive
  std::vector<JsonKey> keys;
  size_t line = 1;
  int depth = 0;
  bool in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '\n') {
      ++line;
    } else if (letter == '"') {
      in_string = !in_string;
    } else if (in_string) {
      at += letter == '\\' ? 1 : 0;
    } else if (letter == ':') {
      keys.push_back({line, false});
    } else if (letter == 'n' && !keys.empty()) {
      keys.back().is_null = true;  // no other bare word has this letter
    } else if (letter == '}' || letter == ']') {
      --depth;
    } else if ((letter == '{' || letter == '[') && ++depth > kDeepestNesting) {
      reject_line(path, line, "the JSON is nested too deeply");
    }
  }
  return keys;
}

class ConfigFileReader {
 public:
  ConfigFileReader(std::string path, std::vector<Setting>& settings)
      : path_(std::move(path)), settings_(settings) {}

  void read(std::string_view bytes) {
    if (const Lookalike* other = find_lookalike(std::as_bytes(std::span(bytes)));
        other != nullptr && other->kind != Lookalike::kForeign) {
      reject(fmt::format("the file is {}", other->description));
    }
    const std::string text = decoded_text(bytes);
    if (text.find('\0') != std::string::npos) {
      reject("expected INI or JSON text, got binary data");
    }
    const std::string_view content = trim(text);
    const bool named_json = lowercase(extension_of(path_)) == "json";
    if (content.starts_with('{') || content.starts_with('/') || (named_json && !content.empty())) {
      read_json(text);
    } else {
      read_ini(text);
    }
  }

 private:
  [[noreturn]] void reject(const std::string& problem) const { reject_line(path_, line_, problem); }

  void add(const std::string& key, std::vector<std::string> values, bool is_list) {
    settings_.push_back({section_, key, std::move(values), fmt::format("{}:{}", path_, line_),
                         folder_of(path_), is_list});
  }

  /// Line by line, so that each value knows its own, and a section or a key may be repeated.
  void read_ini(const std::string& text) {
    std::istringstream lines = stream_of(text);
    for (std::string raw; std::getline(lines, raw); ++line_) {
      const std::string line(trim(without_comment(raw)));
      if (!line.starts_with('[')) {
        read_ini_key(line);
      } else if (line.find(']') == line.size() - 1 && line.size() > 2) {
        section_ = lowercase(trim(line.substr(1, line.size() - 2)));
      } else {
        reject(fmt::format("expected '[section]', got '{:.80}'", line));
      }
    }
  }

  void read_ini_key(const std::string& line) {
    pt::ptree keys;
    try {
      std::istringstream stream = stream_of(line);
      pt::read_ini(stream, keys);
    } catch (const pt::ini_parser_error&) {
      reject(fmt::format("expected 'key = value', got '{:.80}'", line));
    }
    for (const auto& [key, value] : keys) {
      if (section_.empty()) {
        reject(fmt::format("expected a section, such as [runtime], before '{:.80}'", line));
      }
      add(std::string(unquote(trim(key))), {std::string(unquote(trim(value.data())))}, false);
    }
  }

  void read_json(std::string text) {
    blank_out_extensions(text);
    const std::vector<JsonKey> scanned = scan_json(text, path_);
    pt::ptree sections;
    try {
      std::istringstream stream = stream_of(text);
      pt::read_json(stream, sections);
    } catch (const pt::json_parser_error& error) {
      line_ = error.line();
      reject("invalid JSON: " + error.message());
    }
    if (!trim(text).starts_with('{')) {
      reject("expected an object of sections, such as {\"runtime\": {...}}");
    }
    size_t next_key = 0;
    for (const auto& [section, keys] : sections) {
      line_ = scanned.at(next_key++).line;
      section_ = lowercase(section);
      if (!keys.data().empty() || keys.count("") > 0) {
        reject(fmt::format("expected a section, with an object of keys, for '{}'", section));
      }
      for (const auto& [key, value] : keys) {
        const JsonKey& found = scanned.at(next_key++);
        line_ = found.line;
        if (!found.is_null) {
          read_json_key(key, value);
        } else if (!value.empty()) {
          reject(fmt::format("{}.{}: expected a list of values, got a null in it", section_, key));
        }
      }
    }
  }

  void read_json_key(const std::string& key, const pt::ptree& value) {
    std::vector<std::string> items;
    for (const auto& [name, item] : value) {
      if (!name.empty() || !item.empty()) {
        reject(fmt::format("{}.{}: expected a value or a list of values, got a nested structure",
                           section_, key));
      }
      items.push_back(item.data());
    }
    add(key, value.empty() ? std::vector{value.data()} : items, !value.empty());
  }

  std::string path_;
  std::vector<Setting>& settings_;
  std::string section_;
  size_t line_ = 1;
};

}  // namespace

void parse_config_file(const std::string& path, std::string_view bytes,
                       std::vector<Setting>& settings) {
  ConfigFileReader(path, settings).read(bytes);
}

}  // namespace tenon
