// The application API, on models in a toy text format that is linked into the test.
#include <atomic>
#include <catch2/catch.hpp>
#include <cstdlib>
#include <map>
#include <sstream>
#include <thread>

#include "tenon/graph.hpp"
#include "tenon/plugin.hpp"
#include "tenon/tenon.hpp"

extern "C" const char* version_from_c();

namespace session_test {

std::atomic<int64_t> heap_allocations = 0;

}  // namespace session_test

// Exported, so that the library's and the plugins' allocations are counted too.
TENON_EXPORT void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++session_test::heap_allocations;
  return std::malloc(bytes + 1);
}

TENON_EXPORT void* operator new(size_t bytes) {
  void* memory = operator new(bytes, std::nothrow);
  return memory != nullptr ? memory : throw std::bad_alloc();
}

TENON_EXPORT void operator delete(void* memory) noexcept {
  std::free(memory);
}

TENON_EXPORT void operator delete(void* memory, size_t /*bytes*/) noexcept {
  std::free(memory);
}

namespace session_test {

using Catch::Contains;
using tenon::api::Model;
using tenon::api::Options;
using tenon::api::Runtime;
using tenon::api::Session;
using tenon::api::Value;
using Numbers = std::vector<float>;

/// "toy", then lines of "in NAME" (float32[n]), "OP RESULT LEFT RIGHT" and "out NAME".
struct ToyFormat {
  static constexpr const char* kName = "toy";
  static constexpr const char* kExtensions = "toy";

  static bool recognise(std::span<const std::byte> bytes) noexcept {
    return text_of(bytes).starts_with("toy");
  }

  static void import_graph(const tenon::plugin::Import& file) {
    std::istringstream words{std::string(text_of(file.bytes()).substr(3))};
    std::map<std::string, tenon_id> ids;
    for (std::string word, name; words >> word >> name;) {
      const char* label = name.c_str();
      if (word == "in") {
        const int64_t size = TENON_UNKNOWN;
        const char* placeholder = "n";
        ids[name] = file.graph().add_input({sizeof(tenon_port), TENON_KIND_TENSOR, 0, TENON_FLOAT32,
                                            label, 1, &size, &placeholder});
      } else if (word == "out") {
        file.graph().add_output(name, ids.at(name));
      } else {
        std::string left;
        std::string right;
        words >> left >> right;
        const std::array inputs{ids.at(left), ids.at(right)};
        ids[name] = file.graph().add_node({sizeof(tenon_node_spec), label, "", word.c_str(), 2,
                                           inputs.data(), 1, &label, 0, nullptr})[0];
      }
    }
  }

  static std::string_view text_of(std::span<const std::byte> bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }
};

Runtime runtime_of(const std::string& backends) {
  Options options{{"runtime.backends", backends}, {"runtime.cache_dir", "test-cache"}};
  options.ignore_environment().add_plugin_dir(TENON_TEST_PLUGIN_ROOT "/testdev");
  options.add_plugin(
      [](const tenon_host* host) { return tenon::plugin::describe<ToyFormat>(host, "1.0"); });
  return Runtime(options);
}

Model load(std::string_view text, const std::string& backends) {
  return runtime_of(backends).load(std::as_bytes(std::span(text)));
}

Numbers numbers_of(const tenon::TensorView& view) {
  const std::span elements = view.elements<float>();
  return {elements.begin(), elements.end()};
}

constexpr std::string_view kSquarePlusSelf = "toy  in x  Mul t x x  Add y t x  out y";

TEST_CASE("the version is the same from C") {
  CHECK(tenon::version() == version_from_c());
}

TEST_CASE("views give the session's own memory, shaped by placeholders") {
  Session session(load(kSquarePlusSelf, GENERATE("cpu", "testdev", "reference")));
  CHECK(session.model().outputs().at(0).dim_names == std::vector<std::string>{"n"});
  CHECK_THROWS_WITH(session.input_view("x"), Contains("placeholder 'n' is not set"));
  CHECK_THROWS_WITH(session.set_placeholder("m", 2), Contains("no placeholder 'm'; it has n"));
  CHECK_THROWS_WITH(session.run(), Contains("input 'x' (float32[n]) is not set"));
  CHECK_THROWS_WITH(session.output_view("y"), Contains("has not been computed"));

  session.set_placeholder("n", 2);
  const std::span x = session.input_view("x").elements<float>();
  x[0] = 2;
  x[1] = 3;
  session.run();
  CHECK(numbers_of(session.output_view("y")) == Numbers{6, 12});
  x[0] = 4;
  session.run();
  CHECK(numbers_of(session.output_view("y")) == Numbers{20, 12});
}

TEST_CASE("a repeated shape allocates nothing, even on the heap") {
  Session session(load(kSquarePlusSelf, "cpu"));
  const auto run_with = [&session](int64_t size) {
    session.set_placeholder("n", size);
    const std::span x = session.input_view(0).elements<float>();
    std::fill(x.begin(), x.end(), 2.0F);
    session.run();
    return session.output_view(0).elements<float>().back();
  };
  const int64_t at_start = heap_allocations;
  run_with(100);
  run_with(7);
  const int64_t when_warm = heap_allocations;
  const float sum = run_with(100) + run_with(7);
  const int64_t at_end = heap_allocations;
  CHECK(when_warm > at_start);
  CHECK(at_end == when_warm);
  CHECK(sum == 12);
  CHECK(session.counters().binds == 2);
}

TEST_CASE("outputs outlive later runs, the session, the model and the runtime") {
  std::vector<Value> kept;
  {
    Session session(load("toy  in x  Add y x x  out y  out x", GENERATE("cpu", "testdev")));
    Numbers x{0};
    session.set_input("x", Value::wrap(x, {1}));
    for (; x[0] < 5; ++x[0]) {
      session.run();
      kept.push_back(session.output("y"));
      kept.push_back(session.output("x"));
    }
  }
  Numbers all;
  for (const Value& value : kept) {
    all.push_back(numbers_of(value.view()).at(0));
  }
  CHECK(all == Numbers{0, 0, 2, 1, 4, 2, 6, 3, 8, 4});
}

TEST_CASE("an output feeds the next run without leaving its device") {
  const Runtime runtime = runtime_of("testdev");
  const auto doubling = std::as_bytes(std::span(std::string_view("toy  in x  Add y x x  out y")));
  Session session(runtime.load(doubling));
  Numbers x{1, 2};
  session.set_input("x", Value::wrap(x, {2}));
  for (int turn = 0; turn < 10; ++turn) {
    session.run();
    session.set_input("x", session.output("y"));
  }
  CHECK(session.counters().transfers == 1);
  CHECK(session.counters().allocations <= 4);
  CHECK(numbers_of(session.output_view("y")) == Numbers{1024, 2048});

  Session on_host(runtime.load(doubling, {{"runtime.backends", "cpu"}}));
  on_host.set_input("x", session.output("y"));
  on_host.run();
  CHECK(numbers_of(on_host.output_view("y")) == Numbers{2048, 4096});
}

TEST_CASE("the view of an output may be wrapped as the next input") {
  Session session(load("toy  in x  Add y x x  Mul z y x  out y  out z",
                       GENERATE("cpu", "testdev", "reference")));
  Numbers x{1, 2, 3};
  session.set_input("x", Value::wrap(x, {3}));
  session.run();
  const std::span last_two = session.output_view("y").elements<float>().last(2);
  session.set_input("x", Value::wrap(last_two, {2}));
  for (int turn = 0; turn < 2; ++turn) {
    session.run();
    CHECK(numbers_of(session.output_view("z")) == Numbers{32, 72});
  }
}

TEST_CASE("threads share a model") {
  const Model model = load(kSquarePlusSelf, GENERATE("cpu", "testdev", "reference"));
  std::atomic<int> right = 0;
  std::vector<std::jthread> threads;
  for (int thread = 1; thread <= 4; ++thread) {
    threads.emplace_back([&model, &right, number = static_cast<float>(thread)] {
      Session session(model);
      for (int64_t size = 1; size <= 50; ++size) {
        Numbers x(size, number);
        session.set_input(0, Value::wrap(x, {size}));
        session.run();
        right += numbers_of(session.output_view(0)) == Numbers(size, number * number + number);
      }
    });
  }
  threads.clear();
  CHECK(right == 200);
}

TEST_CASE("null arguments are errors") {
  tenon_session* session = nullptr;
  tenon_error* error = tenon_session_create(nullptr, &session);
  CHECK(tenon_error_code(error) == TENON_ERROR_INVALID_ARGUMENT);
  CHECK_THAT(tenon_error_message(error), Contains("'model' is NULL"));
  tenon_error_destroy(error);
}

TEST_CASE("a struct whose size is not set is refused") {
  using tenon::handles::check;
  tenon::Builder builder{tenon::Runtime(tenon::Options().ignore_environment())};
  const tenon_id x = builder.input("x", tenon::DType::kFloat32, {2});
  tenon_id y = 0;

  const tenon_port port{.kind = TENON_KIND_TENSOR, .dtype = TENON_FLOAT32, .name = "other"};
  CHECK_THROWS_WITH(check(tenon_builder_add_input(builder.raw(), &port, &y)),
                    Contains("sizeof(tenon_port)"));

  const float slope = 0.5F;
  tenon_attribute alpha{0, TENON_ATTRIBUTE_FLOAT, "alpha", &slope, 1};
  const tenon_attribute* const attributes[] = {&alpha};
  tenon_node_spec node{};
  node.op = "LeakyRelu";
  node.inputs = &x;
  node.attributes = attributes;
  node.input_count = node.attribute_count = node.output_count = 1;
  const auto add_node = [&] { check(tenon_builder_add_node(builder.raw(), &node, &y)); };
  CHECK_THROWS_WITH(add_node(), Contains("sizeof(tenon_node_spec)"));
  node.size = sizeof(node);
  CHECK_THROWS_WITH(add_node(), Contains("sizeof(tenon_attribute)"));
  alpha.size = sizeof(alpha);
  add_node();

  builder.set_outputs({{"y", y}});
  const tenon::Session session(builder.build());
  tenon_counters counters{};
  CHECK_THROWS_WITH(check(tenon_session_counters(session.raw(), &counters)),
                    Contains("sizeof(tenon_counters)"));
}

}  // namespace session_test
