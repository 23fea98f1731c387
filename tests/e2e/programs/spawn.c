// Spawns itself on each of PVM's hosts, and prints the machines' names that come back.
#include <pvm3.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char** argv) {
  char name[256] = "";
  const int parent = pvm_parent();
  if (parent >= 0) {
    gethostname(name, sizeof name);
    pvm_initsend(PvmDataDefault);
    pvm_pkstr(name);
    pvm_send(parent, 1);
    return pvm_exit();
  }

  int hosts = 0;
  int kinds = 0;
  struct pvmhostinfo* host = NULL;
  if (argc < 1 || pvm_config(&hosts, &kinds, &host) < 0) return 1;
  for (int at = 0; at < hosts; ++at) {
    int task = 0;
    if (pvm_spawn(argv[0], NULL, PvmTaskHost, host[at].hi_name, 1, &task) != 1) return 1;
    pvm_recv(task, 1);
    pvm_upkstr(name);
    puts(name);
  }
  return pvm_exit();
}
