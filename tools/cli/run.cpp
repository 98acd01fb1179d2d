// tenon run: runs a model once, on files.
#include <algorithm>
#include <cmath>
#include <limits>

#include "tenon/top_k.hpp"
#include "tools/cli/elements.hpp"
#include "tools/cli/files.hpp"
#include "tools/cli/inputs.hpp"
#include "tools/cli/json.hpp"
#include "tools/cli/labels.hpp"
#include "tools/cli/npy.hpp"
#include "tools/cli/picture_writer.hpp"
#include "tools/cli/setup.hpp"
#include "tools/cli/terminal.hpp"

namespace tenon::cli {
namespace {

constexpr int64_t kShownValues = 8;
constexpr size_t kShownRows = 16;
constexpr size_t kDefaultTop = 5;

/// A tensor that the run gave: an output, or an item of one that is a sequence.
struct Result {
  std::string name;
  std::string file_stem;
  Value value;                     ///< An empty optional or an empty sequence stands for itself.
  std::vector<std::string> files;  ///< Several for a batch of pictures.
  std::vector<std::string> labels;

  bool is_tensor() const { return value.kind() == TENON_KIND_TENSOR; }
};

/// Which scores of each row to list.
struct Ranking {
  size_t count = 0;
  bool lowest = false;
};

std::vector<Result> collect_results(Session& session) {
  std::vector<Result> results;
  const std::vector<Port>& ports = session.model().outputs();
  for (size_t index = 0; index < ports.size(); ++index) {
    Value value = session.output(index);
    const std::string stem = fmt::format("output_{}", index);
    if (value.kind() != TENON_KIND_SEQUENCE || value.length() == 0) {
      results.push_back({ports[index].name, stem, std::move(value)});
      continue;
    }
    for (size_t item = 0; item < value.length(); ++item) {
      results.push_back({fmt::format("{}[{}]", ports[index].name, item),
                         fmt::format("{}_{}", stem, item), value.item(item)});
    }
  }
  return results;
}

/// The axis of the scores is the last one longer than 1, since [1,1000,1,1] is common.
size_t class_axis(const TensorView& tensor) {
  size_t axis = tensor.dims().size() - 1;
  while (axis > 1 && tensor.dims()[axis] == 1) {
    --axis;
  }
  return axis;
}

/// 0 for a result that holds no scores.
int64_t class_count(const Result& result) {
  if (!result.is_tensor()) {
    return 0;
  }
  const TensorView tensor = result.value.view();
  return tensor.rank() == 0 || tensor.size() == 0 ? 0 : tensor.dims()[class_axis(tensor)];
}

void attach_labels(std::vector<Result>& results, const Labels& labels, const std::string& path) {
  std::vector<std::string> misfits;
  for (Result& result : results) {
    const auto classes = static_cast<size_t>(class_count(result));
    result.labels = labels.for_classes(classes).value_or(std::vector<std::string>());
    if (result.labels.empty()) {
      misfits.push_back(fmt::format("output '{}' has {}", result.name, count_of(classes, "score")));
    }
  }
  if (misfits.size() == results.size()) {
    bad_input("{} has {}, but {}; it needs one line for each class, with no heading", path,
              count_of(labels.size(), "label"), join(misfits, " and "));
  }
}

std::string save_array(const TensorView& tensor, const std::string& stem) {
  std::string path = stem + ".npy";
  replace_file(path, encode_npy(tensor));
  if (const DType stored = npy_type_for(tensor.dtype()); stored != tensor.dtype()) {
    report("note", fmt::format("NumPy has no {}, so {} holds {}", name_of(tensor.dtype()), path,
                               name_of(stored)));
  }
  return path;
}

void save_results(std::vector<Result>& results, const std::string& folder,
                  const std::optional<PictureWriter>& pictures) {
  for (Result& result : results) {
    if (!result.is_tensor()) {
      continue;
    }
    const TensorView tensor = result.value.view();
    const std::string stem = path_in(folder, result.file_stem);
    const std::string what = fmt::format("output '{}' is {}", result.name, type_text(tensor));
    if (pictures) {
      result.files = in_context(what, [&] { return pictures->write(tensor, stem); });
    }
    if (pictures && result.files.empty()) {
      report("note", what + ", which is not a picture's shape, so it is saved as an array");
    }
    if (result.files.empty()) {
      result.files = {save_array(tensor, stem)};
    }
  }
}

/// Over the elements that are not NaN.
struct Statistics {
  double min = std::numeric_limits<double>::quiet_NaN();
  double max = min;
  double mean = min;
  int64_t nans = 0;
};

Statistics statistics_of(const TensorView& tensor) {
  Statistics statistics;
  const int64_t count = tensor.size();
  double sum = 0;
  for (int64_t index = 0; index < count; ++index) {
    const double element = element_at(tensor, index);
    statistics.min = std::fmin(statistics.min, element);
    statistics.max = std::fmax(statistics.max, element);
    statistics.nans += std::isnan(element) ? 1 : 0;
    sum += std::isnan(element) ? 0 : element;
  }
  if (count > statistics.nans) {
    statistics.mean = sum / static_cast<double>(count - statistics.nans);
  }
  return statistics;
}

template <class Score>
std::vector<size_t> rank_row(const TensorView& tensor, int64_t row, int64_t classes, Ranking top) {
  std::vector<Score> scores(classes);
  for (int64_t index = 0; index < classes; ++index) {
    scores[index] = read_element<Score>(tensor.dtype(), tensor.data(), row * classes + index);
  }
  return top.lowest ? smallest(scores, top.count) : largest(scores, top.count);
}

std::vector<size_t> best_classes(const TensorView& tensor, int64_t row, int64_t classes,
                                 Ranking top) {
  switch (tensor.dtype()) {  // a double holds every other type exactly
    case DType::kInt64:
      return rank_row<int64_t>(tensor, row, classes, top);
    case DType::kUint64:
      return rank_row<uint64_t>(tensor, row, classes, top);
    default:
      return rank_row<double>(tensor, row, classes, top);
  }
}

void print_top(const Result& result, Ranking top) {
  const TensorView tensor = result.value.view();
  const int64_t classes = class_count(result);
  const int64_t rows = tensor.size() / classes;
  const int64_t shown = std::min<int64_t>(rows, kShownRows);
  for (int64_t row = 0; row < shown; ++row) {
    if (rows > 1) {
      print_line("  at " + dims_text(position_of(row, tensor.dims().first(class_axis(tensor)))));
    }
    Table table("rrl");
    table.add({"class", "score", result.labels.empty() ? "" : "label"});
    for (const size_t index : best_classes(tensor, row, classes, top)) {
      table.add({std::to_string(index), element_text(tensor, row * classes + index),
                 result.labels.empty() ? "" : result.labels[index]});
    }
    table.print(rows > 1 ? 4 : 2);
  }
  if (rows > shown) {
    print_line(fmt::format("  and {}; --json lists them all", count_of(rows - shown, "more row")));
  }
}

void print_summary(const TensorView& tensor) {
  std::vector<std::string> values;
  for (int64_t index = 0; index < std::min(tensor.size(), kShownValues); ++index) {
    values.push_back(element_text(tensor, index));
  }
  if (tensor.size() <= kShownValues) {
    print_line("  " + join(values, " "));
    return;
  }
  const auto [min, max, mean, nans] = statistics_of(tensor);
  print_line(fmt::format("  {} ...", join(values, " ")));
  print_line(fmt::format("  min {:.6g}, max {:.6g}, mean {:.6g}{}", min, max, mean,
                         nans > 0 ? fmt::format(", {} NaN", nans) : ""));
}

void print_result(const Result& result, Ranking top) {
  if (!result.is_tensor()) {
    const bool is_sequence = result.value.kind() == TENON_KIND_SEQUENCE;
    print_line(fmt::format("{}: {}", result.name, is_sequence ? "an empty sequence" : "nothing"));
    return;
  }
  const TensorView tensor = result.value.view();
  std::string heading = fmt::format("{}: {}", result.name, type_text(tensor));
  if (!result.files.empty()) {
    heading += " -> " + result.files.front();
  }
  if (result.files.size() > 1) {
    heading += " ... " + result.files.back();
  }
  print_line(heading);
  if (top.count > 0 && class_count(result) > 0) {
    print_top(result, top);
  } else if (result.files.empty() && tensor.size() > 0) {
    print_summary(tensor);
  }
}

Json top_json(const Result& result, Ranking top) {
  const TensorView tensor = result.value.view();
  const int64_t classes = class_count(result);
  Json rows = Json::array();
  for (int64_t row = 0; row < tensor.size() / classes; ++row) {
    Json entries = Json::array();
    for (const size_t index : best_classes(tensor, row, classes, top)) {
      Json entry =
          Json::object({{"index", index}, {"score", element_at(tensor, row * classes + index)}});
      if (!result.labels.empty()) {
        entry.add("label", result.labels[index]);
      }
      entries.push(std::move(entry));
    }
    rows.push(std::move(entries));
  }
  return rows;
}

Json result_json(const Result& result, Ranking top) {
  if (!result.is_tensor()) {
    return Json::object({{"name", result.name}, {"dtype", {}}, {"shape", {}}});
  }
  const TensorView tensor = result.value.view();
  const Statistics statistics = statistics_of(tensor);
  Json json = Json::object({{"name", result.name},
                            {"dtype", name_of(tensor.dtype())},
                            {"shape", Json::array_of(tensor.dims())},
                            {"min", statistics.min},
                            {"max", statistics.max},
                            {"mean", statistics.mean},
                            {"nans", statistics.nans}});
  if (!result.files.empty()) {
    json.add("files", Json::array_of(result.files));
  }
  if (top.count > 0 && class_count(result) > 0) {
    json.add(top.lowest ? "bottom" : "top", top_json(result, top));
  }
  return json;
}

}  // namespace

ExitStatus run_command(const Arguments& arguments) {
  const auto& [output_dir, output_format, output_range, asked_top, asked_bottom, labels_path] =
      arguments.run;
  const auto labels = labels_path ? std::optional(Labels(*labels_path)) : std::nullopt;
  const size_t asked = std::max(asked_top, asked_bottom);
  const Ranking top{labels && asked == 0 ? kDefaultTop : asked, asked_bottom > 0};
  const auto pictures =
      output_format != "npy" ? std::optional(PictureWriter(arguments)) : std::nullopt;
  if (output_range && !pictures) {
    bad_input("--output-range needs --output-format png or jpeg");
  }

  const Runtime runtime = create_runtime(arguments.common);
  Session session(runtime.load(arguments.model));
  set_inputs(session,
             read_inputs(runtime, session.model(), arguments.inputs, pictures.has_value()));
  if (output_dir) {
    create_folder(*output_dir);
  }
  session.run();

  std::vector<Result> results = collect_results(session);
  if (labels) {
    attach_labels(results, *labels, *labels_path);
  }
  if (output_dir) {
    save_results(results, *output_dir, pictures);
  }

  if (arguments.common.json) {
    Json outputs = Json::array();
    for (const Result& result : results) {
      outputs.push(result_json(result, top));
    }
    Json::object({{"outputs", outputs}}).print();
  } else {
    for (const Result& result : results) {
      print_result(result, top);
    }
  }
  return ExitStatus::kSuccess;
}

}  // namespace tenon::cli
