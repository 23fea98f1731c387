// result.h: the one error type. Failures that a user or the machine can cause are values.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <string>
#include <tl/expected.hpp>
#include <utility>

namespace sheaf {

enum class ErrorCode : std::uint8_t {
  invalid,      // The input makes no sense or passes a limit.
  usage,        // The command line is wrong.
  not_found,    // No such job, file or route.
  forbidden,    // The caller may not do this.
  conflict,     // Not possible in the present state.
  unreachable,  // The site does not answer.
  storage,      // The site could not read or write its store.
  system,       // The operating system refused.
};
BOOST_DESCRIBE_ENUM(ErrorCode, invalid, usage, not_found, forbidden, conflict, unreachable, storage,
                    system)

struct Error {
  ErrorCode code = ErrorCode::invalid;
  std::string message;  // What is wrong: lower case, no full stop.
  std::string hint;     // What to try next, if anything.
  std::string field;    // The part of a submission at fault, so that the client can name its line.
};
BOOST_DESCRIBE_STRUCT(Error, (), (code, message, hint, field))

template <class T>
using Result = tl::expected<T, Error>;

[[nodiscard]] inline tl::unexpected<Error> fail(Error error) {
  return tl::unexpected<Error>(std::move(error));
}

[[nodiscard]] inline tl::unexpected<Error> fail(ErrorCode code, std::string message,
                                                std::string hint = {}) {
  return fail({.code = code, .message = std::move(message), .hint = std::move(hint)});
}

[[nodiscard]] inline tl::unexpected<Error> invalid(std::string message, std::string hint = {}) {
  return fail(ErrorCode::invalid, std::move(message), std::move(hint));
}

// Puts "where: " before the message.
[[nodiscard]] inline Error located(const std::string& where, Error error) {
  error.message.insert(0, where + ": ");
  return error;
}

}  // namespace sheaf

// Gives the value of a Result, or returns its error from the enclosing function.
#define SHEAF_TRY(...)                                                      \
  __extension__({                                                           \
    auto sheaf_tried = (__VA_ARGS__);                                       \
    if (!sheaf_tried) return ::sheaf::fail(std::move(sheaf_tried).error()); \
    ::sheaf::detail::unwrap(std::move(sheaf_tried));                        \
  })

namespace sheaf::detail {
template <class T>
T unwrap(Result<T>&& result) {
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}
}  // namespace sheaf::detail
