#include "tests/fuzz/support/mutators.hpp"

#include <algorithm>

#include "tests/fuzz/support/harness.hpp"

namespace tenon::fuzz {

int64_t Dice::telling_number(int64_t value) {
  constexpr int kPowers[] = {7, 8, 15, 16, 20, 24, 31, 32, 48, 53, 62, 63};
  const uint64_t step = below(3) - 1;
  switch (below(4)) {
    case 0:
      return static_cast<int64_t>(value + step);
    case 1:
      return static_cast<int64_t>(((uint64_t{1} << pick(kPowers)) + step) * (one_in(4) ? -1 : 1));
    default:
      return static_cast<int64_t>(below(one_in(3) ? 32 : 8)) - 2;
  }
}

std::string mutated_bytes(std::string_view bytes) {
  constexpr size_t kMostGrowth = 32;
  std::string result(bytes);
  result.resize(bytes.size() + kMostGrowth);
  auto* data = reinterpret_cast<uint8_t*>(result.data());
  result.resize(LLVMFuzzerMutate(data, bytes.size(), result.size()));
  return result;
}

size_t mutate_with(std::string (*mutate)(std::string_view, Dice&), uint8_t* data, size_t size,
                   size_t room, unsigned seed) {
  Dice dice(seed);
  if (!dice.one_in(8)) {
    const std::string_view input = as_text(data, size);
    const std::string_view main_file = input.substr(0, input.find(kFileSeparator));
    const std::string result = mutate(main_file, dice).append(input.substr(main_file.size()));
    if (result.size() <= room && result != input) {
      std::copy(result.begin(), result.end(), data);
      return result.size();
    }
  }
  return LLVMFuzzerMutate(data, size, room);
}

}  // namespace tenon::fuzz
