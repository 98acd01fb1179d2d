// Standard output and standard error. Names come from untrusted models, so all that is printed here
// passes through printable().
#pragma once

#include <string>
#include <string_view>
#include <system_error>
#include <vector>

namespace tenon::cli {

/// Standard output takes no more, so the command ends.
class OutputError : public std::system_error {
 public:
  using std::system_error::system_error;
};

// These three throw OutputError.
void print_line(std::string_view line = {});
/// For a document that has been made printable in its own way.
void print_verbatim(std::string_view text);
void flush_output();

/// Writes "tenon: KIND: MESSAGE" to standard error.
void report(std::string_view kind, std::string_view message);

/// Rows of cells in aligned columns.
class Table {
 public:
  /// One letter for each column: 'l' aligns it left, and 'r' right.
  explicit Table(std::string alignment) : alignment_(std::move(alignment)) {}

  void add(std::vector<std::string> row);
  void print(size_t indent = 2) const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace tenon::cli
