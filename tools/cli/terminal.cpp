#include "tools/cli/terminal.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>

#include "sdk/support/unicode.hpp"
#include "tools/cli/progress.hpp"

namespace tenon::cli {
namespace {

constexpr size_t kLongestCell = 1000;
/// A longer cell pushes its own row aside, and leaves the others as they are.
constexpr size_t kWidestAlignedCell = 80;

/// The errno of a write that has failed. A log message may meet it, where nothing can be thrown.
std::atomic<int> output_failure = 0;

void note_write(bool succeeded) {
  if (!succeeded) {
    output_failure = errno != 0 ? errno : EIO;
  }
}

void require_output() {
  if (output_failure != 0) {
    throw OutputError(output_failure, std::generic_category(), "cannot write to standard output");
  }
}

}  // namespace

void print_line(std::string_view line) {
  print_verbatim(printable(line) + '\n');
}

void print_verbatim(std::string_view text) {
  note_write(std::fwrite(text.data(), 1, text.size(), stdout) == text.size());
  require_output();
}

void flush_output() {
  note_write(std::fflush(stdout) == 0);
  require_output();
}

void report(std::string_view kind, std::string_view message) {
  erase_progress();
  note_write(std::fflush(stdout) == 0);
  std::fputs(fmt::format("tenon: {}: {}\n", kind, printable_message(message)).c_str(), stderr);
}

void Table::add(std::vector<std::string> row) {
  row.resize(alignment_.size());
  for (std::string& cell : row) {
    cell = printable(shortened(cell, kLongestCell));
  }
  rows_.push_back(std::move(row));
}

void Table::print(size_t indent) const {
  std::vector<size_t> widths(alignment_.size());
  for (const auto& row : rows_) {
    for (size_t column = 0; column < row.size(); ++column) {
      const size_t width = character_count(row[column]);
      widths[column] = std::max(widths[column], width <= kWidestAlignedCell ? width : 1);
    }
  }
  for (const auto& row : rows_) {
    std::string line(indent, ' ');
    for (size_t column = 0; column < row.size(); ++column) {
      const size_t filled = std::min(character_count(row[column]), widths[column]);
      const std::string padding(widths[column] - filled, ' ');
      line += alignment_[column] == 'r' ? padding + row[column] : row[column] + padding;
      line += widths[column] == 0 ? "" : "  ";
    }
    print_line(line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

}  // namespace tenon::cli
