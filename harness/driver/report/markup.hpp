// Building XML and HTML trees in which any bytes stay text.
#pragma once

#include <fmt/format.h>

#include <initializer_list>
#include <pugixml.hpp>
#include <string>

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

}  // namespace collcheck
