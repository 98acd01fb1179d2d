// Runs a model that has one float32 input on a ramp of numbers, and prints its first output.
// Usage: app_cpp MODEL
#include <algorithm>
#include <cstdio>

#include "tenon/tenon.hpp"

namespace {

void run(const char* path) {
  tenon::Options options;
  options.set_log([](tenon_log_level level, std::string_view message) {
    if (level >= TENON_LOG_WARNING) {
      std::fprintf(stderr, "warning: %s\n", std::string(message).c_str());
    }
  });
  const tenon::Model model = tenon::Runtime(options).load(path);

  // The input is the application's own memory, and its shape sets the placeholders.
  std::vector<int64_t> dims = model.inputs().at(0).dims;
  std::replace(dims.begin(), dims.end(), int64_t{TENON_UNKNOWN}, int64_t{1});
  std::vector<float> input(tenon::element_count(dims));
  for (size_t index = 0; index < input.size(); ++index) {
    input[index] = static_cast<float>(index % 10) / 10;
  }

  tenon::Session session(model);
  session.set_input(0, tenon::Value::wrap(input, dims));
  session.run();
  for (const float element : session.output_view(0).elements<const float>()) {
    std::printf("%g\n", element);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("usage: app_cpp MODEL\n", stderr);
    return 2;
  }
  try {
    run(argv[1]);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
