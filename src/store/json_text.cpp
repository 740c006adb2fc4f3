#include "store/json_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "numeric/error.h"
#include "numeric/number_text.h"
#include "store/text_encoding.h"

namespace kerf {
namespace {

constexpr size_t kMaxDepth = 32;
// Objects keep their order, so each new key is compared with all before it.
constexpr size_t kMostKeys = 4096;
constexpr std::string_view kSpace = " \t\r\n";

// The length of the string, comment or bare word that starts `text`, or 1.
size_t token_length(std::string_view text) {
  size_t end = 1;
  if (text[0] == '"') {
    while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
    ++end;
  } else if (text.starts_with("//") || text[0] == '#') {
    end = text.find_first_of("\r\n");
  } else if (text.starts_with("/*")) {
    end = std::min(text.find("*/", 2), text.size()) + 2;
  } else {
    end = std::max<size_t>(text.find_first_of(" \t\r\n{}[],:\"/#"), 1);
  }
  return std::min(end, text.size());
}

bool is_filler(std::string_view token) {
  const bool closed_comment = token.starts_with("/*") && token.substr(2).ends_with("*/");
  return closed_comment || token.starts_with("//") || token[0] == '#' ||
         kSpace.find(token[0]) < kSpace.size();
}

// Whether JSON lacks this way of writing a number, or would lose the sign of a zero.
bool needs_quotes(std::string_view word) {
  if (word[0] == '"') return false;
  if (word == "-0") return true;
  const bool unusual = word.find_first_of("nNxX") != std::string_view::npos ||
                       word.starts_with('+') || word.starts_with('.') || word.starts_with("-.") ||
                       word.ends_with('.');
  return unusual && parse_real(word).has_value();
}

// Why no JSON has this token, where the library's message would not say. Empty if it may.
std::string objection_to(std::string_view token) {
  if (token[0] == '"') return "";
  if (token.starts_with("/*")) return "opens a comment that never ends; add */";
  if (token[0] == '\'') return "has single quotes; write double ones";
  if (std::all_of(token.begin(), token.end(), [](unsigned char byte) { return byte < 0x80; }))
    return "";
  return fmt::format("has '{}' outside straight quotes, and it is not ASCII; type it again",
                     printable(token.substr(0, 40)));
}

void append_strictly(std::string& strict, std::string_view token) {
  if (token == "True" || token == "False") {
    strict += lowercase(token);
  } else if (needs_quotes(token)) {
    strict.append("\"").append(token) += '"';
  } else {
    strict += token;
  }
}

// The keys of each list and object that is open.
using Nesting = std::vector<std::set<std::string_view>>;

// Takes a token into account. Returns what is wrong with it there, or nothing.
std::string follow(Nesting& open, std::string_view token, std::string_view previous) {
  if (token == "[" || token == "{") open.emplace_back();
  if (open.size() > kMaxDepth)
    return fmt::format("nests deeper than kerf's limit of {}", kMaxDepth);
  if ((token == "]" || token == "}") && !open.empty()) open.pop_back();
  if (token != ":" || open.empty()) return objection_to(token);
  if (!open.back().insert(previous).second)
    return fmt::format("repeats the key {}; keep one", printable(previous.substr(0, 80)));
  if (open.back().size() <= kMostKeys) return "";
  return fmt::format("has more keys in one object than kerf's limit of {}", kMostKeys);
}

// Rewrites what is not strict JSON, and keeps every line where it was.
std::string made_strict(std::string_view text) {
  std::string strict;
  size_t comma = std::string::npos;  // the last token, if it was a comma
  Nesting open;
  std::string_view previous;
  while (!text.empty()) {
    const std::string_view token = text.substr(0, token_length(text));
    text.remove_prefix(token.size());
    if (is_filler(token)) {
      for (const char letter : token) strict += letter == '\n' ? '\n' : ' ';
      continue;
    }
    if (const std::string problem = follow(open, token, previous); !problem.empty())
      throw Error(fmt::format("line {} {}", 1 + std::ranges::count(strict, '\n'), problem));
    if ((token == "]" || token == "}") && comma != std::string::npos) strict[comma] = ' ';
    comma = token == "," && previous != "[" && previous != "{" ? strict.size() : std::string::npos;
    append_strictly(strict, token);
    previous = token;
  }
  return strict;
}

bool is_flat(const Json& value) {
  const auto is_leaf = [](const Json& item) { return item.is_primitive(); };
  return value.empty() || (value.is_array() && std::all_of(value.begin(), value.end(), is_leaf));
}

void append(std::string& text, const Json& value, const std::string& indent) {
  const auto scalar = [](const Json& item) {
    return item.dump(-1, ' ', false, Json::error_handler_t::replace);
  };
  if (value.is_primitive()) {
    text += scalar(value);
    return;
  }
  if (is_flat(value)) {
    // One item to a line, and no string holds a line break.
    std::string line = value.dump(0, ' ', false, Json::error_handler_t::replace);
    std::ranges::replace(line, '\n', ' ');
    text += value.empty() ? line : '[' + line.substr(2, line.size() - 4) + ']';
    return;
  }
  const std::string inner = indent + "  ";
  text += value.is_array() ? '[' : '{';
  for (auto item = value.begin(); item != value.end(); ++item) {
    if (item != value.begin()) text += ',';
    text += '\n' + inner;
    if (value.is_object()) text += scalar(item.key()) + ": ";
    append(text, *item, inner);
  }
  text += '\n' + indent;
  text += value.is_array() ? ']' : '}';
}

}  // namespace

Json parse_json(std::string_view bytes) {
  const std::string text = made_strict(as_utf8(bytes));
  if (text.find_first_not_of(kSpace) == std::string_view::npos) throw Error("the file is empty");
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    // The library's message starts with its own error code.
    const std::string_view message = error.what();
    throw Error(
        fmt::format("not valid JSON: {}", printable(message.substr(message.find("] ") + 2, 200))));
  }
}

std::string json_text(const Json& value) {
  std::string text;
  append(text, value, "");
  return text + '\n';
}

std::string with_items_appended(std::string_view text, std::string_view key,
                                const std::vector<std::string>& items) {
  std::string whole = as_utf8(text);
  size_t at = 0, after_previous = 0;
  int depth = 0;
  bool in_list = false;
  for (std::string_view token; at < whole.size(); at += token.size()) {
    token = std::string_view(whole).substr(at);
    token = token.substr(0, token_length(token));
    if (is_filler(token)) continue;
    depth += int{token == "[" || token == "{"} - int{token == "]" || token == "}"};
    if (depth == 1 && token == "]" && in_list) break;
    if (depth == 1 && token[0] == '"') in_list = token.substr(1, token.size() - 2) == key;
    after_previous = at + token.size();
  }
  if (at == whole.size())
    throw Error(fmt::format(R"(the file has no list "{}"; write its name plainly)", key));
  if (items.empty()) return whole;
  const char last = whole[after_previous - 1];
  const size_t end = whole.find_last_not_of(kSpace, at - 1) + 1;
  std::string added = fmt::format("\n    {}\n  ", fmt::join(items, ",\n    "));
  const bool has_crlf = whole.find("\r\n") != std::string::npos;
  for (size_t i = added.size(); has_crlf && i-- > 0;) {
    if (added[i] == '\n') added.insert(i, "\r");
  }
  whole.replace(end, at - end, added);
  if (last != '[' && last != ',') whole.insert(after_previous, ",");
  return whole;
}

void check_format(const Json& file, int format) {
  if (!file.is_object() || !file.contains("format") || file["format"] == format) return;
  throw Error(
      file["format"].is_number_integer() && file["format"] > format
          ? fmt::format("it has format {}, and this kerf reads format {}; upgrade kerf",
                        file["format"].dump(), format)
          : fmt::format("\"format\" is not a version number; write {} or leave it out", format));
}

void check_keys(const Json& object, std::string_view what, const std::vector<std::string>& known) {
  if (!object.is_object()) {
    throw Error(
        fmt::format("{} is a JSON {}; write an object, in braces", what, object.type_name()));
  }
  for (const auto& item : object.items()) {
    if (std::find(known.begin(), known.end(), item.key()) == known.end()) {
      throw Error(fmt::format("{} has an {}", what, unknown_name("key", item.key(), known).what()));
    }
  }
}

std::string string_of(const Json& value, std::string_view what) {
  if (value.is_string()) return value.get<std::string>();
  throw Error(fmt::format("{} is a JSON {}; write a string, in quotes", what, value.type_name()));
}

}  // namespace kerf
