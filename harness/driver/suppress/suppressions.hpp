// Which known cause, if any, is behind a failure.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "driver/suppress/entry.hpp"

namespace collcheck {

struct Match {
  std::size_t entry = 0;
  const Way* way = nullptr;
  bool is_by_inner_choice = false;  // so the way's conditions are not about the case's own call
};

class SuppressionSet {
 public:
  SuppressionSet() = default;
  SuppressionSet(std::vector<Suppression> entries, LibraryBuilds builds);
  SuppressionSet(SuppressionSet&&) = default;  // a copy's matches would point into the original

  [[nodiscard]] const std::vector<Suppression>& entries() const { return entries_; }

  // The first entry for this fault in this very case. One that names the case's target comes before others, and among
  // those a steady one.
  [[nodiscard]] std::optional<Match> match(const Case& c, const Signature& signature) const;

  [[nodiscard]] std::optional<Match> match_of(std::size_t entry, const Case& c, const Signature& signature) const;

  // An entry whose conditions the case meets, for a fault of a kind that `is_an_end` accepts.
  [[nodiscard]] std::optional<Match> foreseen_end_of(const Case& c, const std::function<bool(Kind)>& is_an_end) const;

 private:
  [[nodiscard]] bool is_same_site(const Match& known, const Signature& signature) const;
  [[nodiscard]] std::optional<Match> match_in_other_target(const Case& c, const Signature& signature) const;

  std::vector<Suppression> entries_;
  LibraryBuilds builds_;
  std::map<std::string, std::vector<Match>> by_target_;
};

struct SuppressionChanges {
  struct Addition {
    Suppression entry;
    std::vector<Suppression> replaced;
  };

  std::vector<Addition> added;  // unless the file says as much already
  std::vector<Suppression> dropped;
  std::vector<PassRecord> records;  // one with no origin takes the place of the file's, any other yields to it
};

// Throws InputError if the content has a bad line.
std::string rewritten_suppressions(std::string_view content, std::string_view file_name,
                                   const SuppressionChanges& changes, const LibraryBuilds& builds);

}  // namespace collcheck
