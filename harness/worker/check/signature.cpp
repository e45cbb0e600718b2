#include "worker/check/signature.hpp"

#include "common/basics/text.hpp"

namespace collcheck {
namespace {

// A position in the endless repetition of a type's runs.
class SignatureCursor {
 public:
  explicit SignatureCursor(const TypeMap& map)
      : runs_(map.runs()), left_(runs_.size() == 1 ? INT64_MAX : runs_.front().bytes()) {}

  [[nodiscard]] const Scalar* scalar() const { return runs_[index_].scalar; }
  [[nodiscard]] std::int64_t left_of_run() const { return left_; }

  void advance(std::int64_t bytes) {
    if ((left_ -= bytes) > 0) return;
    index_ = (index_ + 1) % runs_.size();
    left_ = runs_[index_].bytes();
  }

 private:
  const std::vector<ScalarRun>& runs_;
  std::size_t index_ = 0;
  std::int64_t left_;
};

}  // namespace

const Scalar& untyped_byte() {
  static const Scalar untyped = scalar_named("byte");
  return untyped;
}

TypeMap standard_map_of(const Scalar& scalar) {
  if (scalar.group != TypeGroup::pair) return TypeMap(scalar);
  TypeMap map;
  if (scalar.name.starts_with('2')) {
    map.append(2, 0, TypeMap(scalar_named(scalar.name.substr(1))));
    return map;
  }
  map.append(1, 0, TypeMap(scalar_named(scalar.name.substr(0, scalar.name.rfind('_')))));
  map.append(1, scalar.fields.back().offset, TypeMap(scalar_named("int")));
  map.pad_like_a_struct();
  return map;
}

std::optional<Misfit> misfit(const TypeMap& sent, std::int64_t bytes, const TypeMap& received, std::int64_t room,
                             bool must_fill) {
  if (bytes > room || (must_fill && bytes < room)) return Misfit{plural(bytes, "byte"), plural(room, "byte")};
  if (bytes == 0 || &sent == &received || sent.size() == 0 || received.size() == 0) return std::nullopt;
  SignatureCursor from(sent);
  SignatureCursor to(received);
  // Two periodic sequences that agree for the sum of their periods agree for ever.
  for (bytes = std::min(bytes, sent.size() + received.size()); bytes > 0;) {
    if (from.scalar() != to.scalar() && from.scalar() != &untyped_byte() && to.scalar() != &untyped_byte())
      return Misfit{std::string(from.scalar()->mpi_name), std::string(to.scalar()->mpi_name)};
    const std::int64_t step = std::min({bytes, from.left_of_run(), to.left_of_run()});
    from.advance(step);
    to.advance(step);
    bytes -= step;
  }
  return std::nullopt;
}

}  // namespace collcheck
