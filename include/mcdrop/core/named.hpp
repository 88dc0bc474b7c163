#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mcdrop/core/shape.hpp"

namespace mcdrop {

/// Items with names of their own, in the order in which they were given: `{{"mean", a}, {"log_variance", b}}`.
template <class Item>
class Named {
 public:
  struct Entry {
    std::string name;
    Item item;

    bool operator==(const Entry&) const = default;
  };

  Named() = default;
  Named(std::initializer_list<Entry> entries) {
    for (const Entry& entry : entries) add(entry.name, entry.item);
  }

  void add(std::string name, Item item) {
    if (contains(name)) fail<ArgumentError>("expected each name once, got '", name, "' again");
    entries_.push_back({std::move(name), std::move(item)});
  }

  Index size() const { return std::ssize(entries_); }
  bool contains(std::string_view name) const { return std::ranges::count(entries_, name, &Entry::name) > 0; }

  const Item& operator[](std::string_view name) const {
    const auto found = std::ranges::find(entries_, name, &Entry::name);
    if (found == entries_.end()) fail<ArgumentError>("there is no '", name, "' among ", listed());
    return found->item;
  }

  const Item& at(Index i) const { return entries_.at(i).item; }
  Item& at(Index i) { return entries_.at(i).item; }
  const std::string& name(Index i) const { return entries_.at(i).name; }

  /// The names for a message, each in quotes.
  std::string listed() const {
    std::string list;
    for (const Entry& entry : entries_) list += (list.empty() ? "'" : ", '") + entry.name + "'";
    return list;
  }

  /// make(item) for every item, under the same names.
  template <class Make>
  auto map(Make make) const {
    Named<decltype(make(at(0)))> made;
    for (const auto& [name, item] : entries_) made.add(name, make(item));
    return made;
  }

  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

  bool operator==(const Named&) const = default;

 private:
  std::vector<Entry> entries_;
};

}  // namespace mcdrop
