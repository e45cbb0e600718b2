// Reads x86-64 instructions. Whoever includes this links Capstone.
#pragma once

#include <capstone.h>

#include <mutex>
#include <string_view>

#include "common/basics/errors.hpp"

namespace collcheck {

class Decoder {
 public:
  Decoder() {
    if (const cs_err error = cs_open(CS_ARCH_X86, CS_MODE_64, &handle_); error != CS_ERR_OK)
      throw HarnessError("Capstone cannot read x86-64 code: {}", cs_strerror(error));
    cs_option(handle_, CS_OPT_DETAIL, CS_OPT_ON);
    instruction_ = cs_malloc(handle_);
  }
  Decoder(Decoder&&) = delete;
  ~Decoder() {
    cs_free(instruction_, 1);
    cs_close(&handle_);
  }

  // Null if Capstone does not know the instruction. It is valid until the next call.
  const cs_insn* first_of(std::string_view code, std::uint64_t address) {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(code.data());
    std::size_t size = code.size();
    return size > 0 && cs_disasm_iter(handle_, &bytes, &size, &address, instruction_) ? instruction_ : nullptr;
  }

 private:
  // Capstone sorts shared tables on first use, without a lock.
  static inline std::mutex mutex_;
  std::lock_guard<std::mutex> lock_{mutex_};
  csh handle_ = 0;
  cs_insn* instruction_ = nullptr;
};

}  // namespace collcheck
