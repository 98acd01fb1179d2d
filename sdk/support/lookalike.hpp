// Recognises what people often have in place of the file that they mean.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

namespace tenon {

struct Lookalike {
  enum Kind {
    /// It stands where a download or a checkout has failed.
    kStub,
    /// It holds the file, in a form that cannot be read in place.
    kPacked,
    /// It is another format, perhaps one whose bytes a model may point into.
    kForeign,
  };

  Kind kind;
  /// The first bytes. '?' stands for any byte, and a small letter for its capital too.
  std::string_view signature;
  /// What such a file is called when it is meant to be one.
  std::string_view extension;
  /// Follows "the file is ".
  std::string_view description;
};

namespace lookalikes {

using namespace std::string_view_literals;
using enum Lookalike::Kind;

inline constexpr std::string_view kPage =
    "an HTML or XML page, such as a server's error message; download the file itself";
inline constexpr std::string_view kMarked =
    "text with a byte order mark; save it as UTF-8 without one";

inline constexpr Lookalike kAll[] = {
    {kStub, "version https://git-lfs", "",
     "a Git LFS pointer; fetch the file itself with `git lfs pull`"},
    {kStub, "/annex/objects/", "", "a git-annex pointer; fetch the file with `git annex get`"},
    {kStub, "<!doctype html", "html", kPage},
    {kStub, "<html", "html", kPage},
    {kStub, "<?xml ", "xml", kPage},
    {kPacked, "\x1f\x8b\x08\0"sv, "gz", "compressed with gzip; unpack it"},
    {kPacked, "\x1f\x8b\x08\x08", "gz", "compressed with gzip; unpack it"},
    {kPacked, "BZh?1AY&SY", "bz2", "compressed with bzip2; unpack it"},
    {kPacked, "\xfd\x37zXZ\0"sv, "xz", "compressed with xz; unpack it"},
    {kPacked, "\x28\xb5\x2f\xfd", "zst", "compressed with zstd; unpack it"},
    {kPacked, "PK\3\4????\x08\0"sv, "zip", "a zip archive; unpack it"},
    {kForeign, "PK\3\4", "",
     "a zip archive, such as a PyTorch checkpoint or an .npz file; export or unpack what it holds"},
    {kForeign, "\x80\x02\x8a\x0a\x6c\xfc", "", "a PyTorch checkpoint; export the model to ONNX"},
    {kForeign, "\x80\x04\x95", "", "a Python pickle; export what it holds"},
    {kForeign, "\x80\x05\x95", "", "a Python pickle; export what it holds"},
    {kForeign, "????\0\0\0\0{\""sv, "",
     "a safetensors file, which has weights but no graph; export the model to ONNX"},
    {kForeign, "??\0\0TFL3"sv, "", "a TensorFlow Lite model; convert it to ONNX"},
    {kForeign, "??\0\0ORTM"sv, "", "in ONNX Runtime's own format; use the .onnx file"},
    {kForeign, "GGUF", "", "a GGUF model; export the original to ONNX"},
    {kForeign, "\x89HDF", "", "an HDF5 file, such as a Keras model; export the model to ONNX"},
    {kForeign, "\x93NUMPY", "", "a NumPy array"},
    {kForeign, "\xef\xbb\xbf", "", kMarked},
    {kForeign, "\xff\xfe", "", kMarked},
    {kForeign, "\xfe\xff", "", kMarked},
};

inline bool begins_as(std::string_view text, std::string_view signature) {
  const auto matches = [](char wanted, char given) {
    const bool is_letter = wanted >= 'a' && wanted <= 'z';
    return wanted == '?' || wanted == given || (is_letter && wanted - 'a' + 'A' == given);
  };
  return text.size() >= signature.size() &&
         std::equal(signature.begin(), signature.end(), text.begin(), matches);
}

}  // namespace lookalikes

/// Null if the file is none of them.
inline const Lookalike* find_lookalike(std::span<const std::byte> bytes) {
  constexpr size_t kBytesRead = 1024;
  const std::string_view start(reinterpret_cast<const char*>(bytes.data()),
                               std::min(bytes.size(), kBytesRead));
  // A page may begin with a byte order mark and empty lines.
  const std::string_view text =
      start.substr(std::min(start.find_first_not_of("\xef\xbb\xbf \t\r\n"), start.size()));
  for (const Lookalike& each : lookalikes::kAll) {
    if (lookalikes::begins_as(each.kind == Lookalike::kStub ? text : start, each.signature)) {
      return &each;
    }
  }
  return nullptr;
}

/// For a file that cannot be used: "the file is empty", or the like. Empty if nothing is known.
inline std::string what_it_is_instead(std::span<const std::byte> bytes) {
  if (bytes.empty()) {
    return "the file is empty";
  }
  const Lookalike* found = find_lookalike(bytes);
  return found != nullptr ? "the file is " + std::string(found->description) : "";
}

/// The same for a library, before it is loaded: the loader crashes on one that is cut short.
inline std::string why_not_a_library(std::span<const std::byte> bytes) {
  // In 64-bit little-endian ELF. The table of sections comes last in the file.
  constexpr std::string_view kElf = "\177ELF\2\1";
  constexpr size_t kSectionTableField = 0x28;
  uint64_t section_table = 0;
  if (bytes.size() >= kSectionTableField + sizeof(section_table) &&
      std::memcmp(bytes.data(), kElf.data(), kElf.size()) == 0) {
    std::memcpy(&section_table, &bytes[kSectionTableField], sizeof(section_table));
  }
  return section_table > bytes.size() ? "the file is cut short" : what_it_is_instead(bytes);
}

}  // namespace tenon
