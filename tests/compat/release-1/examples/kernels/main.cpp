// Runs the three kernels of this folder on tensors, and compares each with plain C++.
//
//   app_kernels FOLDER
#include <algorithm>
#include <cmath>
#include <cstdio>

#include "tenon/kernel.hpp"

namespace {

constexpr int64_t kRows = 37;
constexpr int64_t kColumns = 301;

std::vector<float> wave(int64_t count) {
  std::vector<float> values(count);
  for (int64_t index = 0; index < count; ++index) {
    values[index] = std::sin(static_cast<float>(index));
  }
  return values;
}

bool is_close(std::span<const float> results, const std::vector<float>& expected) {
  return std::equal(results.begin(), results.end(), expected.begin(), expected.end(),
                    [](float a, float b) { return std::abs(a - b) <= 1e-6F * (1 + std::abs(b)); });
}

bool scaled_add_agrees(const tenon::Runtime& runtime) {
  const std::vector<float> matrix = wave(kRows * kColumns);
  const std::vector<float> row = wave(kColumns);
  const tenon::Value a = tenon::Value::wrap(matrix, {kRows, kColumns});
  const tenon::Value b = tenon::Value::wrap(row, {kColumns});

  tenon::Kernel kernel(runtime, "com.example::ScaledAdd");
  kernel.set_choice("ACTIVATION", "relu").set("alpha", 0.5);
  const std::vector<tenon::Value> outputs = kernel.run({a, b});

  std::vector<float> expected(matrix.size());
  for (size_t index = 0; index < expected.size(); ++index) {
    expected[index] = std::max(matrix[index] + 0.5F * row[index % kColumns], 0.0F);
  }
  return is_close(outputs[0].view().elements<const float>(), expected);
}

bool row_norm_agrees(const tenon::Runtime& runtime) {
  const std::vector<float> matrix = wave(kRows * kColumns);
  std::vector<float> norms(kRows);
  const tenon::Value x = tenon::Value::wrap(matrix, {kRows, kColumns});
  const tenon::Value y = tenon::Value::wrap(norms, {kRows});

  tenon::Kernel(runtime, "com.example::RowNorm").run({x}, {y});

  std::vector<float> expected(kRows);
  for (int64_t row = 0; row < kRows; ++row) {
    double sum = 0;
    for (const double value : std::span(matrix).subspan(row * kColumns, kColumns)) {
      sum += value * value;
    }
    expected[row] = static_cast<float>(std::sqrt(sum));
  }
  return is_close(norms, expected);
}

bool histogram_agrees(const tenon::Runtime& runtime) {
  constexpr int kBins = 10;
  std::vector<uint8_t> bytes(kRows * kColumns);
  std::vector<uint32_t> expected(kBins);
  for (size_t index = 0; index < bytes.size(); ++index) {
    bytes[index] = static_cast<uint8_t>(index * index / 7);
    ++expected[bytes[index] * kBins / 256];
  }
  std::vector<uint32_t> counts(kBins, 99);
  const tenon::Value input = tenon::Value::wrap(bytes, {kRows, kColumns});
  const tenon::Value output = tenon::Value::wrap(counts, {kBins});

  tenon::Kernel(runtime, "com.example::Histogram").set("bins", kBins).run({input}, {output});
  return counts == expected;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::fputs("usage: app_kernels FOLDER\n", stderr);
    return 2;
  }
  const std::pair<const char*, bool (*)(const tenon::Runtime&)> examples[] = {
      {"scaled_add", scaled_add_agrees},
      {"row_norm", row_norm_agrees},
      {"histogram", histogram_agrees}};

  const tenon::Runtime runtime;
  bool all_agree = true;
  for (const auto& [name, agrees] : examples) {
    tenon::add_kernel_file(runtime, std::string(argv[1]) + "/" + name + ".kernel.json");
    const bool same = agrees(runtime);
    std::printf("%s %s\n", name, same ? "agrees" : "differs");
    all_agree = all_agree && same;
  }
  return all_agree ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
