#pragma once

#include <set>

#include "report/reported.h"
#include "store/json_text.h"

namespace kerf::reported {

// For a number, or for those of a list.
struct Limits {
  uint64_t least = 0, most = uint64_t{1} << 62U;
  size_t most_items = SIZE_MAX;
  bool may_be_negative = false;
};

// A value of a report that is being read. Each member throws an Error that names its place.
struct Source {
  const Json& json;
  std::string place;
  std::set<std::string>& unknown_keys;
  Limits limits;

  [[noreturn]] void refuse(std::string_view problem) const;
  size_t list_length() const;
  Source item(size_t position) const;
  Strings keys() const;
  std::optional<Source> member(const std::string& key, Limits own_limits) const;
};

// A value that is being written. This compiles much faster than Json's own nested braces.
// It is valid only until the list or object that holds it grows.
struct Sink {
  Json& json;

  void start_list() const;
  void start_object() const;
  Sink item() const;
  Sink member(const std::string& key) const;
  template <class T>
  const Sink& with(const char* key, const T& value) const;
  // If it holds nothing but zeros, falses and empty things.
  void drop_if_blank(const std::string& key) const;
};

void read_value(const Source& from, bool& flag);
void read_value(const Source& from, uint64_t& count);
void read_value(const Source& from, double& number);
void read_value(const Source& from, Magnitude& magnitude);
void read_value(const Source& from, std::string& text);
void read_value(const Source& from, RawJson& raw);

void write_value(Sink to, bool flag);
void write_value(Sink to, uint64_t count);
void write_value(Sink to, double number);
void write_value(Sink to, Magnitude magnitude);
void write_value(Sink to, std::string_view text);
void write_value(Sink to, const char* text);
void write_value(Sink to, const RawJson& raw);

// An object lists its keys once, for both directions, in the order in which they are written:
//   void describe(Fields& f, Point& p) { f.required("x", p.x); }
class Fields {
 public:
  Fields(const Source& from, OtherRelease& other);
  Fields(Sink to, OtherRelease& other);

  template <class T>
  void required(const char* key, T& value, Limits limits = {}) {
    visit(key, Presence::required, limits, value);
  }
  // This release always writes it, but an earlier one may not have.
  template <class T>
  void usual(const char* key, T& value, Limits limits = {}) {
    visit(key, Presence::usual, limits, value);
  }
  template <class T>
  void if_set(const char* key, T& value, Limits limits = {}) {
    visit(key, Presence::if_set, limits, value);
  }
  template <class T>
  void if_set(const char* key, std::optional<T>& value, Limits limits = {}) {
    if (from_ != nullptr && from_->member(key, {})) value = T();
    if (value) required(key, *value, limits);
  }

  // Refuses an object that is read unless this holds.
  void check(bool holds, std::string_view problem) const;
  // Deals with the keys that were not listed.
  void finish();

 private:
  enum class Presence : uint8_t { required, usual, if_set };

  // Only the two conversions are compiled for each type.
  template <class T>
  void visit(const char* key, Presence presence, Limits limits, T& value) {
    convert(
        key, presence, limits, &value,
        [](const Source& from, void* own) { read_value(from, *static_cast<T*>(own)); },
        [](Sink to, void* own) { write_value(to, *static_cast<const T*>(own)); });
  }
  void convert(const char* key, Presence presence, Limits limits, void* value,
               void (*read)(const Source&, void*), void (*write)(Sink, void*));

  const Source* from_ = nullptr;
  Json* to_ = nullptr;
  OtherRelease& other_;
  Strings listed_;
};

template <class T>
concept Object = requires(T object) { object.other; };

template <Object T>
void read_value(const Source& from, T& object) {
  Fields fields(from, object.other);
  describe(fields, object);
  fields.finish();
}

template <Object T>
void write_value(Sink to, const T& object) {
  T& unchanged = const_cast<T&>(object);
  Fields fields(to, unchanged.other);
  describe(fields, unchanged);
  fields.finish();
}

template <class T>
void read_value(const Source& from, std::vector<T>& list) {
  list = std::vector<T>(from.list_length());
  for (size_t i = 0; i < list.size(); ++i) read_value(from.item(i), list[i]);
}
void read_value(const Source& from, std::vector<bool>::reference flag);

template <class T>
void write_value(Sink to, const std::vector<T>& list) {
  to.start_list();
  for (const T& item : list) write_value(to.item(), item);
}

// Earlier builds wrote null for counts by name, in a merge of runs that compared nothing.
Strings names_in(const Source& from);

template <class T>
void read_value(const Source& from, ByName<T>& values) {
  for (const std::string& name : names_in(from))
    read_value(from.member(name, from.limits).value(), slot(values, name));
}

template <class T>
void write_value(Sink to, const ByName<T>& values) {
  to.start_object();
  for (const auto& [name, value] : values) write_value(to.member(name), value);
}

template <class T>
const Sink& Sink::with(const char* key, const T& value) const {
  write_value(member(key), value);
  return *this;
}

}  // namespace kerf::reported
