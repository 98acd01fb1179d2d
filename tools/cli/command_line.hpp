// Commands that repeat this one, for a child process or for the user to copy.
#pragma once

#include <string>
#include <vector>

#include "tools/cli/arguments.hpp"

namespace tenon::cli {

/// The options of every command that reproduce these, --backend and --json aside.
std::vector<std::string> words_of(const CommonArguments& common);
/// Quoted for a POSIX shell.
std::string command_line(const std::vector<std::string>& words);

}  // namespace tenon::cli
