#include "exec/runtimes.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>

#include "base/json_codec.h"
#include "base/text.h"
#include "exec/kernel_files.h"

SHEAF_JSON(sheaf::keeper::Shipment);

namespace sheaf::keeper {
namespace {

// Both take the folder and the image, and then the runtime's own words. Whoever runs the image next
// has another uid.
constexpr const char* kPullWithApptainer = R"(
set -e
cd "$1" && mkdir work && export APPTAINER_TMPDIR="$1/work" SINGULARITY_TMPDIR="$1/work"
image=$2; shift 2
"$@" --fix-perms --disable-cache --sandbox root "$image"
rm -rf work && chmod -R a+rX,go-w .
)";
constexpr const char* kPullWithPodman = R"(
set -e
cd "$1" && mkdir work && export TMPDIR="$1/work"
image=$2 verify=$3; shift 3
id=$("$@" pull --quiet --tls-verify="$verify" "$image")
"$@" save --quiet --output image.tar "$id"
"$@" unshare rm -rf work/root || true
rm -rf work && chmod -R a+rX,go-w .
)";

// As with Docker, a registry on the node itself need not have TLS.
bool is_on_loopback(const std::string& image) {
  return image.starts_with("docker://localhost:") || image.starts_with("docker://127.0.0.1:");
}

std::string source_of(const std::string& image) {
  return kind_of_image(image) == ImageKind::archive ? "docker-archive:" + image : image;
}

// The container stays in the attempt's cgroups. With `store`, Podman keeps nothing elsewhere.
Words podman(const std::string& runtime, const std::string& store) {
  Words words{runtime, "--log-level=fatal", "--cgroup-manager=cgroupfs", "--events-backend=none"};
  if (!store.empty()) {
    append(words, {"--root=" + store + "/root", "--runroot=" + store + "/run",
                   "--tmpdir=" + store + "/tmp", "--storage-driver=vfs",
                   "--storage-opt=vfs.ignore_chown_errors=true"});
  }
  return words;
}

// Both read it as a line of CSV.
std::string mount_option(const Mount& mount) {
  const auto field = [](std::string_view key, std::string_view path) {
    std::string text = fmt::format("\"{}=", key);
    for (const char c : path) text.append(c == '"' ? 2 : 1, c);
    return text + '"';
  };
  return fmt::format("--mount=type=bind,{},{}", field("source", mount.source),
                     field("destination", mount.place));
}

// Apptainer fails, and does not unpack the image by itself, if it may not open the device.
bool can_mount_images(const std::string& runtime) {
  const std::filesystem::path program(runtime);
  const auto helper =
      program.parent_path() / "../libexec" / program.filename() / "bin/starter-suid";
  return access("/dev/fuse", R_OK | W_OK) == 0 || access(helper.c_str(), X_OK) == 0;
}

Words apptainer_run(const Shipment& shipment, const Container& container) {
  Words words{shipment.runtime, "--silent", "exec", "--cleanenv", "--pwd=/"};
  // A task sees nothing of the node's but what it names, and may write anywhere.
  if (shipment.is_task || shipment.is_portable) words.emplace_back("--no-mount=home,cwd");
  if (shipment.is_task) words.emplace_back("--writable-tmpfs");
  if (geteuid() == 0) words.emplace_back("--userns");  // An image gets none of root's capabilities.
  if (!shipment.is_portable && !can_mount_images(shipment.runtime))
    words.emplace_back("--unsquash");
  if (!shipment.gpus.empty()) words.emplace_back("--nv");
  if (is_on_loopback(container.image)) words.emplace_back("--no-https");
  return words;
}

Words podman_run(const Shipment& shipment, const Container& container) {
  Words words = podman(shipment.runtime, shipment.is_portable ? container.scratch : "");
  // Its user 0 is the job's own.
  append(words, {"run", "--rm", "--quiet", "--interactive", "--cgroups=disabled", "--network=host",
                 "--uts=host", "--log-driver=none", "--entrypoint=", "--user=0",
                 "--security-opt=label=disable"});
  // It would raise these otherwise, and fails where it may not. It has by then lowered its own
  // limit on processes to the number of pids.
  rlimit files{};
  rlimit processes{};
  getrlimit(RLIMIT_NOFILE, &files);
  getrlimit(RLIMIT_NPROC, &processes);
  const auto pids = parse_integer<rlim_t>(trim(text_of("/proc/sys/kernel/pid_max")));
  append(words, {fmt::format("--ulimit=nofile={}:{}", files.rlim_cur, files.rlim_max),
                 fmt::format("--ulimit=nproc={0}:{0}",
                             std::min(processes.rlim_cur, pids.value_or(processes.rlim_cur)))});
  if (container.has_terminal) words.emplace_back("--tty");
  if (is_on_loopback(container.image)) words.emplace_back("--tls-verify=false");
  for (const std::string& gpu : shipment.gpus) words.push_back("--device=nvidia.com/gpu=" + gpu);
  return words;
}

}  // namespace

Words pull_command(const std::string& runtime, const std::string& image,
                   const std::string& folder) {
  const bool is_podman = runtime_of(runtime) == Runtime::podman;
  Words words{"/bin/sh", "-c",   is_podman ? kPullWithPodman : kPullWithApptainer,
              "sheaf",   folder, source_of(image)};
  if (is_podman) {
    words.emplace_back(is_on_loopback(image) ? "false" : "true");
    append(words, podman(runtime, folder + "/work"));
  } else {
    append(words, {runtime, "--silent", "build"});
    if (is_on_loopback(image)) words.emplace_back("--no-https");
  }
  return words;
}

Words run_command(const Shipment& shipment, const Container& container) {
  const bool is_podman = runtime_of(shipment.runtime) == Runtime::podman;
  Words words = is_podman ? podman_run(shipment, container) : apptainer_run(shipment, container);
  for (const Mount& mount : container.mounts) words.push_back(mount_option(mount));
  words.push_back(source_of(container.image + (!shipment.is_portable ? ""
                                               : is_podman           ? "/image.tar"
                                                                     : "/root")));
  return words;
}

std::vector<Mount> mounts_for(const std::string& runtime) {
  std::vector<Mount> mounts;
  const std::filesystem::path prefix = std::filesystem::path(runtime).parent_path().parent_path();
  for (const char* part :
       {"bin", "sbin", "etc", "lib", "libexec", "var/apptainer", "var/singularity"}) {
    const bool is_shown = prefix == "/" || (prefix.native() + "/").starts_with("/usr/");
    if (!is_shown)
      mounts.push_back({.source = prefix / part, .place = prefix / part, .optional = true});
  }
  for (const char* path : {"/var/lib/apptainer", "/var/lib/singularity", "/var/apptainer"})
    mounts.push_back({.source = path, .place = path, .optional = true});
  return mounts;
}

}  // namespace sheaf::keeper
