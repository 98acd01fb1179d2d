// What the command line asks for.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tenon::cli {

enum class ExitStatus { kSuccess = 0, kFailure = 1, kBadInput = 2 };

struct CommonArguments {
  std::optional<std::string> backends;
  bool strict = false;
  std::optional<std::string> threads;
  std::optional<std::string> config;
  std::vector<std::string> plugin_dirs;
  std::vector<std::string> settings;  ///< SECTION.KEY=VALUE
  bool json = false;
  bool verbose = false;
};

struct InputArguments {
  std::vector<std::string> files;                      ///< [NAME=]FILE
  std::map<std::string, std::string> picture_options;  ///< Values by name, such as "--scale".
};

/// An element is right when |actual - expected| <= atol + rtol * |expected|.
struct Tolerance {
  double rtol = 1e-3;
  double atol = 1e-5;
  std::optional<double> l2;  ///< When set, the limit on a whole tensor's relative error instead.
};

struct Arguments {
  ExitStatus (*command)(const Arguments&) = nullptr;
  CommonArguments common;
  std::string model;
  InputArguments inputs;
  std::vector<std::string> dims;  ///< NAME=N

  struct {
    std::optional<std::string> output_dir;
    std::string output_format = "npy";
    std::optional<std::string> output_range;
    size_t top = 0;
    size_t bottom = 0;
    std::optional<std::string> labels;
  } run;
  struct {
    bool nodes = false;
    bool dot = false;
  } inspect;
  struct {
    double seconds = 2;
    bool profile = false;
    std::optional<std::string> trace;
  } bench;
  struct {
    std::vector<std::string> folders;
    Tolerance tolerance;
  } check;
  struct {
    std::string folder;
    std::string encoding = "raw";
  } convert;
  struct {
    std::string action;
    std::optional<std::string> url;
  } cache;
  struct {
    std::string kind;
    std::string name;
    std::string folder;
  } new_plugin;
  struct {
    std::string library;
    std::vector<std::string> filters;
    std::vector<std::string> recipes;
    double timeout_seconds = 60;
    bool in_process = false;
    bool markdown = false;
    std::optional<std::string> dump;
    /// Set in the kit's child processes: the index of the first case to run.
    std::optional<size_t> worker_from;
  } conform;
  struct {
    bool cumulative = false;
    std::optional<double> tolerance;
    std::optional<std::string> dump;
  } diff;
};

/// Gives nothing once it has answered --help or --version. Bad usage is a tenon::Error.
std::optional<Arguments> parse_arguments(int argc, const char* const* argv);

ExitStatus bench_command(const Arguments& arguments);
ExitStatus cache_command(const Arguments& arguments);
ExitStatus check_command(const Arguments& arguments);
ExitStatus conform_command(const Arguments& arguments);
ExitStatus convert_command(const Arguments& arguments);
ExitStatus diff_command(const Arguments& arguments);
ExitStatus inspect_command(const Arguments& arguments);
ExitStatus new_plugin_command(const Arguments& arguments);
ExitStatus plugins_command(const Arguments& arguments);
ExitStatus run_command(const Arguments& arguments);

}  // namespace tenon::cli
