// A SimGrid that is linked as Ubuntu links its packages. Building one takes ten minutes, so it is made from the
// installed file: each reference to a function of its own is resolved as -Bsymbolic-functions would.
#include <elf.h>
#include <nlohmann/json.hpp>

#include <cstring>
#include <fstream>
#include <span>
#include <sstream>

#include "common/basics/text.hpp"
#include "driver/symbols/code_file.hpp"
#include "support/sandbox.hpp"

namespace collcheck::test {
namespace {

class SelfBinder {
 public:
  explicit SelfBinder(std::string& image) : image_(image) {
    const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(image.data());
    sections_ = {reinterpret_cast<Elf64_Shdr*>(&image[header.e_shoff]), header.e_shnum};
  }

  // Returns the number of calls that it has made direct.
  int bind() {
    for (const Elf64_Shdr& section : sections_) {
      if (section.sh_type == SHT_RELA) resolve_relocations(section);
    }
    int calls = 0;
    for (const Elf64_Shdr& section : sections_) {
      if ((section.sh_flags & SHF_EXECINSTR) != 0) calls += skip_stubs(section);
    }
    return calls;
  }

 private:
  template <class T>
  std::span<T> content(const Elf64_Shdr& section) {
    return {reinterpret_cast<T*>(&image_[section.sh_offset]), section.sh_size / sizeof(T)};
  }

  void resolve_relocations(const Elf64_Shdr& section) {
    const std::span symbols = content<Elf64_Sym>(sections_[section.sh_link]);
    for (Elf64_Rela& entry : content<Elf64_Rela>(section)) {
      const Elf64_Sym& symbol = symbols[ELF64_R_SYM(entry.r_info)];
      if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
      function_in_slot_[entry.r_offset] = symbol.st_value;
      entry = {entry.r_offset, R_X86_64_RELATIVE, entry.r_addend + static_cast<Elf64_Sxword>(symbol.st_value)};
    }
  }

  // Code lies at its own address in the file.
  int skip_stubs(const Elf64_Shdr& section) {
    const std::string_view file = image_;
    std::map<std::uint64_t, std::uint64_t> slots;
    int calls = 0;
    for (const AddressUse& use : address_uses(file.substr(section.sh_addr, section.sh_size), section.sh_addr)) {
      if (use.as == AddressUse::As::data || use.target >= section.sh_addr) continue;
      const auto [slot, is_new] = slots.try_emplace(use.target);
      if (is_new) slot->second = slot_of_stub(file.substr(use.target), use.target).value_or(0);
      if (!function_in_slot_.contains(slot->second)) continue;
      const auto distance = static_cast<std::int32_t>(function_in_slot_[slot->second] - use.next);
      std::memcpy(&image_[use.next - sizeof distance], &distance, sizeof distance);
      ++calls;
    }
    return calls;
  }

  std::string& image_;
  std::span<Elf64_Shdr> sections_;
  std::map<std::uint64_t, std::uint64_t> function_in_slot_;
};

using OtherSimGrid = Sandbox;

TEST_F(OtherSimGrid, LinkedWithSymbolicFunctionsHasTheSameFindings) {
  const std::string described = nlohmann::json::parse(collcheck({"list"}).json).at("library");
  const std::filesystem::path library = described.substr(0, described.rfind(" ("));
  std::ostringstream bytes;
  bytes << std::ifstream(library, std::ios::binary).rdbuf();
  std::string image = bytes.str();
  if (SelfBinder(image).bind() == 0) GTEST_SKIP() << library << " is linked so already";
  write("lib/" + library.filename().string(), image);
  write("cases.txt",
        "simgrid/reduce/mvapich2_two_level ranks=2 in_place=yes\n"
        "simgrid/allgather/rdb ranks=2 alt_type=indexed(1@1,int)\n"
        "simgrid/allreduce/smp_binomial nodes=0,0,0,1,1,1\n"
        "simgrid/iallreduce/default ranks=2 op=user_noncommutative\n"
        "simgrid/alltoall/pair_rma ranks=3\n"
        "simgrid/bcast/NTSL ranks=2 count=1025 alt_type=resized(int,0,8) alt_on=send\n"
        "simgrid/allreduce/rdb ranks=5 count=3 type=hindexed(1@0,2@8,int) op=user\n"
        "bundled/bcast/binomial ranks=5 count=3 type=vector(2,1,3,int)\n");
  const auto findings_with = [&](const std::filesystem::path& folder) {
    const Outcome outcome = execute({"env", "LD_LIBRARY_PATH=" + folder.string(), COLLCHECK_PROGRAM, "replay", "-v",
                                     "cases.txt", "--json", "found.json"});
    EXPECT_THAT(outcome.output, testing::HasSubstr("library: " + folder.string()));
    const nlohmann::json report = nlohmann::json::parse(read("found.json"));
    std::set<std::string> found;
    for (const nlohmann::json& finding : report.at("findings"))
      found.insert(finding.at("case").dump() + finding.at("kind").dump() + finding.at("site").dump());
    return found;
  };
  const std::set<std::string> usual = findings_with(library.parent_path());
  EXPECT_GE(usual.size(), 6);
  EXPECT_EQ(findings_with(directory() / "lib"), usual);
}

}  // namespace
}  // namespace collcheck::test
