#include "formats/moves.h"

#include "base/text.h"
#include "formats/values.h"
#include "model/patterns.h"

namespace sheaf {
namespace {

Checkpointing& checkpointing_of(Wishes& wishes) {
  std::optional<Checkpointing>& asked = wishes.terms.request.checkpoint;
  wishes.luggage.checkpoints = true;
  return asked ? *asked : asked.emplace();
}

// A bare number would be minutes to --time, and seconds to --signal.
Result<Seconds> seconds_in(std::string_view text) {
  return parse_duration(text).map([](Duration it) { return std::chrono::ceil<Seconds>(it); });
}

}  // namespace

Result<void> set_checkpoint(Wishes& wishes, std::string_view /*value*/) {
  checkpointing_of(wishes);
  return {};
}

Result<void> set_checkpoint_transparent(Wishes& wishes, std::string_view /*value*/) {
  checkpointing_of(wishes).transparent = true;
  wishes.terms.request.portable = true;
  return {};
}

Result<void> add_checkpoint_file(Wishes& wishes, std::string_view value) {
  const std::string path = tidy_path(value);
  if (has_wildcards(path.substr(0, path.rfind('/') + 1)))
    return invalid("only the last part of a path may have wildcards");
  checkpointing_of(wishes);
  wishes.luggage.checkpoint_files.push_back(path == "." && !value.empty() ? "*" : path);
  wishes.terms.request.portable = true;
  return {};
}

Result<void> set_checkpoint_signal(Wishes& wishes, std::string_view value) {
  const int number = SHEAF_TRY(parse_signal(value));
  checkpointing_of(wishes).signal = number;
  return {};
}

Result<void> set_checkpoint_every(Wishes& wishes, std::string_view value) {
  const Seconds every =
      is_one_of(lower(value), "0 never") ? Seconds{} : SHEAF_TRY(seconds_in(value));
  checkpointing_of(wishes).every = every;
  return {};
}

Result<void> set_checkpoint_grace(Wishes& wishes, std::string_view value) {
  const Seconds grace = SHEAF_TRY(seconds_in(value));
  checkpointing_of(wishes).grace = grace;
  return {};
}

Result<CpuShare> parse_cpu_share(std::string_view text) {
  const auto [part, time] = cut(text, '@');
  const std::string_view number = trim(part.substr(0, part.size() - (part.ends_with('%') ? 1 : 0)));
  CpuShare share{parse_integer<int>(number).value_or(0)};
  if (share.percent < 1 || share.percent > 100)
    return invalid(in_quotes(part) + " is not a share from 1 to 100 per cent",
                   "write it like 50 or 50@2m");
  if (part.size() < text.size()) share.over = SHEAF_TRY(seconds_in(time));
  return share;
}

}  // namespace sheaf
