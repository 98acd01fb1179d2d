// tenon new-plugin: writes a project from one of the SDK's templates.
#include <filesystem>
#include <map>

#include "os/library.hpp"
#include "os/path.hpp"
#include "os/system.hpp"
#include "tools/cli/arguments.hpp"
#include "tools/cli/command_line.hpp"
#include "tools/cli/files.hpp"
#include "tools/cli/json.hpp"
#include "tools/cli/terminal.hpp"
#include "tools/cli/text.hpp"

namespace tenon::cli {
namespace {

std::string filled_template(const std::string& which, const std::string& kind,
                            const std::string& name) {
  static const std::map<std::string, std::string> kTemplates{
#include "template_texts.inc"
  };
  std::string text = kTemplates.at(which);
  for (const auto& [mark, value] : {std::pair("@NAME@", name), std::pair("@KIND@", kind)}) {
    for (size_t at = text.find(mark); at != std::string::npos; at = text.find(mark, at)) {
      text.replace(at, std::string_view(mark).size(), value);
    }
  }
  return text;
}

/// The name goes into C++, CMake and configuration files.
void check_plugin_name(const std::string& kind, const std::string& name) {
  const std::string letters = "abcdefghijklmnopqrstuvwxyz";
  const std::string capitals = kind == "operator" ? "ABCDEFGHIJKLMNOPQRSTUVWXYZ" : "";
  if (name.find_first_of(letters + capitals) != 0 ||
      name.find_first_not_of(letters + capitals + "0123456789_") != std::string::npos) {
    bad_input("'{}' cannot name a plugin: use {}letters, then also digits and '_'", name,
              capitals.empty() ? "lower-case " : "");
  }
  for (const char* reserved : {"reference", "host", "runtime", "model", "dims", "hints", "limits",
                               "cache", "http", "package", "webdnn"}) {
    if (kind == "backend" && name == reserved) {
      bad_input("'{}' cannot name a backend: Tenon uses that name itself", name);
    }
  }
}

/// A build tree has no CMake package, so there the user has to fill it in.
std::string installed_prefix() {
  const std::string prefix =
      os::text_of(os::path_from(os::program_path()).parent_path().parent_path());
  return is_folder(path_in(prefix, "lib/cmake/Tenon")) ? prefix : "<where Tenon is installed>";
}

}  // namespace

ExitStatus new_plugin_command(const Arguments& arguments) {
  const auto& [kind, name, folder] = arguments.new_plugin;
  if (kind != "backend" && kind != "decoder" && kind != "operator") {
    bad_input("KIND must be backend, decoder or operator, not '{}'", kind);
  }
  check_plugin_name(kind, name);
  const std::map<std::string, std::string> files{
      {path_in(folder, "CMakeLists.txt"), filled_template("project", kind, name)},
      {path_in(folder, kind + ".cpp"), filled_template(kind, kind, name)},
  };
  for (const auto& [path, text] : files) {
    if (path_exists(path)) {
      bad_input("{} exists already; choose another folder", path);
    }
  }
  create_folder(folder);
  for (const auto& [path, text] : files) {
    replace_file(path, text);
  }

  const std::string build = path_in(folder, "build");
  const std::string library = path_in(build, fmt::format("tenon_{}{}", name, os::kPluginSuffix));
  if (arguments.common.json) {
    Json::object({{"path", folder}, {"library", library}}).print();
    return ExitStatus::kSuccess;
  }
  print_line(fmt::format("Wrote the {} '{}'. To build and prove it:", kind, name));
  const std::string prefix = "-DCMAKE_PREFIX_PATH=" + installed_prefix();
  print_line("  " + command_line({"cmake", "-S", folder, "-B", build, prefix}));
  print_line("  " + command_line({"cmake", "--build", build}));
  print_line("  " + command_line({os::program_path(), "conform", library}));
  return ExitStatus::kSuccess;
}

}  // namespace tenon::cli
