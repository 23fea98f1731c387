#include "site/backup.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "base/json.h"
#include "base/posix.h"
#include "base/process.h"
#include "base/text.h"
#include "formats/config.h"
#include "net/membership.h"
#include "store/backup.h"
#include "store/reader.h"
#include "store/registry.h"
#include "store/store.h"

namespace sheaf::site {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLabel = "backup.json";
constexpr const char* kConfig = "config.toml";

bool is_there(const fs::path& path) { return access(path.c_str(), F_OK) == 0; }

bool is_vacant(const fs::path& folder) {
  std::error_code error;
  return !is_there(folder) || (fs::is_directory(folder, error) && fs::is_empty(folder, error));
}

// Leaves what is there already, and passes over what vanishes meanwhile.
template <class Wanted>
Result<void> copy_folder(const fs::path& from, const fs::path& to, Wanted is_wanted) {
  SHEAF_TRY(make_folder(to, 0700));
  std::error_code error;
  for (fs::directory_iterator at(from, error); !error && at != fs::directory_iterator();
       at.increment(error)) {
    const fs::path copy = to / at->path().filename();
    if (!is_wanted(at->path())) continue;
    std::error_code own;
    if (at->is_directory(own)) {
      SHEAF_TRY(copy_folder(at->path(), copy, is_wanted));
    } else if (at->is_regular_file(own)) {
      fs::copy_file(at->path(), copy, fs::copy_options::skip_existing, own);
    }
    if (own && is_there(at->path()))
      return os_error("cannot copy " + printable(at->path().string()), own.value());
  }
  if (error && is_there(from))
    return os_error("cannot read " + printable(from.string()), error.value());
  return {};
}

std::int64_t size_of(const fs::path& folder) {
  std::uintmax_t bytes = 0;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder))
    bytes += entry.is_regular_file() ? entry.file_size() : 0;
  return static_cast<std::int64_t>(bytes);
}

template <class Fill>
Result<void> make_whole(const fs::path& folder, Fill fill) {
  const fs::path draft = fmt::format("{}.partial-{}", folder.string(), getpid());
  const Result<void> done = [&]() -> Result<void> {
    SHEAF_TRY(make_folder(draft, 0700));
    SHEAF_TRY(fill(draft));
    const Fd opened = SHEAF_TRY(open_file(draft, O_RDONLY));
    if (syncfs(opened.get()) != 0) return os_error("cannot write " + printable(folder.string()));
    return put_in_place(draft, folder);
  }();
  std::error_code ignored;
  if (!done) fs::remove_all(draft, ignored);
  return done;
}

Result<void> copy_site(const Home& home, const Home& copy, Instant now) {
  const fs::path own = home.folder(Daemon::site);
  const auto is_no_database = [&](const fs::path& path) {
    return !path.string().starts_with(home.database()) &&
           !path.string().starts_with(home.registry());
  };
  // Before and after, so that it has what was collected meanwhile as well as what was added.
  SHEAF_TRY(copy_folder(own, copy.folder(Daemon::site), is_no_database));
  SHEAF_TRY(store::back_up_store(home.database(), copy.database(), now));
  if (is_there(home.registry()))
    SHEAF_TRY(store::back_up_registry(home.registry(), copy.registry()));
  return copy_folder(own, copy.folder(Daemon::site), is_no_database);
}

Result<BackupLabel> label_of(const fs::path& folder) {
  const std::string name = printable(folder.string());
  if (!is_there(folder / kLabel) || !is_there(Home{folder}.database()))
    return invalid(name + " is not a backup", "name a folder that `sheaf backup` has made");
  auto label = read_file(folder / kLabel).and_then(from_json<BackupLabel>);
  if (!label) return fail(located(name, label.error()));
  if (label->format > kBackupFormat) {
    return invalid(fmt::format("{} was made by Sheaf {}, and this version cannot read it", name,
                               printable(label->version)),
                   "restore it with that version or a later one");
  }
  // A site would make new keys, or a new store, in the place of lost ones.
  const std::int64_t size = size_of(folder) - static_cast<std::int64_t>(file_size(folder / kLabel));
  if (label->size_bytes > 0 && size >= label->size_bytes) return label;
  return invalid(name + " is not whole: some of its files are missing or cut short",
                 "copy it again, or use an older backup");
}

// As the site will open them, so that whatever it would refuse is refused now.
Result<void> check_databases(const fs::path& store, const fs::path& registry) {
  store::Archive archive = SHEAF_TRY(store::Archive::open(store));
  SHEAF_TRY(archive.read([](store::Reader& reader) -> Result<void> {
    const auto flaw = reader.flaw();
    return flaw ? invalid("its store is damaged: " + *flaw) : Result<void>();
  }));
  SHEAF_TRY(store::Store::open(store));
  SHEAF_TRY(store::Registry::open(registry));
  return {};
}

}  // namespace

Result<BackupLabel> back_up(const Home& home, const fs::path& folder) {
  if (access(home.database().c_str(), R_OK) != 0) {
    Error error = os_error("cannot read " + home.database()).value();
    error.hint = "run this on the site's machine, as the user who runs the site";
    return fail(std::move(error));
  }
  if (!is_vacant(folder))
    return invalid(printable(folder.string()) + " is in the way", "name a new folder");
  if (!fs::proximate(folder, home.folder(Daemon::site)).string().starts_with("../"))
    return invalid("a backup cannot lie inside what it copies", "name a folder elsewhere");
  const UpOptions options = SHEAF_TRY(recall_options(home));
  const std::string& name = options.settings.site.name;
  BackupLabel label{
      .version = SHEAF_VERSION, .site = name.empty() ? host_name() : name, .time = wall_clock()};
  const auto fill = [&](const fs::path& draft) -> Result<void> {
    SHEAF_TRY(copy_site(home, {draft}, label.time));
    // The site keeps its name on another machine.
    UpOptions kept = options;
    if (name.empty()) kept.name = kept.settings.site.name = label.site;
    SHEAF_TRY(remember_options({draft}, kept));
    if (const auto config = read_file(options.config))
      SHEAF_TRY(replace_file(draft / kConfig, *config));
    label.size_bytes = size_of(draft);
    return replace_file(draft / kLabel, to_json(label) + "\n");
  };
  SHEAF_TRY(make_whole(folder, fill));
  return label;
}

Result<BackupLabel> restore(const Home& home, const fs::path& folder) {
  BackupLabel label = SHEAF_TRY(label_of(folder));
  const std::string own = home.folder(Daemon::site);
  if (!is_vacant(own))
    return fail(ErrorCode::conflict, "there is a site in " + home.root.string(),
                fmt::format("stop it and move {} away, or set SHEAF_HOME to a new folder", own));
  if (SHEAF_TRY(net::Membership::recall(home.node())))
    return fail(ErrorCode::conflict,
                home.root.string() + " belongs to a node that has joined a site",
                "set SHEAF_HOME to a new folder");
  UpOptions options = SHEAF_TRY(recall_options({folder}));
  const auto fill = [&](const fs::path& draft) -> Result<void> {
    SHEAF_TRY(copy_folder(Home{folder}.folder(Daemon::site), draft,
                          [](const fs::path& /*any*/) { return true; }));
    const auto copy_of = [&](const fs::path& file) { return draft / file.filename(); };
    SHEAF_TRY(check_databases(copy_of(home.database()), copy_of(home.registry()))
                  .map_error([](Error error) {
                    return located("the backup cannot be used", std::move(error));
                  }));
    if (!is_there(options.config) && is_there(folder / kConfig)) {
      const std::string config = SHEAF_TRY(read_file(folder / kConfig));
      SHEAF_TRY(replace_file(options.config = home.root / kConfig, config));
    }
    return remember_options(home, options);
  };
  SHEAF_TRY(make_whole(own, fill));
  return label;
}

}  // namespace sheaf::site
