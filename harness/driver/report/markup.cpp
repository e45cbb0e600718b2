#include "driver/report/markup.hpp"

#include <nlohmann/json.hpp>
#include <sstream>

namespace collcheck {
namespace {

std::string as_xml_characters(std::string text) {
  if (std::ranges::any_of(text, [](unsigned char byte) { return byte > '~'; })) {
    using nlohmann::json;
    text = json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace)).get<std::string>();
  }
  std::string legal;
  for (std::string_view rest = text; !rest.empty();) {
    const bool is_control = static_cast<unsigned char>(rest[0]) < ' ' && rest[0] != '\n' && rest[0] != '\t';
    const bool is_noncharacter = rest.starts_with("\uFFFE") || rest.starts_with("\uFFFF");
    legal += is_control || is_noncharacter ? "\uFFFD" : rest.substr(0, 1);
    rest.remove_prefix(is_noncharacter ? 3 : 1);
  }
  return legal;
}

}  // namespace

pugi::xml_node add_element(pugi::xml_node parent, const char* name, std::initializer_list<Attribute> attributes,
                           const std::string& text) {
  pugi::xml_node element = parent.append_child(name);
  for (const Attribute& attribute : attributes)
    element.append_attribute(attribute.name) = as_xml_characters(attribute.value).c_str();
  if (!text.empty()) element.text() = as_xml_characters(text).c_str();
  return element;
}

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_safe = std::isalnum(byte) != 0 || std::string_view("/_-.").find(letter) != std::string_view::npos;
    encoded += is_safe ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

std::string markup_of(const pugi::xml_document& document, unsigned int format) {
  std::ostringstream stream;
  document.save(stream, "  ", format);
  return stream.str();
}

}  // namespace collcheck
