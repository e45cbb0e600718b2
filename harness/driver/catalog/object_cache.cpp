#include "driver/catalog/object_cache.hpp"

#include <fmt/format.h>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "driver/system/child_process.hpp"
#include "driver/system/output_file.hpp"

namespace collcheck {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t most_cached_bytes = std::uintmax_t{1} << 30;
constexpr std::string_view cached_prefix = "cc-";

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

fs::path usual_cache_directory() {
  if (const std::string own = variable("COLLCHECK_CACHE"); !own.empty()) return fs::absolute(own);
  if (const fs::path base = variable("XDG_CACHE_HOME"); base.is_absolute()) return base / "collcheck";
  return variable("HOME").empty() ? "" : fs::path(variable("HOME")) / ".cache/collcheck";
}

std::uint64_t text_hash(std::string_view text) { return std::hash<std::string_view>()(text); }

// A rule as Clang writes it for make: "x: a.c my\ dir/b.h".
std::vector<fs::path> inputs_in(std::string_view rule) {
  std::vector<std::string> words(1);
  for (std::size_t at = rule.find(':') + 1; at < rule.size(); ++at) {
    const std::string_view pair = rule.substr(at, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      words.back() += rule[++at];
    } else if (pair == "\\\n" || rule[at] == ' ' || rule[at] == '\n') {
      words.emplace_back();
    } else {
      words.back() += rule[at];
    }
  }
  std::erase(words, "");
  return {words.begin(), words.end()};
}

// A cache that is full, or someone else's, only costs time.
bool try_to_write(const fs::path& file, std::string_view content) {
  try {
    fs::create_directories(file.parent_path());
    write_whole(file, content);
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

// Another build of the compiler may make other code.
std::string cached_name_for(const std::vector<std::string>& command) {
  const fs::path compiler = fs::canonical(command.front());
  const std::string recipe =
      fmt::format("{}\n{} {} {}", fmt::join(command, "\n"), compiler.string(), fs::file_size(compiler),
                  fs::last_write_time(compiler).time_since_epoch().count());
  return fmt::format("{}{:016x}", cached_prefix, text_hash(recipe));
}

// Returns whether it is there.
bool mark_as_used(const fs::path& file) {
  std::error_code ignored;
  fs::last_write_time(file, fs::file_time_type::clock::now(), ignored);
  return fs::exists(file, ignored);
}

}  // namespace

ObjectCache::ObjectCache() : directory_(usual_cache_directory()) {
  std::error_code unwritable;
  fs::create_directories(directory_, unwritable);
  if (access(directory_.c_str(), W_OK | X_OK) != 0) directory_ = workspace();
}

fs::path ObjectCache::file_with(const std::string& text, const char* extension) {
  for (const fs::path& folder : {directory_ / "generated", workspace()}) {
    fs::path file = folder / fmt::format("{}{:016x}{}", cached_prefix, text_hash(text), extension);
    if (read_bytes(file) == text || try_to_write(file, text)) return file;
  }
  throw_for_full_tmpdir();
}

void ObjectCache::run(std::vector<std::string> command, const std::vector<std::string>& more) const {
  append(command, more);
  // Clang leaves files behind when it crashes, as it does on a full disk.
  const CommandResult result = capture_output_of(command, {"TMPDIR=" + workspace().string()});
  if (!result.succeeded) throw InputError("{}", collcheck::trim(result.output));
}

fs::path ObjectCache::object_of(const std::vector<std::string>& command) {
  const std::string name = cached_name_for(command);
  const std::string stem = workspace() / name;
  run(command, {"-E", "-o", stem + ".i", "-MD", "-MT", "object", "-MF", stem + ".d"});
  const std::string text = read_bytes(stem + ".i").value_or("");
  fs::remove(stem + ".i");
  const std::vector<fs::path> inputs = inputs_in(read_bytes(stem + ".d").value_or(""));
  std::unique_lock lock(mutex_);
  inputs_.insert(inputs.begin(), inputs.end());
  lock.unlock();

  fs::path cached = directory_ / fmt::format("{}-{:016x}.o", name, text_hash(text));
  if (mark_as_used(cached)) return cached;
  const std::string fresh = stem + ".new.o";
  run(command, {"-o", fresh});
  // The assembler can read files that the preprocessor does not know of, and any file may have changed meanwhile.
  const bool may_read_more = text.find(".incbin") != std::string::npos || text.find(".include") != std::string::npos;
  const auto is_unchanged = [&](const fs::path& file) {
    std::error_code absent;
    return file.parent_path() == directory_ / "generated" || fs::last_write_time(file, absent) < start_;
  };
  if (!may_read_more && std::ranges::all_of(inputs, is_unchanged) && try_to_write(cached, read_bytes(fresh).value()))
    has_grown_ = true;
  return fresh;
}

void ObjectCache::link(const std::vector<std::string>& command, const fs::path& library, bool reads_only_objects) {
  if (!reads_only_objects) return run(command, {"-o", library});
  const auto as_read = [](const std::string& word) {
    return word.ends_with(".o") ? std::to_string(text_hash(read_bytes(word).value_or(word))) : word;
  };
  const fs::path cached = directory_ / (cached_name_for(transformed(command, as_read)) + ".so");
  std::error_code failed;
  if (mark_as_used(cached) && fs::copy_file(cached, library, fs::copy_options::overwrite_existing, failed)) return;
  run(command, {"-o", library});
  try_to_write(cached, read_bytes(library).value());
}

void ObjectCache::trim() {
  if (!has_grown_.exchange(false)) return;
  std::vector<std::pair<fs::file_time_type, fs::path>> files;
  std::error_code gone;
  for (const fs::path& folder : {directory_, directory_ / "generated"}) {
    for (const fs::directory_entry& file : fs::directory_iterator(folder, gone)) {
      if (file.path().filename().string().starts_with(cached_prefix))
        files.emplace_back(file.last_write_time(gone), file.path());
    }
  }
  std::sort(files.rbegin(), files.rend());
  for (std::uintmax_t bytes = 0; const auto& [time, file] : files) {
    const std::uintmax_t size = fs::file_size(file, gone);
    if (!gone && (bytes += size) > most_cached_bytes) fs::remove(file, gone);
  }
}

}  // namespace collcheck
