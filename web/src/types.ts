// The parts of the API's answers that the portal reads. /v1/openapi.json has them in full.

export type State =
  "pending" | "held" | "staging" | "running" | "suspended" | "completed" | "failed" | "cancelled";

export interface Identity {
  name: string;
  site: string;
  admin: boolean;
  guest: boolean;
}
export interface Site {
  notices: string[];
}

export interface Request {
  nodes: number;
  ranks: number;
  cpus_per_rank: number;
  memory_mib: number | null;
  gpus: number;
  time_s: number | null;
  portable: boolean;
}

export interface Job {
  id: string;
  name: string;
  user: string;
  queue: string;
  state: State;
  message: string | null;
  exit_code: number | null;
  attempts: number;
  site: string;
  nodes: string[];
  request: Request;
  tasks: Record<State | "total", number> | null;
  submit_time: string;
  start_time: string | null;
  end_time: string | null;
  steps: Record<State | "total", number> | null;
  workflow: string | null;
  parent: string | null;
}

export interface Step extends Job {
  step: string;
  after: string[];
}

export interface Usage {
  run_time_ms: number;
  cpu_time_ms: number;
  peak_memory_kib: number;
}

export interface JobDetail extends Job {
  project: string;
  usage: Usage | null;
  program: { arguments: string[]; script_name: string; directory: string; error: string } | null;
  failures: { message: string; count: number; tasks: string }[];
  events: { time: string; kind: string; message: string }[];
  step_list: Step[];
  child_list: Step[];
}

export interface Explanation {
  message: string;
  details: string[];
  suggestions: string[];
  expected_start_time: string | null;
}
export interface TaskGroup {
  state: State;
  tasks: string;
}
export interface ResultList {
  files: { path: string; size_bytes: number }[];
  has_more: boolean;
}

export interface Offer {
  site: string;
  total_ms: number | null;
  stage_in_ms: number | null;
  wait_ms: number | null;
  run_ms: number | null;
  stage_out_ms: number | null;
  reason: string | null;
}

export interface Draft {
  submission: { terms: { name: string; request: Request; array: string | null } };
  cargo: unknown;
  warnings: string[];
}

export interface Receipt {
  job: Job;
  warnings: { message: string }[];
}

export interface Field {
  name: string;
  label: string;
  help: string;
  kind: "text" | "number" | "choice" | "flag" | "file";
  initial: string;
  required: boolean;
  choices: string[];
  min: number | null;
  max: number | null;
}
export interface Application {
  name: string;
  title: string;
  description: string;
  fields: Field[];
}
export interface Queue {
  name: string;
  may_submit: boolean;
}

export interface PoolLoad {
  name: string;
  nodes: number;
  nodes_up: number;
  cpus: number;
  busy_cpus: number;
}

export interface SiteWeather {
  name: string;
  state: "home" | "up" | "slow" | "down" | "beyond";
  message: string | null;
  via: string | null;
  gateway: boolean;
  nodes: number;
  waiting: number;
  expected_wait_ms: number | null;
  jobs_there: number;
  jobs_here: number;
  pools: PoolLoad[];
  sent_bytes: number;
  received_bytes: number;
}

export interface SeriesPoint {
  time: string;
  cpus: number;
  busy_cpus: number;
  waiting: number;
}

export interface Node {
  name: string;
  pool: string;
  state: "idle" | "busy" | "drained" | "down" | "owner";
  message: string | null;
  cpus: number;
  memory_mib: number;
  gpus: unknown[];
  allocated: { cpus: number; memory_mib: number; gpus: number };
  running: number;
}

export interface Reservation {
  id: string;
  name: string;
  user: string;
  kind: string;
  state: string;
  parts: {
    part: number;
    site: string;
    start_time: string;
    end_time: string;
    times: number;
    nodes: string[];
  }[];
}

export interface Totals {
  jobs: number;
  failed: number;
  cpu_hours: number;
  lost_cpu_hours: number;
  mean_wait_s: number | null;
  available_cpu_hours: number;
  utilisation: number | null;
}
export interface ReportRow extends Totals {
  key: string[];
}
export interface Band {
  label: string;
  jobs: number;
  parallel_jobs: number;
  cpu_hours: number;
}

export interface Report extends Totals {
  site: string;
  rows: ReportRow[];
  pools: ReportRow[];
  top_users: ReportRow[];
  owners: {
    name: string;
    owned_cpu_hours: number;
    cpu_hours: number;
  }[];
  waits: Band[];
  lengths: Band[];
  parallel_cpu_hours: number;
  moves: {
    home: string;
    site: string;
    jobs: number;
    compared: number;
    saved_hours: number;
  }[];
  estimates: {
    jobs: number;
    median_absolute_error_s: number | null;
    p90_absolute_error_s: number | null;
  };
  memory: { requested_gib_hours: number; used_gib_hours: number; bands: Band[] };
  ledger: {
    lender_site: string;
    lender: string;
    pool: string;
    borrower_site: string;
    borrower: string;
    cpu_hours: number;
    gpu_hours: number;
    cost: number;
  }[];
}

export interface Allocation {
  project: string;
  home: string;
  is_member: boolean;
  is_current: boolean;
  until: string;
  cpu_hours: number;
  spent_cpu_hours: number;
  pledged_cpu_hours: number;
  balance_cpu_hours: number;
  slices: { site: string; cpu_hours: number; spent_cpu_hours: number }[];
}

export interface Shares {
  fair_share: boolean;
  shares: {
    name: string;
    parent: string;
    share_percent: number;
    usage_percent: number;
  }[];
}

export interface Subscription {
  id: number;
  user: string;
  events: string[];
  mail: string;
  webhook: string;
}
