// Mapped files, and the names of the files beside a model.
#include <catch2/catch.hpp>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "sdk/support/confinement.hpp"
#include "sdk/support/mapped_file.hpp"

namespace {

using Catch::Contains;
using tenon::MappedFile;
using tenon::resolve_beside_model;

struct ScratchFolder {
  ScratchFolder() {
    std::string name = (std::filesystem::temp_directory_path() / "tenon-XXXXXX").string();
    REQUIRE(mkdtemp(name.data()) != nullptr);
    root = std::filesystem::canonical(name);
  }
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(root, ignored);
  }

  std::string place(const std::string& name) const {
    std::filesystem::create_directories((root / name).parent_path());
    return (root / name).string();
  }
  std::string file(const std::string& name, const std::string& content = "") const {
    std::ofstream(place(name)) << content;
    return place(name);
  }
  std::string link(const std::string& name, const std::string& target) const {
    std::filesystem::create_symlink(target, place(name));
    return place(name);
  }

  std::filesystem::path root;
};

}  // namespace

TEST_CASE_METHOD(ScratchFolder, "a file that cannot be mapped says why") {
  CHECK_THROWS_WITH(MappedFile(place("none")), Contains("No such file"));
  CHECK_THROWS_WITH(MappedFile(root.string()), Contains("it is a folder"));
  CHECK(MappedFile(file("empty")).bytes().empty());
}

TEST_CASE_METHOD(ScratchFolder, "releasing pages loses no bytes, inside the file or outside") {
  const MappedFile mapped(file("weights", std::string(50'000, 'w')));
  const std::vector<std::byte> other(50'000, std::byte{'w'});
  mapped.release_pages(mapped.bytes().subspan(5'001, 44'999));
  mapped.release_pages(other);
  CHECK(std::count(mapped.bytes().begin(), mapped.bytes().end(), std::byte{'w'}) == 50'000);
  CHECK(std::count(other.begin(), other.end(), std::byte{'w'}) == 50'000);
}

TEST_CASE_METHOD(ScratchFolder, "a model reaches the files in its folder and no others") {
  const std::string model = file("net/model.onnx");
  const std::string data = file("net/parts/data");
  link("net/inner", "parts/data");
  for (const char* name : {"parts/data", "./parts/data", "parts\\data", "inner"}) {
    CHECK(resolve_beside_model(model, name) == data);
  }

  const std::string outside = file("net2/data");
  link("net/outer", outside);
  link("net/door", "../net2");
  CHECK_THROWS_WITH(resolve_beside_model(model, outside), Contains("absolute"));
  CHECK_THROWS_WITH(resolve_beside_model(model, "../net2/data"), Contains("with '..'"));
  CHECK_THROWS_WITH(resolve_beside_model(model, "outer"), Contains("leads outside"));
  CHECK_THROWS_WITH(resolve_beside_model(model, "door/data"), Contains("leads outside"));
}

TEST_CASE_METHOD(ScratchFolder, "a model that is a link also reaches the folder that holds it") {
  file("blobs/1");
  const std::string data = file("blobs/2");
  const std::string model = link("snapshots/main/model.onnx", "../../blobs/1");
  link("snapshots/main/data", "../../blobs/2");
  CHECK(resolve_beside_model(model, "data") == data);
  CHECK(resolve_beside_model(model, "2") == data);

  link("snapshots/main/outer", file("token"));
  CHECK_THROWS_WITH(resolve_beside_model(model, "outer"), Contains("leads outside"));
}

TEST_CASE("Windows reserves the names of drives, streams and devices") {
  for (const char* step : {"C:w.bin", "w.bin:stream", "NUL", "con.bin", "Aux .tar.gz", "COM1",
                           "lpt9.x", "com²", "CONIN$", ".. ", "...", "w.bin."}) {
    CAPTURE(step);
    CHECK(tenon::is_special_on_windows(step));
  }
  for (const char* step : {"w.bin", ".", "", ".hidden", "conv1.weight", "com", "com10", "null"}) {
    CAPTURE(step);
    CHECK_FALSE(tenon::is_special_on_windows(step));
  }
}
