// Datatypes and ops as C: the MPI calls that build them, and where a type has its bytes.

#include "driver/export/c_context.hpp"

namespace collcheck {
namespace {

// In the order of Constructor, from the first derived one. {0} are the members and {1} the recipe's numbers. Where
// those come in pairs, {2} is how many there are, {3} the lengths and {4} the places.
constexpr std::array constructor_calls = {
    "MPI_Type_contiguous({1}, {0}, &type)",
    "MPI_Type_vector({1}, {0}, &type)",
    "MPI_Type_create_hvector({1}, {0}, &type)",
    "MPI_Type_indexed({2}, (int[]){{{3}}}, (int[]){{{4}}}, {0}, &type)",
    "MPI_Type_create_hindexed({2}, (int[]){{{3}}}, (MPI_Aint[]){{{4}}}, {0}, &type)",
    "MPI_Type_create_struct({2}, (int[]){{{3}}}, (MPI_Aint[]){{{4}}}, (MPI_Datatype[]){{{0}}}, &type)",
    "MPI_Type_create_resized({0}, {1}, &type)"};

}  // namespace

std::string CContext::new_handle(const Datatype& type) {
  if (!type.is_derived()) return std::string(type.scalar().mpi_name);
  const Recipe& recipe = type.recipe();
  std::vector<std::string> members;
  std::string made = "MPI_Datatype type";
  std::string freed;
  for (const Datatype& member : recipe.members) {
    members.push_back(member.is_derived() ? fmt::format("member{}", members.size()) : new_handle(member));
    if (!member.is_derived()) continue;
    made += fmt::format(", {} = {}", members.back(), new_handle(member));
    freed += fmt::format("MPI_Type_free(&{});\n", members.back());
  }
  std::vector<std::int64_t> lengths;
  std::vector<std::int64_t> places;
  for (std::size_t i = 0; i < recipe.numbers.size(); ++i) (i % 2 == 0 ? lengths : places).push_back(recipe.numbers[i]);
  const std::string call =
      fmt::format(fmt::runtime(constructor_calls.at(static_cast<int>(recipe.constructor) - 1)), with_commas(members),
                  with_commas(recipe.numbers), lengths.size(), with_commas(lengths), with_commas(places));
  const std::string body = fmt::format("{};\n{};\nMPI_Type_commit(&type);\n{}return type;\n", made, call, freed);
  return definitions.add("\n// " + type.text() + "\nstatic MPI_Datatype ", "make_type", braced("(void)", body)) + "()";
}

std::string CContext::shape(const Datatype& type, bool with_padding) {
  shaped_types.emplace(type.text(), type);
  std::vector<ByteRange> runs;
  std::int64_t size = 0;
  const auto add = [&](std::int64_t at, std::int64_t bytes) {
    if (runs.empty() || runs.back().high != at) runs.push_back({at, at});
    runs.back().high += bytes;
    size += bytes;
  };
  for (const ScalarRun& run : type.map().runs()) {
    if (with_padding) add(run.offset, run.bytes());
    for (std::int64_t at = run.offset; at < run.offset + run.bytes() && !with_padding; at += run.scalar->size) {
      for (const Field& field : run.scalar->fields) add(at + field.offset, field.value_bytes);
    }
  }
  const auto texts = transformed(runs, [](ByteRange run) { return fmt::format("{{{}, {}}}", run.low, run.size()); });
  return definitions.add("static const Shape ", size == type.map().size() ? "shape" : "unpadded",
                         fmt::format(" = {{{}, {}, {}}};\n", size, type.map().extent(),
                                     runs.empty() ? "NULL" : "(const Run[]){" + with_commas(texts) + "}"));
}

std::string CContext::op_function(const Call& call) {
  const char* result = call.op == Op::user ? "a + b" : "(a >> 4) * (b >> 4) << 4 | (((a >> 4) * b + a) & 15)";
  constexpr const char* rest = R"((void* in, void* in_out, int* count, MPI_Datatype* type) {{
  unsigned char *left = in, *right = in_out;
  (void)type;
  for (long i = 0; i < *count * {0}.size; i++) {{
    long at = offset_of_byte(&{0}, i);
    unsigned a = left[at], b = right[at];
    right[at] = {1};
  }}
}}
)";
  return definitions.add("\nstatic void ", "user_op", fmt::format(rest, shape(call.type), result));
}

std::string CContext::type_checks() {
  std::string statements;
  for (const auto& [text, type] : shaped_types) {
    if (!type.is_derived()) continue;
    // There is room to spare, since a library that misplaces the data must not spoil the heap.
    const ByteRange range = type.map().storage_range(3);
    const std::int64_t reach = 4 * (std::abs(range.low) + std::abs(range.high)) + 64;
    statements += complain_if(fmt::format("check_type({}, &{}, &{}, {}, {})", new_handle(type), shape(type),
                                          shape(type, true), type.map().lb(), reach),
                              "BAD TYPE: this MPI mishandles %s even outside a collective", "\"" + text + "\"");
  }
  return statements;
}

}  // namespace collcheck
