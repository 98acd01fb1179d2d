// Small files, read and written whole.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace tenon {

/// Throws, with the path and the cause, also past `most_bytes`.
std::string read_file(const std::string& path, size_t most_bytes);
/// For a path that the user has named. It waits for the writer of a pipe.
std::string read_file_or_pipe(const std::string& path, size_t most_bytes);

/// Makes the folders that it needs. Readers see the old content or the new, never a mixture.
/// Returns whether it succeeded.
bool replace_file(const std::string& path, std::string_view content);

/// A text that changes whenever the file is rewritten or replaced. Throws unless it is a file.
std::string file_identity(const std::string& path);

}  // namespace tenon
