// With no schema: whatever parses as a message is taken for one.
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <vector>

#include "tests/fuzz/support/mutators.hpp"

namespace tenon::fuzz {
namespace {

using protozero::pbf_wire_type;

struct WireField {
  uint32_t number;
  pbf_wire_type type;
  /// Its key and its value.
  std::string_view whole;
};

/// Empty if it is no message.
std::vector<WireField> wire_fields_in(std::string_view message) {
  std::vector<WireField> fields;
  protozero::pbf_reader reader(message.data(), message.size());
  try {
    for (const char* start = message.data(); reader.next(); start = reader.data().data()) {
      const auto [number, type] = std::pair(reader.tag(), reader.wire_type());
      reader.skip();
      fields.push_back({number, type, {start, reader.data().data()}});
    }
  } catch (const protozero::exception&) {
    fields.clear();
  }
  return fields;
}

/// The larger a field, the likelier.
const WireField& pick_by_size(const std::vector<WireField>& fields, size_t bytes, Dice& dice) {
  const char* place = fields.front().whole.data() + dice.below(bytes);
  size_t index = 0;
  while (index + 1 < fields.size() && fields[index + 1].whole.data() <= place) {
    ++index;
  }
  return fields[index];
}

std::string mutated_wire_field(const WireField& field, Dice& dice) {
  constexpr uint32_t kLargestNumber = 25;
  const uint32_t number = dice.one_in(32) ? 1 + dice.below(kLargestNumber) : field.number;
  protozero::pbf_reader reader(field.whole.data(), field.whole.size());
  reader.next();
  std::string result;
  protozero::pbf_writer writer(result);
  if (field.type == pbf_wire_type::varint) {
    writer.add_int64(number, dice.telling_number(reader.get_int64()));
  } else if (field.type == pbf_wire_type::length_delimited) {
    writer.add_bytes(number, mutated_protobuf(reader.get_bytes(), dice));
  } else {
    result = field.whole;
    result[1 + dice.below(result.size() - 1)] = static_cast<char>(dice.below(256));
  }
  return result;
}

}  // namespace

std::string mutated_protobuf(std::string_view message, Dice& dice) {
  const std::vector<WireField> fields = wire_fields_in(message);
  if (fields.empty() || dice.one_in(32)) {
    return mutated_bytes(message);
  }
  const WireField& field =
      dice.one_in(4) ? dice.pick(fields) : pick_by_size(fields, message.size(), dice);
  const size_t start = field.whole.data() - message.data();
  std::string result(message);
  switch (dice.below(16)) {
    case 0:
      return result.erase(start, field.whole.size());
    case 1:
      return result.insert(start, dice.pick(fields).whole);
    default:
      return result.replace(start, field.whole.size(), mutated_wire_field(field, dice));
  }
}

}  // namespace tenon::fuzz
