// adapters.h: one adapter for each kind of engine, and the small things that they all need.
#pragma once

#include "engines/engine.h"

namespace sheaf::engines {

[[nodiscard]] std::unique_ptr<Engine> make_slurm(Commands& commands);
[[nodiscard]] std::unique_ptr<Engine> make_htcondor(Commands& commands);
[[nodiscard]] std::unique_ptr<Engine> make_gridengine(Commands& commands);
[[nodiscard]] std::unique_ptr<Engine> make_pbs(Commands& commands);
[[nodiscard]] std::unique_ptr<Engine> make_lsf(Commands& commands);
[[nodiscard]] std::unique_ptr<Engine> make_tes(Commands& commands, const TesService& service);

// For a submit command's standard input.
[[nodiscard]] std::string script_of(const Ticket& ticket);
void add(Words& words, const Words& more);
[[nodiscard]] bool has(std::string_view text, std::string_view part);

// "90", "01:30", "26:00:00" or "1-02:00:00", where the last part is seconds.
[[nodiscard]] std::optional<Seconds> clock_time_in(std::string_view text);
// "26:00:00"
[[nodiscard]] std::string as_clock_time(Seconds time);
// As strftime(3) would write it in UTC.
[[nodiscard]] std::string in_utc(Instant time, const char* format);
// A number that an engine has printed, or 0. Never more than any real count, so that sums fit.
[[nodiscard]] int count_in(std::string_view text);
// Numbered from 0.
[[nodiscard]] std::vector<Gpu> gpus_of(int count, const std::string& model = {});

// Both are `unreachable`: a command has printed nonsense, or has failed to list what it was asked.
[[nodiscard]] tl::unexpected<Error> unreadable(std::string_view command, std::string_view output);
[[nodiscard]] tl::unexpected<Error> unanswered(std::string_view command,
                                               std::string_view complaint);

}  // namespace sheaf::engines
