// URLs, folders and the application's callbacks, through a source that serves a local folder.
#include "tenon/files.hpp"

#include <unistd.h>

#include <catch2/catch.hpp>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>

#include "tenon/graph.hpp"
#include "tenon/plugin.hpp"

namespace {

namespace fs = std::filesystem;
using Catch::Matchers::Contains;
using Texts = std::vector<std::string>;

constexpr int64_t kSide = 64;
constexpr uint64_t kWeightBytes = kSide * kSide * sizeof(float);

/// What the host has asked of the source.
Texts calls;
std::map<std::string, std::string> versions;

/// mirror://HOST/PATH is the file ROOT/HOST/PATH. After a failure it turns to a spare root.
class Mirror {
 public:
  static constexpr const char* kName = "mirror";
  static constexpr const char* kSchemes = "mirror|mirrors";

  static std::vector<tenon::plugin::Option> options() {
    return {{"root", TENON_OPTION_PATH, "", "The folder to serve"},
            {"spare", TENON_OPTION_PATH, "", "Another to try"},
            {"shelf.full", TENON_OPTION_BOOL, "false", "Fail to keep downloads"}};
  }

  Mirror(const tenon::plugin::SourceSetup& setup, const std::string& url)
      : settings_(setup.settings), root_(settings_.text("root")) {
    calls.push_back((setup.lone_file ? "open file " : "open ") + url);
  }
  ~Mirror() { calls.emplace_back("close"); }

  std::optional<std::string> fetch(const tenon::plugin::Fetch& file) const {
    const std::string address = file.address();
    calls.push_back(address == file.url() ? address : file.url() + " from " + address);
    versions[file.url()] = std::to_string(file.byte_count()) + " " + file.version();
    const size_t host = address.find("://") + 3;
    const fs::path path = root_ / address.substr(host, address.find('?') - host);
    if (!fs::is_regular_file(path)) {
      return file.optional() ? std::nullopt
                             : throw tenon::Error(TENON_ERROR_INVALID_MODEL, "not found");
    }
    const uint64_t size = fs::file_size(path);
    for (uint64_t received = 0; received <= size; ++received) {
      if (!file.progress(received, size)) {
        throw tenon::Error(TENON_ERROR_CANCELLED, "stopped");
      }
    }
    return path.string();
  }

  void keep() const {
    if (settings_.flag("shelf.full")) {
      throw tenon::Error(TENON_ERROR_UNAVAILABLE, "the shelf is full");
    }
    calls.emplace_back("keep");
  }

  bool retry(const tenon::Error& /*failure*/) {
    calls.emplace_back("retry");
    root_ = settings_.text("spare");
    return !root_.empty();
  }

  static std::vector<tenon::plugin::CachedDownload> list(const tenon::plugin::SourceSetup& setup) {
    return {{"mirror://" + setup.cache_folder, 7, 1, 2}};
  }

  static void clear(const tenon::plugin::SourceSetup& /*setup*/,
                    const std::optional<std::string>& url) {
    calls.push_back("clear " + url.value_or("all"));
  }

 private:
  tenon::plugin::Settings settings_;
  fs::path root_;
};

/// A folder with a description, a file with an awkward name, and a key that unlocks it.
struct Locked {
  static constexpr const char* kName = "locked";
  static constexpr const char* kExtensions = "";
  static constexpr const char* kIndexFiles = "best.txt|next.txt";

  static std::vector<tenon::plugin::Option> options() {
    return {{"open", TENON_OPTION_BOOL, "false", "Allow it"}};
  }
  static bool recognise(std::span<const std::byte> bytes) noexcept {
    return !bytes.empty() && bytes.front() == std::byte{'!'};
  }
  static void import_graph(const tenon::plugin::Import& file) {
    if (!file.settings().flag("open")) {
      throw tenon::Error(TENON_ERROR_UNSUPPORTED, file.file_name() + " is locked");
    }
    const auto name = file.bytes().subspan(1);
    file.map({reinterpret_cast<const char*>(name.data()), name.size()});
  }
};

const tenon_plugin* TENON_CALL mirror_entry(const tenon_host* host) {
  return tenon::plugin::describe<Mirror, Locked>(host, "1.0");
}

std::string contents_of(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

void write_text(const fs::path& path, const std::string& text) {
  fs::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << text;
}

/// The first of y = x W, for x all ones.
float answer_of(const tenon::Model& model) {
  std::vector<float> x(kSide, 1);
  tenon::Session session(model);
  session.set_input("x", tenon::Value::wrap(x, {1, kSide}));
  session.run();
  return session.output_view("y").elements<const float>().front();
}

tenon::Error failure_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const tenon::Error& error) {
    return error;
  }
  return {0, "it succeeded"};
}

/// A runtime whose mirror has the package host/net, which answers 64.
struct Site {
  Site() {
    save(root / "host/net", 1);
    calls.clear();
  }
  ~Site() { fs::remove_all(root); }

  tenon::Options runtime_options() {
    tenon::Options options{{"mirror.root", root},
                           {"runtime.cache_dir", root / "cache"},
                           {"runtime.backends", "reference"},
                           {"runtime.fallback", "false"},
                           {"runtime.probe", "false"}};
    options.ignore_environment().add_plugin(mirror_entry);
    options.set_log([this](tenon_log_level, std::string_view message) { log += message; });
    return options;
  }

  void save(const fs::path& folder, float element, const std::string& encoding = "raw") const {
    std::vector<float> weight(kSide * kSide, element);
    const std::vector<int64_t> dims{kSide, kSide};
    tenon::Builder builder(runtime);
    const tenon_id x = builder.input("x", tenon::DType::kFloat32, {"batch", kSide});
    const tenon_id w = builder.constant({tenon::DType::kFloat32, dims, weight.data()});
    builder.set_outputs({{"y", builder.add("MatMul", {x, w})}});
    builder.save(folder, encoding);
  }

  std::string refusal(const std::string& location, const tenon::Options& options = {}) const {
    return failure_of([&] { runtime.load(location, options); }).what();
  }

  fs::path root = fs::temp_directory_path() / ("tenon-files-" + std::to_string(::getpid()));
  std::string log;
  tenon::Runtime runtime{runtime_options()};
};

}  // namespace

TEST_CASE_METHOD(Site, "a built graph is saved, and a package is converted") {
  save(root / "small", 2, "q8");
  CHECK(fs::file_size(root / "small/weights.bin") < kWeightBytes / 3);
  CHECK(runtime.load(root / "small").inputs().front().dim_names.front() == "batch");
  tenon::convert(runtime, "mirror://small", root / "large");
  CHECK(fs::file_size(root / "large/weights.bin") == kWeightBytes);
  CHECK(answer_of(runtime.load(root / "large")) == Approx(128));

  const auto convert_to = [&](const char* format, const char* encoding) {
    tenon::handles::check(tenon_convert(runtime.raw(), "mirror://small", nullptr, format, encoding,
                                        (root / "exact").c_str()));
  };
  CHECK_THROWS_WITH(convert_to("locked", "raw"), Contains("'locked' can only be read"));
  convert_to("package", nullptr);
  CHECK(contents_of(root / "exact/weights.bin") == contents_of(root / "large/weights.bin"));
}

TEST_CASE_METHOD(Site, "a URL names a package by its folder or by its file") {
  const std::string url = GENERATE(as<std::string>{}, "mirror://host/net", "mirror://host/net/",
                                   "mirror://host/net/graph.json", "MIRRORS://host/net#part");
  CHECK(answer_of(runtime.load(url)) == 64);
  CHECK(calls.front() == "open " + url);
  CHECK_THAT(calls.end()[-3], Contains("://host/net/weights.bin"));
  CHECK(Texts(calls.end() - 2, calls.end()) == Texts{"keep", "close"});
}

TEST_CASE_METHOD(Site, "a source learns the size and the version, and a query goes to each file") {
  runtime.load("mirror://host/net/graph.json?token=a/b");
  CHECK(versions["mirror://host/net/graph.json?token=a/b"] == "0 ");
  const std::string known = versions["mirror://host/net/weights.bin?token=a/b"];
  REQUIRE(known.starts_with("16384 xxh3-128:"));
  CHECK_THAT(contents_of(root / "host/net/graph.json"), Contains(known.substr(6)));
}

TEST_CASE_METHOD(Site, "a folder that cannot be listed is searched") {
  CHECK_THAT(refusal("mirror://host/none/"),
             Contains("no model there") && Contains("mirror://host/none/graph.json"));
  CHECK_THAT(refusal("mirror://host/none/graph.json"), Contains("graph.json': not found"));
  CHECK_THAT(refusal("gopher://host/net"), Contains("no plugin offers a source for gopher://"));

  write_text(root / "host/net/best.txt", "<html>Every path has a page</html>");
  CHECK(answer_of(runtime.load("mirror://host/net")) == 64);
  fs::remove(root / "host/net/graph.json");
  CHECK_THAT(refusal("mirror://host/net"), Contains("HTML"));
  write_text(root / "host/net/next.txt", "!");
  CHECK_THAT(refusal("mirror://host/net"), Contains("next.txt is locked"));
  write_text(root / "host/download", "!");
  CHECK_THAT(refusal("mirror://host/download?id=3"), Contains("download is locked"));
}

TEST_CASE_METHOD(Site, "a model names only files in its own folder") {
  const auto refusal_of_name = [&](const std::string& name) {
    write_text(root / "host/box/best.txt", "!" + name);
    return refusal("mirror://host/box", {{"locked.open", "true"}});
  };
  CHECK_THAT(refusal_of_name("sub\\a b?#%.bin"), Contains("//host/box/sub/a%20b%3F%23%25.bin'"));
  CHECK_THAT(refusal_of_name("mirror://other/x"), Contains("by a URL"));
  CHECK_THAT(refusal_of_name("../net/weights.bin"), Contains("with '..'"));
  CHECK_THAT(refusal_of_name("/host/net/weights.bin"), Contains("by an absolute path"));
}

TEST_CASE_METHOD(Site, "the keys of formats and sources are checked and described") {
  CHECK_THAT(refusal("mirror://host/net", {{"shelf.ful", "true"}}),
             Contains("did you mean 'full'"));
  CHECK_THAT(refusal("mirror://host/net", {{"locked.open", "ajar"}}), Contains("true or false"));
  CHECK_THAT(runtime.describe(), Contains(R"("sources":["mirror"])") &&
                                     Contains(R"("key":"mirror.root","type":"path")") &&
                                     Contains(R"("key":"shelf.full")"));
}

TEST_CASE_METHOD(Site, "only a download that the format accepts is kept") {
  const bool cut_short = GENERATE(false, true);
  write_text(root / "host/net/weights.bin", std::string(kWeightBytes - (cut_short ? 1 : 0), 'x'));
  CHECK_THAT(refusal("mirror://host/net"),
             Contains(cut_short ? "cut short" : "fails its checksum"));
  CHECK(std::count(calls.begin(), calls.end(), "keep") == 0);
  CHECK(calls.back() == "close");

  calls.clear();
  refusal("mirror://host/net", {{"mirror.spare", root}});
  CHECK(std::count(calls.begin(), calls.end(), "retry") == 2);

  save(root / "older/host/net", 2);
  CHECK(answer_of(runtime.load("mirror://host/net", {{"mirror.spare", root / "older"}})) == 128);
  CHECK(calls.end()[-2] == "keep");
}

TEST_CASE_METHOD(Site, "a download that cannot be kept is still loaded") {
  CHECK(answer_of(runtime.load("mirror://host/net", {{"shelf.full", "true"}})) == 64);
  CHECK_THAT(log, Contains("not kept: the shelf is full"));
}

TEST_CASE_METHOD(Site, "weights may lie in another folder") {
  fs::create_directory(root / "heavy");
  fs::rename(root / "host/net/weights.bin", root / "heavy/weights.bin");
  const std::string graph = contents_of(root / "host/net/graph.json");
  for (const std::string& folder : Texts{root / "heavy", "mirror://heavy", "mirror://heavy/"}) {
    const tenon::Options options{{"model.weight_dir", folder}};
    CHECK(answer_of(runtime.load(root / "host/net", options)) == 64);
    CHECK(answer_of(runtime.load("mirror://host/net", options)) == 64);
    CHECK(answer_of(runtime.load(std::as_bytes(std::span(graph)), options)) == 64);
  }
}

TEST_CASE_METHOD(Site, "the application rewrites each URL") {
  tenon::Options options;
  tenon::set_url_rewriter(options, [&](const std::string& url) {
    return url.ends_with(".bin") ? (root / "host/net/weights.bin").string()
                                 : "mirror://host/net/graph.json?signed";
  });
  CHECK(answer_of(runtime.load("app://net/graph.json", options)) == 64);
  CHECK(calls == Texts{"open app://net/graph.json",
                       "app://net/graph.json from mirror://host/net/graph.json?signed", "keep",
                       "close"});

  tenon::set_url_rewriter(options, [](const std::string&) -> std::string {
    throw std::runtime_error("nobody is signed in");
  });
  CHECK_THAT(refusal("mirror://host/net", options), Contains("nobody is signed in"));
  CHECK(answer_of(runtime.load(root / "host/net", options)) == 64);
}

TEST_CASE_METHOD(Site, "progress is throttled, ends complete, and can cancel") {
  std::vector<uint64_t> reports;
  bool go_on = true;
  std::optional<tenon::Runtime> watched;
  {
    tenon::Options options = runtime_options();
    tenon::set_progress(options, [&](std::string_view url, uint64_t received, uint64_t total) {
      if (!url.ends_with("weights.bin")) {
        return true;
      }
      CHECK(total == kWeightBytes);
      reports.push_back(received);
      return go_on;
    });
    watched.emplace(options);
  }
  const auto start = std::chrono::steady_clock::now();
  watched->load("mirror://host/net");
  const auto intervals = (std::chrono::steady_clock::now() - start) / std::chrono::milliseconds(50);
  CHECK(std::ssize(reports) <= intervals + 2);
  CHECK(reports.front() == 0);
  CHECK(reports.back() == kWeightBytes);
  CHECK(std::count(reports.begin(), reports.end(), kWeightBytes) == 1);

  go_on = false;
  calls.clear();
  CHECK(failure_of([&] { watched->load("mirror://host/net"); }).code() == TENON_ERROR_CANCELLED);
  CHECK(Texts(calls.end() - 2, calls.end()) == Texts{"mirror://host/net/weights.bin", "close"});
}

TEST_CASE_METHOD(Site, "the application reads the files itself") {
  const auto archive = std::make_shared<std::map<std::string, std::string>>();
  for (const std::string name : {"graph.json", "weights.bin"}) {
    (*archive)["models.zip/net/" + name] = contents_of(root / "host/net" / name);
  }
  tenon::Options options;
  tenon::set_reader(options, [&](const std::string& location) -> std::optional<tenon::Contents> {
    const auto found = archive->find(location);
    if (found == archive->end()) {
      return std::nullopt;
    }
    return tenon::Contents(std::as_bytes(std::span(found->second)), archive);
  });
  CHECK(answer_of(runtime.load("models.zip/net", options)) == 64);
  CHECK(archive.use_count() == 1);
  CHECK_THAT(refusal(root / "host/net", options), Contains("no model there"));
  archive->erase("models.zip/net/weights.bin");
  CHECK_THAT(refusal("models.zip/net", options), Contains("weights.bin': there is no such file"));

  tenon::set_reader(options, [](const std::string&) -> std::optional<tenon::Contents> {
    throw tenon::Error(TENON_ERROR_UNAVAILABLE, "wrong password");
  });
  const tenon::Error error = failure_of([&] { runtime.load("mirror://host/net", options); });
  CHECK(error.code() == TENON_ERROR_UNAVAILABLE);
  CHECK_THAT(error.what(), Contains("wrong password"));
  CHECK(calls.empty());
}

TEST_CASE_METHOD(Site, "any file can be fetched, and the caches listed and cleared") {
  write_text(root / "host/cat.png", "meow");
  for (const std::string& location : Texts{"mirror://host/cat.png", root / "host/cat.png"}) {
    const tenon::Contents picture = tenon::fetch(runtime, location);
    CHECK(std::string(reinterpret_cast<const char*>(picture.bytes().data()),
                      picture.bytes().size()) == "meow");
  }
  CHECK(calls ==
        Texts{"open file mirror://host/cat.png", "mirror://host/cat.png", "keep", "close"});

  const std::vector<tenon::CacheEntry> entries = tenon::list_cache(runtime);
  REQUIRE(entries.size() == 1);
  CHECK(entries.front().url == "mirror://" + (root / "cache").string());
  CHECK(entries.front().byte_count == 7);
  tenon::clear_cache(runtime, "mirror://host/net");
  tenon::clear_cache(runtime);
  CHECK(Texts(calls.end() - 2, calls.end()) == Texts{"clear mirror://host/net", "clear all"});
}
