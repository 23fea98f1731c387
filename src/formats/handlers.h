// handlers.h: what the options that several dialects share do to a job's Wishes.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "formats/wishes.h"

namespace sheaf {

// For the many options that set one member of Wishes, Terms, Request or Program.

template <class Owner, class T>
T& member_of(Wishes& wishes, T Owner::* member) {
  if constexpr (std::is_same_v<Owner, Terms>) {
    return wishes.terms.*member;
  } else if constexpr (std::is_same_v<Owner, Request>) {
    return wishes.terms.request.*member;
  } else if constexpr (std::is_same_v<Owner, Program>) {
    return wishes.program.*member;
  } else {
    return wishes.*member;
  }
}

template <auto Member>
Result<void> set_text(Wishes& wishes, std::string_view value) {
  member_of(wishes, Member) = std::string(value);
  return {};
}

template <auto Member, auto Value>
Result<void> set_to(Wishes& wishes, std::string_view /*value*/) {
  member_of(wishes, Member) = Value;
  return {};
}

template <auto Member, auto Parse>
Result<void> set_parsed(Wishes& wishes, std::string_view value) {
  auto parsed = SHEAF_TRY(Parse(value));
  member_of(wishes, Member) = std::move(parsed);
  return {};
}

template <auto Member>
Result<void> set_path(Wishes& wishes, std::string_view value) {
  if (value.empty()) return invalid("the path is empty");
  wishes.claim(Member == &Wishes::input ? "input" : Member == &Wishes::error ? "error" : "output");
  wishes.*Member = {std::string(value), wishes.program.dialect};
  return {};
}

template <auto Parse>
Result<void> set_begin(Wishes& wishes, std::string_view value) {
  const Instant begin = SHEAF_TRY(Parse(value, wishes.submitter.now));
  wishes.terms.begin = begin;
  return {};
}

// For an option that asks for what Sheaf does anyway.
[[nodiscard]] Result<void> already_so(Wishes& wishes, std::string_view value);
[[nodiscard]] Result<void> set_directory(Wishes& wishes, std::string_view value);
// qsub's -m, sbatch's --mail-type, and the address that either sends to.
[[nodiscard]] Result<void> set_mail(Wishes& wishes, std::string_view value);
[[nodiscard]] Result<void> set_mail_types(Wishes& wishes, std::string_view value);
[[nodiscard]] Result<void> set_mail_address(Wishes& wishes, std::string_view value);

[[nodiscard]] Mailing& mailing_of(Wishes& wishes);

template <bool Mailing::* When>
Result<void> mail_on(Wishes& wishes, std::string_view /*value*/) {
  mailing_of(wishes).*When = true;
  return {};
}

// "1-100:2%10"
[[nodiscard]] Result<void> set_array(Wishes& wishes, std::string_view value);
// "A=1,B,C='x,y'": a bare name takes the submitter's value.
[[nodiscard]] Result<void> set_variables(Wishes& wishes, std::string_view value);

}  // namespace sheaf
