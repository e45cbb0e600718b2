// MPI's predefined types.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

// X(MPI name, group, C type of the value). A list macro, so that code with <mpi.h> can turn it into handles.
#define COLLCHECK_SCALARS(X)                             \
  X(MPI_INT, integer, int)                               \
  X(MPI_UNSIGNED, integer, unsigned)                     \
  X(MPI_SHORT, integer, short)                           \
  X(MPI_UNSIGNED_SHORT, integer, unsigned short)         \
  X(MPI_LONG, integer, long)                             \
  X(MPI_UNSIGNED_LONG, integer, unsigned long)           \
  X(MPI_LONG_LONG, integer, long long)                   \
  X(MPI_UNSIGNED_LONG_LONG, integer, unsigned long long) \
  X(MPI_SIGNED_CHAR, integer, signed char)               \
  X(MPI_UNSIGNED_CHAR, integer, unsigned char)           \
  X(MPI_INT8_T, integer, int8_t)                         \
  X(MPI_INT16_T, integer, int16_t)                       \
  X(MPI_INT32_T, integer, int32_t)                       \
  X(MPI_INT64_T, integer, int64_t)                       \
  X(MPI_UINT8_T, integer, uint8_t)                       \
  X(MPI_UINT16_T, integer, uint16_t)                     \
  X(MPI_UINT32_T, integer, uint32_t)                     \
  X(MPI_UINT64_T, integer, uint64_t)                     \
  X(MPI_AINT, multi_language, intptr_t)                  \
  X(MPI_OFFSET, multi_language, long long)               \
  X(MPI_COUNT, multi_language, long long)                \
  X(MPI_DOUBLE, floating, double)                        \
  X(MPI_FLOAT, floating, float)                          \
  X(MPI_LONG_DOUBLE, floating, long double)              \
  X(MPI_C_DOUBLE_COMPLEX, complex, double)               \
  X(MPI_C_FLOAT_COMPLEX, complex, float)                 \
  X(MPI_C_LONG_DOUBLE_COMPLEX, complex, long double)     \
  X(MPI_C_BOOL, logical, unsigned char)                  \
  X(MPI_BYTE, byte, unsigned char)                       \
  X(MPI_CHAR, character, char)                           \
  X(MPI_WCHAR, character, wchar_t)                       \
  X(MPI_2INT, pair, int)                                 \
  X(MPI_SHORT_INT, pair, short)                          \
  X(MPI_LONG_INT, pair, long)                            \
  X(MPI_FLOAT_INT, pair, float)                          \
  X(MPI_DOUBLE_INT, pair, double)                        \
  X(MPI_LONG_DOUBLE_INT, pair, long double)

// As gfortran lays them out.
#define COLLCHECK_FORTRAN_SCALARS(X)        \
  X(MPI_INTEGER, fortran_integer, int)      \
  X(MPI_INTEGER1, fortran_integer, int8_t)  \
  X(MPI_INTEGER2, fortran_integer, int16_t) \
  X(MPI_INTEGER4, fortran_integer, int32_t) \
  X(MPI_INTEGER8, fortran_integer, int64_t) \
  X(MPI_REAL, floating, float)              \
  X(MPI_DOUBLE_PRECISION, floating, double) \
  X(MPI_REAL4, floating, float)             \
  X(MPI_REAL8, floating, double)            \
  X(MPI_REAL16, floating, __float128)       \
  X(MPI_COMPLEX, complex, float)            \
  X(MPI_DOUBLE_COMPLEX, complex, double)    \
  X(MPI_COMPLEX8, complex, float)           \
  X(MPI_COMPLEX16, complex, double)         \
  X(MPI_COMPLEX32, complex, __float128)     \
  X(MPI_LOGICAL, logical, int)              \
  X(MPI_CHARACTER, character, char)         \
  X(MPI_2INTEGER, pair, int)                \
  X(MPI_2REAL, pair, float)                 \
  X(MPI_2DOUBLE_PRECISION, pair, double)

namespace collcheck {

// Fortran's REAL*16. The standard library's traits and formats do not know it.
using Quadruple = __float128;

template <class T>
constexpr bool is_floating = std::is_floating_point_v<T> || std::is_same_v<T, Quadruple>;

// All of collcheck's own values fit a long double.
template <class T>
using Ordinary = std::conditional_t<std::is_same_v<T, Quadruple>, long double, T>;

// The groups by which the standard says which ops are legal (MPI 3.1, 5.9.2).
enum class TypeGroup { integer, fortran_integer, multi_language, floating, complex, logical, byte, character, pair };

enum class Representation { signed_integer, unsigned_integer, floating };

// One number within a scalar. Complex numbers and pairs have two.
struct Field {
  Representation representation;
  int offset;
  int width;
  int value_bytes;  // the rest of the width is padding

  [[nodiscard]] bool is_quadruple() const { return value_bytes == sizeof(Quadruple); }
};

struct Scalar {
  std::string name;
  std::string_view mpi_name;
  std::string_view c_type;  // of the first field
  TypeGroup group;
  int size;  // padding included
  int alignment;
  std::vector<Field> fields;
  bool is_fortran = false;

  [[nodiscard]] bool has_padding() const {
    return fields.front().value_bytes + (fields.size() > 1 ? fields.back().value_bytes : 0) < size;
  }
};

// In the order of the lists above.
std::span<const Scalar> all_scalars();
std::span<const Scalar> c_scalars();
std::span<const Scalar> fortran_scalars();

// Takes "int", "INT" and "MPI_INT" alike.
const Scalar& scalar_named(std::string_view name);

// Calls `visit` with a zero of the field's C++ type.
template <class Visitor>
decltype(auto) visit_field(const Field& field, Visitor&& visit) {
  if (field.representation == Representation::floating) {
    if (field.width == sizeof(float)) return visit(0.0F);
    if (field.is_quadruple()) return visit(Quadruple{});
    return field.width == sizeof(double) ? visit(0.0) : visit(0.0L);
  }
  const bool is_signed = field.representation == Representation::signed_integer;
  if (field.width == 1) return is_signed ? visit(std::int8_t{}) : visit(std::uint8_t{});
  if (field.width == 2) return is_signed ? visit(std::int16_t{}) : visit(std::uint16_t{});
  if (field.width == 4) return is_signed ? visit(std::int32_t{}) : visit(std::uint32_t{});
  return is_signed ? visit(std::int64_t{}) : visit(std::uint64_t{});
}

}  // namespace collcheck
