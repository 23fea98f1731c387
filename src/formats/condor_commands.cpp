#include "formats/condor_commands.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "formats/condor_words.h"
#include "formats/expressions.h"
#include "formats/handlers.h"
#include "formats/images.h"
#include "formats/values.h"
#include "model/limits.h"

namespace sheaf::condor {
namespace {

Result<bool> truth_of(const Subject& subject, std::string_view value) {
  if (const auto truth = parse_yes_or_no(value)) return *truth;
  const classad::Value result = subject.macros.evaluate(value).value_or(classad::Value());
  if (result.as_number()) return result.is_true();
  return invalid(in_quotes(value) + " is neither true nor false");
}

// A number, or an expression for one. Attributes such as MemoryUsage are undefined, as they are
// before a job first runs.
Result<std::int64_t> amount_of(const Subject& subject, std::string_view value, std::int64_t most) {
  const classad::Value result = subject.macros.evaluate(value).value_or(classad::Value());
  const double number = std::ceil(result.as_number().value_or(-1));
  if (number >= 0 && number <= static_cast<double>(most)) return static_cast<std::int64_t>(number);
  return invalid(fmt::format("{} is not a number from 0 to {}", in_quotes(value), most),
                 value.find('#') == std::string_view::npos ? "" : "a comment needs its own line");
}

Result<std::int64_t> bytes_of(const Subject& subject, std::string_view value, std::int64_t unit) {
  auto bytes = parse_bytes(value, unit);
  if (bytes) return bytes;
  const auto amount = amount_of(subject, value, kMaxMib);
  if (amount) return *amount * unit;
  if (!amount.error().hint.empty()) bytes.error().hint = amount.error().hint;
  return bytes;
}

Result<void> set_cpus(Subject& subject, std::string_view value) {
  const auto count = static_cast<int>(SHEAF_TRY(amount_of(subject, value, kMaxCount)));
  int& cpus = subject.wishes.terms.request.cpus_per_rank;
  cpus = std::max(cpus, count);
  return {};
}

void raise(Share& share, std::int64_t amount) { share.amount = std::max(share.amount, amount); }

Result<void> set_gpus(Subject& subject, std::string_view value) {
  raise(subject.wishes.gpus, SHEAF_TRY(amount_of(subject, value, kMaxCount)));
  return {};
}

Result<void> set_gpu_memory(Subject& subject, std::string_view value) {
  std::optional<std::int64_t>& memory = subject.wishes.terms.request.gpu_memory_mib;
  const std::int64_t mib = to_mib(SHEAF_TRY(bytes_of(subject, value, kMiB)));
  if (mib > memory.value_or(0)) memory = mib;
  return {};
}

Result<void> set_memory(Subject& subject, std::string_view value) {
  raise(subject.wishes.memory["mem"], SHEAF_TRY(bytes_of(subject, value, kMiB)));
  return {};
}

Result<void> set_disk(Subject& subject, std::string_view value) {
  raise(subject.wishes.tmp, SHEAF_TRY(bytes_of(subject, value, kKiB)));
  return {};
}

Result<void> set_time(Subject& subject, std::string_view value) {
  const Seconds limit{SHEAF_TRY(amount_of(subject, value, kMaxTime.count()))};
  TimeLimit& time = subject.wishes.terms.request.time;
  time = unless_zero(std::max(limit, time.value_or(Seconds{})));
  return {};
}

Result<void> set_deferral(Subject& subject, std::string_view value) {
  const Seconds since_1970{SHEAF_TRY(amount_of(subject, value, 2 * kMaxTime.count()))};
  subject.wishes.terms.begin = Instant(since_1970);
  return {};
}

template <auto Member, std::int64_t Most>
Result<void> set_count(Subject& subject, std::string_view value) {
  subject.wishes.terms.*Member = static_cast<int>(SHEAF_TRY(amount_of(subject, value, Most)));
  return {};
}

template <Handler Set>
Result<void> as_option(Subject& subject, std::string_view value) {
  return Set(subject.wishes, value);
}

template <auto Member>
Result<void> set_label(Subject& subject, std::string_view value) {
  return set_text<Member>(subject.wishes, unquoted(value));
}

template <auto Member>
Result<void> set_habit(Subject& subject, std::string_view value) {
  subject.habits.*Member = SHEAF_TRY(truth_of(subject, value));
  return {};
}

Result<void> set_hold(Subject& subject, std::string_view value) {
  subject.wishes.terms.hold = SHEAF_TRY(truth_of(subject, value));
  return {};
}

// true, false, or names with wildcards, of which those after a ! are left out.
Result<void> set_getenv(Subject& subject, std::string_view value) {
  Wishes& wishes = subject.wishes;
  if (const auto all = parse_yes_or_no(value)) {
    if (*all) wishes.inherit = Inherit::everything;
    return {};
  }
  const auto patterns = words_in(value, ",; \t");
  const bool names_some = std::ranges::any_of(patterns, [](auto it) { return it.front() != '!'; });
  if (!names_some) wishes.inherit = Inherit::everything;
  for (const std::string& entry : wishes.submitter.environment) {
    const std::string name(cut(entry, '=').first);
    const auto is_among = [&](std::string_view mark) {
      return std::ranges::any_of(patterns, [&](std::string_view pattern) {
        return pattern.starts_with(mark) &&
               fnmatch(std::string(pattern.substr(mark.size())).c_str(), name.c_str(),
                       FNM_CASEFOLD) == 0;
      });
    };
    if (is_among("")) wishes.variables[name] = cut(entry, '=').second;
    if (is_among("!")) wishes.variables[name].reset();
  }
  return {};
}

Result<void> set_universe(Subject& subject, std::string_view value) {
  const std::string name = lower(value);
  if (is_one_of(name, "docker container")) subject.wishes.container.place = subject.wishes.where;
  if (is_one_of(name, "vanilla 5 docker container")) return {};
  if (is_one_of(name, "local scheduler")) {
    return unsupported(in_quotes(value),
                       "for a job that runs in place, set should_transfer_files = NO");
  }
  return unsupported(in_quotes(value), "the only universe is vanilla");
}

Result<void> set_transfer(Subject& subject, std::string_view value) {
  if (!is_one_of(lower(value), "yes true no false if_needed")) {
    return invalid(in_quotes(value) + " is not YES, NO or IF_NEEDED");
  }
  subject.habits.shared_files = is_one_of(lower(value), "no false");
  if (subject.habits.shared_files && subject.wishes.inherit == Inherit::usual) {
    subject.wishes.inherit = Inherit::login;
  }
  return {};
}

Result<void> set_when(Subject& subject, std::string_view value) {
  if (!is_one_of(lower(value), "on_exit on_exit_or_evict on_success")) {
    return invalid(in_quotes(value) + " is not ON_EXIT, ON_EXIT_OR_EVICT or ON_SUCCESS");
  }
  if (lower(value) != "on_exit") {
    warn_ignored(subject.wishes, in_quotes(value),
                 "results come back when the job ends, in any way");
  }
  return {};
}

Result<void> set_notification(Subject& subject, std::string_view value) {
  if (lower(value) != "never") warn_ignored(subject.wishes, "notification", kNoMail);
  return {};
}

Result<void> set_on_exit_remove(Subject& subject, std::string_view value) {
  if (truth_of(subject, value).value_or(false)) return {};
  return unsupported("running a job again by a condition", "use max_retries");
}

Result<void> set_success(Subject& /*subject*/, std::string_view value) {
  if (value == "0") return {};
  return unsupported(in_quotes(value), "a job has completed only if it exits with 0");
}

constexpr Command own(std::string_view names, Said Job::* member) {
  return {.names = names, .own = member};
}

constexpr Command amount(std::string_view names, decltype(Command::apply) apply,
                         std::string_view field) {
  return {.names = names, .apply = apply, .field = field, .is_amount = true};
}

constexpr Command ignored(std::string_view names, std::string_view why) {
  return {.names = names, .verdict = Verdict::ignored, .why = why};
}

constexpr Command refused(std::string_view names, std::string_view why) {
  return {.names = names, .why = why};
}

// clang-format off
constexpr auto kCommands = std::to_array<Command>({
  own("executable", &Job::executable),
  own("arguments args", &Job::arguments),
  own("environment env", &Job::environment),
  own("initialdir iwd job_iwd", &Job::initialdir),
  own("input stdin", &Job::input),
  own("output stdout", &Job::output),
  own("error stderr", &Job::error),
  own("transfer_input_files", &Job::input_files),
  own("transfer_output_files", &Job::output_files),
  own("transfer_output_remaps", &Job::remaps),

  amount("request_cpus request_cpu", set_cpus, "cpus"),
  amount("request_memory", set_memory, "memory"),
  amount("request_disk", set_disk, "tmp"),
  amount("request_gpus request_gpu", set_gpus, "gpus"),
  amount("gpus_minimum_memory", set_gpu_memory, "gpus"),
  amount("allowed_execute_duration allowed_job_duration", set_time, "time"),

  {"universe", set_universe},
  {"container_image docker_image", as_option<set_container>, nullptr, "container"},
  {"requirements", as_option<set_parsed<&Request::requirements, checked_expression>>, nullptr,
   "requirements"},
  {"rank preferences", as_option<set_parsed<&Request::rank, checked_expression>>, nullptr, "rank"},
  {"batch_name job_batch_name", set_label<&Terms::name>, nullptr, "name"},
  {"description", set_label<&Program::comment>},
  {"accounting_group", set_label<&Terms::account>, nullptr, "account"},
  {"concurrency_limits", as_option<set_parsed<&Request::licences, parse_licences>>, nullptr,
   "licences"},
  {"getenv", set_getenv},
  {"hold", set_hold},
  {"max_retries", set_count<&Terms::retries, kMaxRetries>},
  {"max_materialize", set_count<&Terms::throttle, kMaxTasks>, nullptr, "array"},
  {"deferral_time", set_deferral},
  {"should_transfer_files", set_transfer},
  {"when_to_transfer_output", set_when},
  {"transfer_executable", set_habit<&Habits::transfer_executable>},
  {"preserve_relative_paths", set_habit<&Habits::preserve_relative_paths>},
  {"notification", set_notification},
  {"on_exit_remove", set_on_exit_remove},
  {"success_exit_code", set_success},

  ignored("log user_log log_xml dagman_log submit_event_notes job_ad_information_attrs "
          "ulog_execute_attrs", "`sheaf show` has the job's events"),
  ignored("stream_output stream_error stream_input", "`sheaf logs -f` follows a job's output"),
  ignored("notify_user email_attributes", kNoMail),
  ignored("priority prio nice_user", kNoPriorities),
  ignored("periodic_remove periodic_hold periodic_vacate periodic_hold_reason periodic_hold_subcode",
          "Sheaf ends a job only at its limits; set allowed_execute_duration"),
  ignored("on_exit_hold on_exit_hold_reason on_exit_hold_subcode periodic_release",
          "a failed job is not held; use max_retries, or `sheaf requeue`"),
  ignored("kill_sig remove_kill_sig hold_kill_sig kill_sig_timeout job_max_vacate_time "
          "want_graceful_removal", "a job is ended with SIGTERM, then SIGKILL"),
  ignored("core_size stack_size image_size max_transfer_input_mb max_transfer_output_mb",
          kNoSuchLimit),
  ignored("accounting_group_user run_as_owner max_idle job_lease_duration leave_in_queue "
          "keep_claim_idle max_job_retirement_time next_job_start_delay copy_to_spool "
          "skip_filechecks job_machine_attrs job_machine_attrs_history_length match_list_length "
          "want_io_proxy buffer_files buffer_size buffer_block_size load_profile deferral_window "
          "deferral_prep_time encrypt_input_files encrypt_output_files dont_encrypt_input_files "
          "dont_encrypt_output_files transfer_input transfer_output transfer_error manifest "
          "manifest_dir erase_output_and_error_on_restart", kNoEffect),

  refused("docker_network_type container_target_dir container_service_names",
          "a container has its job's own network and directory"),
  refused("x509userproxy use_x509userproxy use_scitokens scitokens_file use_oauth_services",
          "Sheaf forwards no credentials; send what the job needs as an input"),
  refused("require_gpus gpus_minimum_capability gpus_maximum_capability "
          "gpus_minimum_runtime cuda_version", "use requirements, or --gpus TYPE:N"),
  refused("output_destination", "name each file's URL in transfer_output_remaps"),
  refused("retry_until", "use max_retries alone"),
  refused("concurrency_limits_expr", "use concurrency_limits"),
  refused("cron_minute cron_hour cron_day_of_month cron_month cron_day_of_week",
          "use deferral_time for one start"),
  refused("checkpoint_exit_code transfer_checkpoint_files checkpoint_destination machine_count "
          "grid_resource remote_initialdir transfer_plugins encrypt_execute_directory noop_job "
          "skip_if_dataflow jar_files java_vm_args vm_type", kNoCounterpart),
});
// clang-format on

}  // namespace

std::span<const Command> commands() { return kCommands; }

}  // namespace sheaf::condor
