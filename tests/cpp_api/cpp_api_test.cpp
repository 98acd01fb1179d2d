// What tenon.hpp adds to the C API. The demo model takes float32[batch,3,48,48] and gives eight
// probabilities for each picture.
#include <algorithm>
#include <catch2/catch.hpp>
#include <fstream>
#include <numeric>

#include "tenon/tenon.hpp"

namespace tenon {
namespace {

constexpr size_t kPictureSize = 3 * 48 * 48;

Options isolated() {
  Options options{{"runtime.backends", "reference"}};
  options.ignore_environment().set("runtime.probe", false);
  return options;
}

std::vector<float> copy_of(const TensorView& tensor) {
  const std::span<const float> elements = tensor.elements<const float>();
  return {elements.begin(), elements.end()};
}

TEST_CASE("Views and values, names and indices give one answer") {
  Session session(Runtime(isolated()).load(DEMO_MODEL));
  session.set_placeholder("batch", 1);
  const std::span<float> view = session.input_view(0).elements<float>();
  std::fill(view.begin(), view.end(), 0.5F);
  session.run();
  const std::vector<float> answer = copy_of(session.output_view(0));
  CHECK(std::accumulate(answer.begin(), answer.end(), 0.0) == Approx(1));

  const std::vector<float> pixels(kPictureSize, 0.5F);
  session.set_input("image", Value::wrap(pixels, {1, 3, 48, 48}));
  session.set_profiling(true);
  session.run({"probabilities"});
  CHECK(session.timings().front().backend == std::string("reference"));
  CHECK(session.counters().binds == 1);

  const Value output = session.output("probabilities");
  session = Session(session.model());
  CHECK(copy_of(output.view()) == answer);
}

TEST_CASE("A model describes itself, and loads from memory with its own options") {
  const Runtime runtime(isolated());
  CHECK(runtime.default_order().back() == "reference");
  CHECK(!runtime.why_unavailable(runtime.first_backend()));
  CHECK_THAT(runtime.backends(), Catch::VectorContains(std::string("reference")));
  CHECK_FALSE(runtime.why_unavailable("reference"));
  CHECK_THAT(runtime.why_unavailable("abacus").value(), Catch::Contains("abacus"));

  const Port image = runtime.load(DEMO_MODEL).inputs().at(0);
  CHECK(image.dtype == DType::kFloat32);
  CHECK(image.dims == std::vector<int64_t>{TENON_UNKNOWN, 3, 48, 48});
  CHECK(image.dim_names == std::vector<std::string>{"batch", "", "", ""});

  std::ifstream file(DEMO_MODEL, std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  const Model pinned = runtime.load(std::as_bytes(std::span(bytes)), {{"dims.batch", "2"}});
  CHECK(pinned.outputs().at(0).dims == std::vector<int64_t>{2, 8});
}

TEST_CASE("Failures are exceptions with a code") {
  const Runtime runtime(isolated());
  const auto invalid_model = Catch::Predicate<Error>(
      [](const Error& error) { return error.code() == TENON_ERROR_INVALID_MODEL; });
  CHECK_THROWS_MATCHES(runtime.load("absent.onnx"), Error, invalid_model);

  Session session(runtime.load(DEMO_MODEL));
  std::vector<float> pixels(5);
  CHECK_THROWS_WITH(session.input_view("picture"), Catch::Contains("image"));
  CHECK_THROWS_AS(session.input_view(1), Error);
  CHECK_THROWS_WITH(Value::wrap(pixels, {2, 3}), "the shape needs 6 elements, but there are 5");
}

TEST_CASE("A sequence shares its items") {
  std::vector<int32_t> numbers{1, 2};
  std::vector<Value> items;
  items.push_back(Value::wrap(numbers, {2}));
  const Value sequence = Value::sequence(items);
  items.clear();
  CHECK(sequence.length() == 1);
  CHECK(sequence.item(0).view().data() == numbers.data());
  CHECK(Value::none().kind() == TENON_KIND_NONE);
}

TEST_CASE("The log function may throw, and lives as long as anything that can call it") {
  auto calls = std::make_shared<int>(0);
  std::optional<Session> session;
  {
    Options options = isolated();
    options.set("runtime.backends", "cpu,reference").set("cpu.disabled", true);
    options.set_log([calls](tenon_log_level, std::string_view) {
      ++*calls;
      throw std::runtime_error("the log is full");
    });
    session.emplace(Runtime(options).load(DEMO_MODEL));
  }
  CHECK(*calls > 0);
  CHECK(calls.use_count() == 2);
  session.reset();
  CHECK(calls.use_count() == 1);
}

}  // namespace
}  // namespace tenon
