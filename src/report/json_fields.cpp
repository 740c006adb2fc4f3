#include "report/json_fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "numeric/error.h"

namespace kerf::reported {
namespace {

bool is_blank(const Json& json) {
  if (json.is_object()) return std::all_of(json.begin(), json.end(), is_blank);
  if (json.is_string()) return json.get_ref<const std::string&>().empty();
  if (json.is_number()) return json.get<double>() == 0;
  return json.is_boolean() ? !json.get<bool>() : json.empty();
}

[[noreturn]] void refuse_number(const Source& from) {
  const std::string line = json_text(from.json);
  from.refuse("cannot be " + line.substr(0, line.size() - 1));
}

}  // namespace

void Source::refuse(std::string_view problem) const {
  throw Error(fmt::format("it is no whole report: {} {}; give a report.json of kerf's",
                          place.empty() ? "the file" : printable(place.substr(0, 200)), problem));
}

size_t Source::list_length() const {
  if (!json.is_array()) refuse("is not a list");
  if (json.size() > limits.most_items) refuse("is too long");
  return json.size();
}

Source Source::item(size_t position) const {
  return {json[position], fmt::format("{}[{}]", place, position), unknown_keys, limits};
}

Strings Source::keys() const {
  if (!json.is_object()) refuse("is not an object");
  Strings keys;
  for (auto item = json.begin(); item != json.end(); ++item) keys.push_back(item.key());
  return keys;
}

std::optional<Source> Source::member(const std::string& key, Limits own_limits) const {
  if (!json.is_object()) refuse("is not an object");
  const auto found = json.find(key);
  if (found == json.end()) return std::nullopt;
  return Source{*found, place.empty() ? key : place + "." + key, unknown_keys, own_limits};
}

Strings names_in(const Source& from) { return from.json.is_null() ? Strings() : from.keys(); }

void Sink::start_list() const { json = Json(Json::value_t::array); }
void Sink::start_object() const { json = Json(Json::value_t::object); }
Sink Sink::item() const { return {json[json.size()]}; }
Sink Sink::member(const std::string& key) const { return {json[key]}; }

void Sink::drop_if_blank(const std::string& key) const {
  if (is_blank(json[key])) json.erase(key);
}

void read_value(const Source& from, bool& flag) {
  if (!from.json.is_boolean()) from.refuse("is not true or false");
  flag = from.json.get<bool>();
}

void read_value(const Source& from, std::vector<bool>::reference flag) {
  bool value = false;
  read_value(from, value);
  flag = value;
}

void read_value(const Source& from, uint64_t& count) {
  if (!from.json.is_number_integer()) from.refuse("is not a whole number");
  count = from.json.get<uint64_t>();
  if (from.json.get<double>() < 0 || count < from.limits.least || count > from.limits.most)
    refuse_number(from);
}

void read_value(const Source& from, double& number) {
  if (!from.json.is_number()) from.refuse("is not a number");
  number = from.json.get<double>();
  if (number < 0 && !from.limits.may_be_negative) refuse_number(from);
}

void read_value(const Source& from, Magnitude& magnitude) {
  magnitude.value = std::numeric_limits<double>::infinity();
  if (!from.json.is_null()) read_value(from, magnitude.value);
}

void read_value(const Source& from, std::string& text) {
  if (!from.json.is_string()) from.refuse("is not a string");
  text = from.json.get_ref<const std::string&>();
}

void read_value(const Source& from, RawJson& raw) { raw.text = json_text(from.json); }

void write_value(Sink to, bool flag) { to.json = flag; }
void write_value(Sink to, uint64_t count) { to.json = count; }
void write_value(Sink to, double number) { to.json = number; }
void write_value(Sink to, Magnitude magnitude) { to.json = magnitude.value; }
void write_value(Sink to, std::string_view text) { to.json = std::string(text); }
void write_value(Sink to, const char* text) { write_value(to, std::string_view(text)); }
void write_value(Sink to, const RawJson& raw) { to.json = parse_json(raw.text); }

Fields::Fields(const Source& from, OtherRelease& other) : from_(&from), other_(other) {}

Fields::Fields(Sink to, OtherRelease& other) : to_(&to.json), other_(other) { to.start_object(); }

void Fields::convert(const char* key, Presence presence, Limits limits, void* value,
                     void (*read)(const Source&, void*), void (*write)(Sink, void*)) {
  const std::string& name = listed_.emplace_back(key);
  if (from_ == nullptr) {
    const Sink to{*to_};
    write(to.member(name), value);
    if (presence == Presence::if_set || other_.lacks(name)) to.drop_if_blank(name);
  } else if (const std::optional<Source> member = from_->member(name, limits)) {
    read(*member, value);
  } else if (presence == Presence::required) {
    from_->refuse(fmt::format(R"(lacks "{}")", name));
  } else if (presence == Presence::usual) {
    other_.absent.push_back(name);
  }
}

void Fields::check(bool holds, std::string_view problem) const {
  if (from_ != nullptr && !holds) from_->refuse(problem);
}

void Fields::finish() {
  if (from_ == nullptr) {
    for (const auto& [key, value] : other_.unknown) write_value(Sink{*to_}.member(key), value);
    return;
  }
  for (const std::string& key : from_->keys()) {
    if (std::ranges::count(listed_, key) > 0) continue;
    slot(other_.unknown, key).text = json_text(from_->json[key]);
    from_->unknown_keys.insert(printable(key.substr(0, 80)));
  }
}

}  // namespace kerf::reported
