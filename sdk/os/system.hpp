// The system's conventions, and the surroundings of this process. Text is UTF-8.
#pragma once

#include <string>
#include <string_view>

namespace tenon::os {

#ifdef _WIN32
inline constexpr std::string_view kStepSeparators = "/\\";
inline constexpr char kPathListSeparator = ';';
inline constexpr std::string_view kPluginSuffix = ".dll";
/// From the folder of libtenon. A Windows program finds only the libraries that lie beside it.
inline constexpr std::string_view kProbeProgram = "tenon-probe.exe";
#else
inline constexpr std::string_view kStepSeparators = "/";
inline constexpr char kPathListSeparator = ':';
inline constexpr std::string_view kPluginSuffix = ".so";
inline constexpr std::string_view kProbeProgram = "tenon/tenon-probe";
#endif

/// Empty when it is not set.
std::string environment_variable(const char* name);

// The user's folders; empty if there is none.
std::string home_folder();
std::string config_folder();
std::string cache_folder();

/// The kernel's version.
std::string system_release();

/// Until the program ends, its terminal shows UTF-8 and obeys escape sequences.
void prepare_terminal();
bool errors_go_to_terminal();
/// A write to a closed pipe, or past the limit on a file's size, then fails and raises no signal.
/// For programs only, never for a library.
void survive_failed_writes();

}  // namespace tenon::os
