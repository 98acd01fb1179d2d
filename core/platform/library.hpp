// Shared libraries.
#pragma once

#include <string>

namespace tenon {

/// Whether the file is named as this platform's loadable libraries are.
bool has_library_extension(const std::string& path);

/// Loads a library for the rest of the process's life, and returns the address of one symbol, or
/// null if it has none so named. Throws TENON_ERROR_UNAVAILABLE with the loader's reason.
void* load_symbol(const std::string& path, const char* symbol);

/// The folder that holds libtenon itself.
const std::string& own_library_folder();
std::string probe_program();

}  // namespace tenon
