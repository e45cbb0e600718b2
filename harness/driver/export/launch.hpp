// How an exported program is built and run, and the files that those commands need beside it.
#pragma once

#include "driver/catalog/catalog.hpp"
#include "driver/export/reproducer.hpp"

namespace collcheck {

// For a user or bundled target that has been built.
ExportedCode exported_code(const Target& target, const Case& c, const Catalog& catalog, const std::string& stem);

// Shell commands, each on one line, for the directory that holds the program.
std::vector<std::string> launch_commands(const Reproducer& reproducer);

// Whether the run command looks for SimGrid's list of leaked handles and for a deadlock, which SimGrid itself passes.
bool scans_output(const Reproducer& reproducer);

// Their texts, by name.
std::map<std::string, std::string> files_beside(const Reproducer& reproducer);

// Throws InputError if one that the case may need is there, and is not from an earlier export.
void protect_files_beside(const std::filesystem::path& program, const std::string& stem, const Case& c,
                          const Catalog& catalog);

}  // namespace collcheck
