#include "store/text_encoding.h"

#include <iconv.h>

#include <cstdint>

#include "numeric/error.h"

namespace kerf {
namespace {

std::string from_utf16(std::string bytes) {
  std::string text(2 * bytes.size(), '\0');
  char *from = bytes.data(), *to = text.data();
  size_t unread = bytes.size(), room = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(converter) != -1) {
    iconv(converter, &from, &unread, &to, &room);
    iconv_close(converter);
  }
  if (unread > 0) throw Error("it cannot be read as UTF-16; save it as UTF-8");
  text.resize(text.size() - room);
  return text;
}

}  // namespace

std::string as_utf8(std::string_view bytes) {
  const bool utf16 = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  std::string text = utf16 ? from_utf16(std::string(bytes)) : std::string(bytes);
  // The JSON library would take one for the end of the file.
  if (text.find('\0') != std::string::npos)
    throw Error("it holds NUL bytes; if it is text, save it as UTF-8");
  return text;
}

}  // namespace kerf
