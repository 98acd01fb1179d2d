// ONNX test directories: model.onnx beside test_data_set_N/input_N.pb and output_N.pb.
#pragma once

#include <string>
#include <vector>

#include "tenon/tenon.hpp"

namespace tenon::cli {

inline constexpr const char* kTestModelFile = "model.onnx";

struct TestDirectory {
  std::string name;
  std::string path;
};

/// The folder itself if it is a test directory, or else all those below it, by name.
std::vector<TestDirectory> find_test_directories(const std::string& folder);
/// The names of a test directory's data sets, in numeric order.
std::vector<std::string> find_data_sets(const std::string& folder);
/// One value for each port, from a data set's files of one role: "input" or "output".
std::vector<Value> load_data_set(const Runtime& runtime, const std::string& folder,
                                 const std::string& role, const std::vector<Port>& ports);

}  // namespace tenon::cli
