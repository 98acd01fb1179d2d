// Mutations that keep a file well formed. Most changes of single bytes never get past its syntax.
#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <string_view>

namespace tenon::fuzz {

/// An input is a model's main file, perhaps followed by this and by the file that has its weights.
inline constexpr std::string_view kFileSeparator = "\n--- weights ---\n";

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  size_t below(size_t limit) { return engine_() % limit; }
  bool one_in(size_t times) { return below(times) == 0; }
  template <class List>
  const auto& pick(const List& list) {
    return list[below(std::size(list))];
  }

  /// A neighbour of `value`, or a number at which checks tend to fail.
  int64_t telling_number(int64_t value);

 private:
  std::minstd_rand engine_;
};

/// libFuzzer's own mutation, which knows what the code has compared its input with.
std::string mutated_bytes(std::string_view bytes);

// Each changes, removes, repeats or replaces one value.
std::string mutated_json(std::string_view text, Dice& dice);
std::string mutated_protobuf(std::string_view message, Dice& dice);

/// The body of an LLVMFuzzerCustomMutator: mostly `mutate` on the main file, or else libFuzzer's.
size_t mutate_with(std::string (*mutate)(std::string_view, Dice&), uint8_t* data, size_t size,
                   size_t room, unsigned seed);

}  // namespace tenon::fuzz
