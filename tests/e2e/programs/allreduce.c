// Prints "RANK SUM NODE CPUS" from each rank. With an argument, leaves its pid in rank.RANK and goes
// on reducing for ever.
#define _GNU_SOURCE
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#if defined(MPICH) && MPICH_NUMVERSION < 40100000
static int ask_launcher(const char* command) {
  char answer[256];
  const int launcher = atoi(getenv("PMI_FD"));
  return dprintf(launcher, "cmd=%s\n", command) > 0 && read(launcher, answer, sizeof answer) > 0;
}

// Over TCP, MPICH 4.0's MPI_Finalize often hangs: a rank waits for one that no longer listens.
static int finish(void) { _exit(ask_launcher("barrier_in") && ask_launcher("finalize") ? 0 : 1); }
#else
static int finish(void) { return MPI_Finalize(); }
#endif

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int sum = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);

  cpu_set_t cpus;
  sched_getaffinity(0, sizeof cpus, &cpus);
  // In one write, since MPICH would let the ranks' pieces mix.
  char line[8192];
  int length = snprintf(line, sizeof line, "%d %d %s ", rank, sum, getenv("SHEAF_NODE"));
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &cpus)) length += sprintf(line + length, "%d,", cpu);
  }
  line[length++] = '\n';
  if (write(STDOUT_FILENO, line, length) != length) return 1;

  if (argc > 1) {
    char name[32];
    snprintf(name, sizeof name, "rank.%d", rank);
    FILE* file = fopen(name, "w");
    fprintf(file, "%d\n", getpid());
    fclose(file);
  }
  while (argc > 1) {
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    usleep(100000);
  }
  return finish();
}
