// The runtime as only an application sees it: linked-in plugins, the host's services, lifetimes.
#include <catch2/catch.hpp>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <future>
#include <thread>

#include "tenon/plugin.hpp"
#include "tenon/tenon.h"

namespace {

namespace fs = std::filesystem;
namespace plugin = tenon::plugin;
using Catch::Contains;

std::string message_of(tenon_error* error) {
  std::string message = tenon_error_message(error);
  tenon_error_destroy(error);
  return message;
}

/// Hands its context to the test.
class Linked : public plugin::Backend {
 public:
  static constexpr const char* kName = "linked";
  static inline std::optional<plugin::Context> context;
  static inline int starts = 0;
  static inline std::function<void(plugin::Context)> on_start;
  static inline std::function<void()> on_end;

  Linked(plugin::Context given, const plugin::Settings& /*settings*/) {
    context = given;
    ++starts;
    if (const auto call = std::exchange(on_start, nullptr)) {
      call(given);
    }
  }
  ~Linked() override {
    if (const auto call = std::exchange(on_end, nullptr)) {
      call();
    }
  }

  std::vector<plugin::Device> devices() const override { return {{"in the application"}}; }
  plugin::Refusal claim(plugin::Node /*node*/) const override { return "nothing"; }
  std::unique_ptr<plugin::Program> compile(const plugin::Partition& /*partition*/) override {
    return nullptr;
  }
};

const tenon_plugin* linked_entry(const tenon_host* host) {
  return plugin::describe<Linked>(host, "1.0");
}

struct Application {
  Application() {
    REQUIRE(mkdtemp(folder.data()) != nullptr);
    tenon_options_create(&options);
    tenon_options_ignore_environment(options);
    tenon_options_add_plugin(options, linked_entry);
    tenon_options_set(options, "runtime.cache_dir", folder.c_str());
    const auto append = [](void* user, tenon_log_level /*level*/, const char* message) {
      static_cast<std::string*>(user)->append(message).append("\n");
    };
    tenon_options_set_log(options, append, &log);
  }
  ~Application() {
    tenon_runtime_destroy(runtime);
    tenon_options_destroy(options);
    std::error_code ignored;
    fs::remove_all(folder, ignored);
  }

  void create_runtime() {
    tenon_runtime_destroy(runtime);
    REQUIRE(message_of(tenon_runtime_create(options, &runtime)).empty());
  }
  std::string check_backend(const char* name) const {
    return message_of(tenon_runtime_check_backend(runtime, name));
  }
  plugin::Context start() {
    create_runtime();
    REQUIRE(check_backend("linked").empty());
    return *Linked::context;
  }
  void install_sample(const std::string& name) const {
    fs::copy_file(TENON_TEST_PLUGIN_ROOT "/runtime/tenon_sample.so", folder + "/" + name);
    tenon_options_add_plugin_dir(options, folder.c_str());
  }

  std::string folder = (fs::temp_directory_path() / "tenon-XXXXXX").string();
  std::string log;
  tenon_options* options = nullptr;
  tenon_runtime* runtime = nullptr;
};

}  // namespace

TEST_CASE_METHOD(Application, "a linked-in backend is listed, and starts once for all threads") {
  Linked::starts = 0;
  create_runtime();
  std::vector<std::string> names;
  while (const char* name = tenon_runtime_backend_name(runtime, names.size())) {
    names.emplace_back(name);
  }
  CHECK(names.size() == tenon_runtime_backend_count(runtime));
  CHECK(std::count(names.begin(), names.end(), "linked") == 1);
  CHECK(Linked::starts == 0);

  auto other = std::async(std::launch::async, [&] { return check_backend("linked"); });
  CHECK(check_backend("linked").empty());
  CHECK(other.get().empty());
  CHECK(Linked::starts == 1);
  CHECK_THAT(check_backend("linkde"), Contains("did you mean 'linked'?"));
}

TEST_CASE_METHOD(Application, "an application can ignore the environment") {
  setenv("TENON_CONFIG", "/no/such/file.ini", 1);
  create_runtime();
  tenon_runtime* obedient = nullptr;
  CHECK_THAT(message_of(tenon_runtime_create(nullptr, &obedient)), Contains("/no/such/file.ini"));
  unsetenv("TENON_CONFIG");
}

TEST_CASE_METHOD(Application, "wrong arguments are errors") {
  CHECK_THAT(message_of(tenon_runtime_create(options, nullptr)), Contains("'runtime' is NULL"));
  CHECK_THAT(message_of(tenon_options_set(nullptr, "a.b", "c")), Contains("'options' is NULL"));
  CHECK_THAT(message_of(tenon_options_set(options, "a.b", nullptr)), Contains("'value' is NULL"));
  CHECK_THAT(message_of(tenon_options_set(options, "threads", "2")), Contains("section.key"));
  CHECK_THAT(message_of(tenon_options_add_plugin_dir(options, "")), Contains("expected a path"));
}

TEST_CASE_METHOD(Application, "a load may repeat the runtime's options but not change them") {
  tenon_options_set(options, "linked.init_timeout_ms", "1");
  tenon_options_set(options, "linked.init_timeout_ms", "2");
  create_runtime();
  tenon_model* model = nullptr;
  const auto load = [&] {
    return message_of(tenon_model_load(runtime, "no.onnx", options, &model));
  };
  tenon_options_set(options, "runtime.seed", "7");
  CHECK_THAT(load(), Contains("cannot read 'no.onnx'"));
  tenon_options_set(options, "linked.init_timeout_ms", "3");
  CHECK_THAT(load(), Contains("linked.init_timeout_ms cannot change for one model"));
}

TEST_CASE_METHOD(Application, "the allocator aligns, and refuses what it cannot give") {
  const plugin::Context context = start();
  constexpr size_t kHugePage = size_t{2} << 20;
  for (const size_t bytes : {size_t{0}, size_t{1}, kHugePage - 1, kHugePage, 2 * kHugePage + 1}) {
    const plugin::HostMemory memory = context.allocate(bytes);
    std::memset(memory.get(), 1, bytes);
    CHECK(reinterpret_cast<uintptr_t>(memory.get()) % (bytes < kHugePage ? 64 : kHugePage) == 0);
  }
  CHECK_THROWS_AS(context.allocate(SIZE_MAX), std::bad_alloc);
  CHECK_THROWS_AS(context.allocate(SIZE_MAX / 2), std::bad_alloc);
}

TEST_CASE_METHOD(Application, "the compile cache outlasts the runtime, and notices damage") {
  const std::vector<std::byte> bytes(100'000, std::byte{0});
  const std::string key = "../shader\n1";
  CHECK(!start().cache_load(key).has_value());
  start().cache_store(key, bytes);
  CHECK((start().cache_load(key) == bytes));
  CHECK(!start().cache_load("../shader\n2").has_value());

  for (const fs::directory_entry& entry : fs::directory_iterator(folder + "/compiled")) {
    std::fstream(entry.path()).seekp(5000).put('x');
  }
  CHECK(!start().cache_load(key).has_value());
}

TEST_CASE_METHOD(Application, "a backend that starts too late is destroyed, and logs to nobody") {
  std::promise<void> runtime_gone;
  const auto ended = std::make_shared<std::promise<void>>();
  Linked::on_start = [gone = runtime_gone.get_future().share()](plugin::Context context) {
    gone.wait();
    context.log(TENON_LOG_ERROR, "too late");
  };
  Linked::on_end = [ended] { ended->set_value(); };
  tenon_options_set(options, "linked.init_timeout_ms", "1");
  create_runtime();
  CHECK_THAT(check_backend("linked"), Contains("did not start within 1 ms"));

  tenon_runtime_destroy(std::exchange(runtime, nullptr));
  runtime_gone.set_value();
  ended->get_future().wait();
  CHECK_THAT(log, !Contains("too late"));
}

TEST_CASE_METHOD(Application, "the probe works in a host that ignores SIGCHLD") {
  install_sample("good.so");
  install_sample("bad.crash.so");
  const auto previous = std::signal(SIGCHLD, SIG_IGN);
  create_runtime();
  std::signal(SIGCHLD, previous);
  CHECK(check_backend("good").empty());
  CHECK_THAT(log, Contains("bad.crash.so: it crashed while loading"));
}

TEST_CASE_METHOD(Application, "a library that is replaced after the scan is probed again") {
  install_sample("npu.so");
  create_runtime();
  // The loader maps a library that has been cut short, and then faults on it.
  fs::resize_file(folder + "/npu.so", 4096);
  CHECK_THAT(check_backend("npu"), Contains("the file is cut short"));
}
