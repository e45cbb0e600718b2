// Building XML and HTML trees in which any bytes stay text.
#pragma once

#include <fmt/format.h>

#include <initializer_list>
#include <pugixml.hpp>
#include <string>

#include "driver/results/results.hpp"

namespace collcheck {

struct Attribute {
  const char* name;
  std::string value;

  template <class T>
  Attribute(const char* attribute, const T& content) : name(attribute), value(fmt::to_string(content)) {}
};

// Bytes that are not UTF-8, and characters that XML forbids, become U+FFFD.
pugi::xml_node add_element(pugi::xml_node parent, const char* name, std::initializer_list<Attribute> attributes = {},
                           const std::string& text = "");

// For an address. Slashes stay as they are.
std::string percent_encoded(std::string_view text);

std::string markup_of(const pugi::xml_document& document, unsigned int format);

// A figure of the finding's case: a row for each rank, with time running to the right. Of a large trace it draws what
// is nearest to the fault, and its caption says what is left out.
void add_trace_picture(pugi::xml_node parent, const Finding& finding, std::size_t most_messages);

}  // namespace collcheck
