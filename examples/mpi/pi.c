// Integrates 4 / (1 + x * x) from 0 to 1, with the steps dealt out among the ranks.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const long steps = argc > 1 ? atol(argv[1]) : 1000000;

  const double began = MPI_Wtime();
  double own = 0;
  for (long step = rank; step < steps; step += ranks) {
    const double x = ((double)step + 0.5) / (double)steps;
    own += 4 / (1 + x * x) / (double)steps;
  }
  double pi = 0;
  MPI_Allreduce(&own, &pi, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("%.6f from %d ranks in %.3f s\n", pi, ranks, MPI_Wtime() - began);
  MPI_Finalize();
  return 0;
}
