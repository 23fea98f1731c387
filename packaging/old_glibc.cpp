// What Sheaf and the compiler's own libraries call, and glibc 2.28 lacks. Only the tarball has
// this.
//
// The names, and those of the parameters, are glibc's.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming,
// readability-inconsistent-declaration-parameter-name)
#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <span>

namespace {

std::chrono::nanoseconds length_of(const timespec& time) {
  return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

std::chrono::nanoseconds time_on(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return length_of(now);
}

struct Search {
  ElfW(Addr) address = 0;
  ElfW(Addr) frames = 0;
};

int look_in(dl_phdr_info* object, std::size_t /*size*/, void* data) {
  Search& search = *static_cast<Search*>(data);
  bool is_found = false;
  search.frames = 0;
  for (const ElfW(Phdr) & part : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    const ElfW(Addr) start = object->dlpi_addr + part.p_vaddr;
    if (part.p_type == PT_LOAD && search.address - start < part.p_memsz) is_found = true;
    if (part.p_type == PT_GNU_EH_FRAME) search.frames = start;
  }
  return is_found ? 1 : 0;
}

}  // namespace

extern "C" {

// False means only that there may be other threads.
char __libc_single_threaded = 0;

pid_t gettid() noexcept { return static_cast<pid_t>(syscall(SYS_gettid)); }

std::uint32_t arc4random() noexcept {
  std::uint32_t number = 0;
  if (getentropy(&number, sizeof number) != 0) std::abort();
  return number;
}

const char* sigabbrev_np(int number) noexcept {
  static constexpr std::array kNames{
      "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1", "SEGV",
      "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN", "TTOU",
      "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "POLL", "PWR",  "SYS"};
  return number >= 1 && number <= std::ssize(kNames) ? kNames[number - 1] : nullptr;
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const timespec* until) {
  const auto wall = length_of(*until) - time_on(clock) + time_on(CLOCK_REALTIME);
  const auto seconds = std::chrono::floor<std::chrono::seconds>(wall);
  const timespec deadline{seconds.count(), (wall - seconds).count()};
  return pthread_cond_timedwait(condition, mutex, &deadline);
}

// The unwinder needs only an object's table of frames.
int _dl_find_object(void* address, dl_find_object* result) noexcept {
  Search search{reinterpret_cast<ElfW(Addr)>(address)};
  if (dl_iterate_phdr(look_in, &search) == 0) return -1;
  *result = {};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  result->dlfo_eh_frame = reinterpret_cast<void*>(search.frames);
  return 0;
}

// Whatever Sheaf itself opens meanwhile is closed by exec.
int posix_spawn_file_actions_addclosefrom_np(posix_spawn_file_actions_t* actions,
                                             int first) noexcept {
  DIR* const open = opendir("/proc/self/fd");
  if (open == nullptr) return errno;
  while (const dirent* entry = readdir(open)) {
    const auto descriptor = static_cast<int>(std::strtol(entry->d_name, nullptr, 10));
    if (descriptor >= first) posix_spawn_file_actions_addclose(actions, descriptor);
  }
  closedir(open);
  return 0;
}

// It cannot be had. The daemons go to the root directory by themselves.
int posix_spawn_file_actions_addchdir_np(posix_spawn_file_actions_t* /*actions*/,
                                         const char* /*path*/) noexcept {
  return ENOSYS;
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming,
// readability-inconsistent-declaration-parameter-name)
