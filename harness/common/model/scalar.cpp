#include "common/model/scalar.hpp"

#include <algorithm>
#include <cstddef>
#include <limits>

#include "common/basics/text.hpp"

namespace collcheck {
namespace {

template <class T>
Field field_at(std::size_t offset) {
  constexpr bool is_x87 = std::is_floating_point_v<T> && std::numeric_limits<T>::digits == 64;
  constexpr Representation integer =
      std::is_signed_v<T> ? Representation::signed_integer : Representation::unsigned_integer;
  return {is_floating<T> ? Representation::floating : integer, static_cast<int>(offset), sizeof(T),
          is_x87 ? 10 : static_cast<int>(sizeof(T))};
}

template <class T>
Scalar describe_scalar(std::string_view mpi_name, TypeGroup group, std::string_view c_type, bool is_fortran) {
  struct Pair {
    T value;
    int index;
  };
  Scalar scalar{
      lower_case(mpi_name.substr(4)), mpi_name, c_type, group, sizeof(T), alignof(T), {field_at<T>(0)}, is_fortran};
  // A Fortran pair's index has the type of its value.
  if (group == TypeGroup::complex || (group == TypeGroup::pair && is_fortran)) {
    scalar.fields.push_back(field_at<T>(sizeof(T)));
    scalar.size *= 2;
  } else if (group == TypeGroup::pair) {
    scalar.fields.push_back(field_at<int>(offsetof(Pair, index)));
    scalar.size = sizeof(Pair);
    scalar.alignment = alignof(Pair);
  }
  return scalar;
}

}  // namespace

std::span<const Scalar> all_scalars() {
#define COLLCHECK_OF_C(handle, group, type) describe_scalar<type>(#handle, TypeGroup::group, #type, false),
#define COLLCHECK_OF_FORTRAN(handle, group, type) describe_scalar<type>(#handle, TypeGroup::group, #type, true),
  static const std::vector<Scalar> scalars = {COLLCHECK_SCALARS(COLLCHECK_OF_C)
                                                  COLLCHECK_FORTRAN_SCALARS(COLLCHECK_OF_FORTRAN)};
#undef COLLCHECK_OF_C
#undef COLLCHECK_OF_FORTRAN
  return scalars;
}

std::span<const Scalar> c_scalars() {
  const std::span<const Scalar> all = all_scalars();
  return {all.begin(), std::ranges::partition_point(all, [](const Scalar& s) { return !s.is_fortran; })};
}

std::span<const Scalar> fortran_scalars() { return all_scalars().subspan(c_scalars().size()); }

const Scalar& scalar_named(std::string_view name) {
  static const std::vector<std::string> names = names_in(all_scalars());
  std::string plain = lower_case(name);
  if (plain.starts_with("mpi_")) plain.erase(0, 4);
  // The standard's own synonyms.
  if (plain == "long_long_int") plain = "long_long";
  if (plain == "c_complex") plain = "c_float_complex";
  return all_scalars()[parse_choice(plain, "type", names)];
}

}  // namespace collcheck
