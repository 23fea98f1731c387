#include "formats/dialects.h"

namespace sheaf {

const Rulebook& rules_of(Dialect dialect) {
  if (dialect == Dialect::pbs) return pbs_rules();
  if (dialect == Dialect::lsf) return lsf_rules();
  return dialect == Dialect::gridengine ? gridengine_rules() : slurm_rules();
}

void adopt_defaults(Dialect dialect, Wishes& wishes) {
  wishes.program.dialect = dialect;
  if (dialect == Dialect::pbs || dialect == Dialect::gridengine) {
    wishes.program.directory = wishes.submitter.home;
    wishes.inherit = Inherit::login;
  }
  if (dialect == Dialect::lsf || dialect == Dialect::gridengine) wishes.terms.requeue = false;
  if (dialect == Dialect::gridengine) wishes.program.open_mode = OpenMode::append;
}

void conclude(Dialect dialect, Wishes& wishes) {
  if (dialect == Dialect::lsf) conclude_lsf(wishes);
  if (dialect == Dialect::gridengine) conclude_gridengine(wishes);
}

}  // namespace sheaf
