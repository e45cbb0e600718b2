#include "driver/export/c_types.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

namespace collcheck {
namespace {

std::vector<ByteRange> byte_runs_of(const TypeMap& map, bool with_padding) {
  std::vector<ByteRange> runs;
  const auto add = [&](std::int64_t at, std::int64_t bytes) {
    if (runs.empty() || runs.back().high != at) runs.push_back({at, at});
    runs.back().high += bytes;
  };
  for (const ScalarRun& run : map.runs()) {
    if (with_padding) add(run.offset, run.bytes());
    for (std::int64_t at = run.offset; at < run.offset + run.bytes() && !with_padding; at += run.scalar->size) {
      for (const Field& field : run.scalar->fields) add(at + field.offset, field.value_bytes);
    }
  }
  return runs;
}

// The constructor's call, up to its last argument.
std::string constructor_call(const Recipe& recipe, const std::vector<std::string>& members) {
  std::vector<std::int64_t> lengths;
  std::vector<std::int64_t> places;
  for (std::size_t i = 0; i < recipe.numbers.size(); ++i) (i % 2 == 0 ? lengths : places).push_back(recipe.numbers[i]);
  const std::string numbers = fmt::to_string(fmt::join(recipe.numbers, ", "));
  const auto blocks = [&](const char* unit) {
    return fmt::format("{}, (int[]){{{}}}, ({}[]){{{}}}", lengths.size(), fmt::join(lengths, ", "), unit,
                       fmt::join(places, ", "));
  };
  const auto call = [&](const char* name, const std::string& before, const std::string& after) {
    return fmt::format("MPI_Type_{}({}, {}", name, before, after);
  };
  const Constructor how = recipe.constructor;
  if (how == Constructor::contiguous) return call("contiguous", numbers, members[0]);
  if (how == Constructor::vector) return call("vector", numbers, members[0]);
  if (how == Constructor::hvector) return call("create_hvector", numbers, members[0]);
  if (how == Constructor::indexed) return call("indexed", blocks("int"), members[0]);
  if (how == Constructor::hindexed) return call("create_hindexed", blocks("MPI_Aint"), members[0]);
  if (how == Constructor::resized) return call("create_resized", members[0], numbers);
  return call("create_struct", blocks("MPI_Aint"), fmt::format("(MPI_Datatype[]){{{}}}", fmt::join(members, ", ")));
}

// From 1; 0 if it is not there.
std::ptrdiff_t ordinal_in(const std::vector<Datatype>& types, const Datatype& type) {
  const auto found = std::find(types.begin(), types.end(), type);
  return found == types.end() ? 0 : found - types.begin() + 1;
}

}  // namespace

std::string CTypes::handle(const Datatype& type) {
  if (!type.is_derived()) return std::string(type.scalar().mpi_name);
  if (ordinal_in(built_, type) == 0) {
    std::vector<std::string> members;
    std::string made = "type";
    std::string freed;
    for (const Datatype& member : type.recipe().members) {
      members.push_back(member.is_derived() ? fmt::format("member{}", members.size()) : handle(member));
      if (!member.is_derived()) continue;
      made += fmt::format(", {} = {}", members.back(), handle(member));
      freed += fmt::format("  MPI_Type_free(&{});\n", members.back());
    }
    built_.push_back(type);
    const std::string name = fmt::format("make_type{}", built_.size());
    definitions_.add(name, fmt::format("\n// {}\nstatic MPI_Datatype {}(void) {{\n  MPI_Datatype {};\n  {}, &type);\n"
                                       "  MPI_Type_commit(&type);\n{}  return type;\n}}\n",
                                       type.text(), name, made, constructor_call(type.recipe(), members), freed));
  }
  return fmt::format("make_type{}()", ordinal_in(built_, type));
}

std::string CTypes::shape(const Datatype& type, bool with_padding) {
  if (ordinal_in(shaped_, type) == 0) shaped_.push_back(type);
  std::int64_t size = 0;
  std::vector<std::string> runs;
  for (const ByteRange run : byte_runs_of(type.map(), with_padding)) {
    size += run.size();
    runs.push_back(fmt::format("{{{}, {}}}", run.low, run.size()));
  }
  // One that leaves nothing out serves for both.
  std::string name = fmt::format("{}{}", size == type.map().size() ? "shape" : "unpadded", ordinal_in(shaped_, type));
  const std::string list = runs.empty() ? "NULL" : fmt::format("(const Run[]){{{}}}", fmt::join(runs, ", "));
  definitions_.add(name,
                   fmt::format("static const Shape {} = {{{}, {}, {}}};\n", name, size, type.map().extent(), list));
  return name;
}

std::string CTypes::self_checks() {
  std::string statements;
  for (const Datatype& type : shaped_) {
    if (!type.is_derived()) continue;
    // With room to spare, since a library that misplaces the data must not spoil the heap.
    const ByteRange range = type.map().storage_range(3);
    const std::int64_t reach = 4 * (std::abs(range.low) + std::abs(range.high)) + 64;
    statements += complain_if(fmt::format("check_type({}, &{}, &{}, {}, {})", handle(type), shape(type),
                                          shape(type, true), type.map().lb(), reach),
                              "bad_types", "BAD TYPE: this MPI mishandles %s even outside a collective",
                              "\"" + type.text() + "\"");
  }
  return statements;
}

}  // namespace collcheck
