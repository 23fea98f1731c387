BEGIN TRANSACTION;
CREATE TABLE alarms (
  event TEXT NOT NULL, subject TEXT NOT NULL, PRIMARY KEY (event, subject)
) WITHOUT ROWID;
CREATE TABLE allocations (project TEXT PRIMARY KEY, record TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE attempts (
  id INTEGER PRIMARY KEY, job INTEGER NOT NULL, task INTEGER NOT NULL, ended INTEGER NOT NULL,
  run_ms INTEGER NOT NULL, cpu_ms INTEGER NOT NULL, peak_kib INTEGER NOT NULL, record TEXT NOT NULL);
INSERT INTO "attempts" VALUES(1,1,0,1,1,1,1444,'{"id":1,"job":1,"task_number":1,"number":1,"lead":1,"nodes":["n1"],"request":{"nodes":1,"ranks":1,"cpus_per_rank":1,"gpu_permille":1000,"image":"none","sites":{}},"queue":"default","group":"others","granted":{"cpus":1},"gpu_permille":1000,"ready_time":"2027-01-02T00:45:20.121Z","start_time":"2027-01-02T00:45:20.121Z","orders":{},"suspended_for_ms":0,"fate":"outcome","resumption":{"spent_ms":0},"outcome":{"reason":null,"message":"","exit_code":0,"end_time":"2027-01-02T00:45:20.125Z","usage":{"run_time_ms":1,"cpu_time_ms":1,"peak_memory_kib":1444},"results":"","delivered":false,"results_bytes":0,"culprit":"","saved_ms":null,"task_log":""},"payer":{"user":"root","group":"others"},"provision":{"pool":"default","cpus":1}}');
INSERT INTO "attempts" VALUES(2,2,0,1,2,1,1504,'{"id":2,"job":2,"task_number":3,"number":1,"lead":1,"nodes":["n1"],"request":{"nodes":1,"ranks":1,"cpus_per_rank":1,"gpu_permille":1000,"image":"none","sites":{}},"queue":"default","group":"others","granted":{"cpus":1},"gpu_permille":1000,"ready_time":"2027-01-02T00:45:20.134Z","start_time":"2027-01-02T00:45:20.134Z","orders":{},"suspended_for_ms":0,"fate":"outcome","resumption":{"spent_ms":0},"outcome":{"reason":null,"message":"","exit_code":0,"end_time":"2027-01-02T00:45:20.140Z","usage":{"run_time_ms":2,"cpu_time_ms":1,"peak_memory_kib":1504},"results":"","delivered":false,"results_bytes":0,"culprit":"","saved_ms":null,"task_log":""},"payer":{"user":"root","group":"others"},"provision":{"pool":"default","cpus":1}}');
INSERT INTO "attempts" VALUES(3,2,1,1,3,1,1572,'{"id":3,"job":2,"task":1,"task_number":4,"number":1,"lead":1,"nodes":["n1"],"request":{"nodes":1,"ranks":1,"cpus_per_rank":1,"gpu_permille":1000,"image":"none","sites":{}},"queue":"default","group":"others","granted":{"cpus":1},"gpu_permille":1000,"ready_time":"2027-01-02T00:45:20.134Z","start_time":"2027-01-02T00:45:20.134Z","orders":{},"suspended_for_ms":0,"fate":"outcome","resumption":{"spent_ms":0},"outcome":{"reason":"exit_code","message":"exited with code 1","exit_code":1,"end_time":"2027-01-02T00:45:20.141Z","usage":{"run_time_ms":3,"cpu_time_ms":1,"peak_memory_kib":1572},"results":"","delivered":false,"results_bytes":0,"culprit":"","saved_ms":null,"task_log":""},"payer":{"user":"root","group":"others"},"provision":{"pool":"default","cpus":1}}');
INSERT INTO "attempts" VALUES(4,2,2,1,3,1,1508,'{"id":4,"job":2,"task":2,"task_number":5,"number":1,"lead":1,"nodes":["n1"],"request":{"nodes":1,"ranks":1,"cpus_per_rank":1,"gpu_permille":1000,"image":"none","sites":{}},"queue":"default","group":"others","granted":{"cpus":1},"gpu_permille":1000,"ready_time":"2027-01-02T00:45:20.134Z","start_time":"2027-01-02T00:45:20.134Z","orders":{},"suspended_for_ms":0,"fate":"outcome","resumption":{"spent_ms":0},"outcome":{"reason":"exit_code","message":"exited with code 2","exit_code":2,"end_time":"2027-01-02T00:45:20.141Z","usage":{"run_time_ms":3,"cpu_time_ms":1,"peak_memory_kib":1508},"results":"","delivered":false,"results_bytes":0,"culprit":"","saved_ms":null,"task_log":""},"payer":{"user":"root","group":"others"},"provision":{"pool":"default","cpus":1}}');
INSERT INTO "attempts" VALUES(5,2,2,1,1,1,1452,'{"id":5,"job":2,"task":2,"task_number":5,"number":2,"lead":1,"nodes":["n1"],"request":{"nodes":1,"ranks":1,"cpus_per_rank":1,"gpu_permille":1000,"image":"none","sites":{}},"queue":"default","group":"others","granted":{"cpus":1},"gpu_permille":1000,"ready_time":"2027-01-02T00:45:20.134Z","start_time":"2027-01-02T00:45:20.141Z","orders":{},"suspended_for_ms":0,"fate":"outcome","resumption":{"spent_ms":0},"outcome":{"reason":"exit_code","message":"exited with code 2","exit_code":2,"end_time":"2027-01-02T00:45:20.144Z","usage":{"run_time_ms":1,"cpu_time_ms":1,"peak_memory_kib":1452},"results":"","delivered":false,"results_bytes":0,"culprit":"","saved_ms":null,"task_log":""},"payer":{"user":"root","group":"others"},"provision":{"pool":"default","cpus":1}}');
INSERT INTO "attempts" VALUES(6,2,1,1,0,1,1588,'{"id":6,"job":2,"task":1,"task_number":4,"number":2,"lead":1,"nodes":["n1"],"request":{"nodes":1,"ranks":1,"cpus_per_rank":1,"gpu_permille":1000,"image":"none","sites":{}},"queue":"default","group":"others","granted":{"cpus":1},"gpu_permille":1000,"ready_time":"2027-01-02T00:45:20.134Z","start_time":"2027-01-02T00:45:20.142Z","orders":{},"suspended_for_ms":0,"fate":"outcome","resumption":{"spent_ms":0},"outcome":{"reason":"exit_code","message":"exited with code 1","exit_code":1,"end_time":"2027-01-02T00:45:20.144Z","usage":{"run_time_ms":0,"cpu_time_ms":1,"peak_memory_kib":1588},"results":"","delivered":false,"results_bytes":0,"culprit":"","saved_ms":null,"task_log":""},"payer":{"user":"root","group":"others"},"provision":{"pool":"default","cpus":1}}');
CREATE TABLE audit (
  id INTEGER PRIMARY KEY, time INTEGER NOT NULL, user TEXT NOT NULL, action TEXT NOT NULL,
  subject TEXT NOT NULL, detail TEXT NOT NULL);
INSERT INTO "audit" VALUES(1,1798850719995,'root','policy.change','965a0f646b14','as the site started');
INSERT INTO "audit" VALUES(2,1798850719995,'root','settings.change','db9415456c29','as the site started');
INSERT INTO "audit" VALUES(3,1798850720097,'root','token.make','1','for a user called maria, with 1 use');
INSERT INTO "audit" VALUES(4,1798850720115,'maria','user.join','maria','with token 1');
CREATE TABLE blobs (id INTEGER PRIMARY KEY, sha256 BLOB NOT NULL UNIQUE, bytes BLOB NOT NULL);
INSERT INTO "blobs" VALUES(1,X'E3B0C44298FC1C149AFBF4C8996FB92427AE41E4649B934CA495991B7852B855',X'');
INSERT INTO "blobs" VALUES(2,X'5B7A820820F78325B6EE2164BA7A903A11C12D1E16C5BF4780A5B7222A54058E',X'484F4D453D2F726F6F74004C4F474E414D453D726F6F7400504154483D2F746D702F73686561662D6532652D726E5F6A38385F7A3A2F7573722F62696E3A2F62696E0053484541465F484F4D453D2F746D702F73686561662D6532652D71766434756B79622F7374617465005348454C4C3D2F62696E2F6261736800545A3D55544300555345523D726F6F74');
INSERT INTO "blobs" VALUES(3,X'F421EF0E62441370F9B5F95E4E7EDB9346BA376B320871DD45C2A13E04239832',X'484F4D453D2F726F6F74004C4F474E414D453D726F6F7400504154483D2F746D702F73686561662D6532652D726E5F6A38385F7A3A2F7573722F62696E3A2F62696E0053484541465F484F4D453D2F746D702F73686561662D6532652D71766434756B79622F7374617465005348454C4C3D2F62696E2F6261736800545A3D55544300555345523D726F6F7400574F52443D6B657074');
CREATE TABLE events (
  job INTEGER NOT NULL, task INTEGER, time INTEGER NOT NULL, kind TEXT NOT NULL,
  message TEXT NOT NULL);
INSERT INTO "events" VALUES(1,NULL,1798850720121,'submitted','by root, asking for 1 CPU, no time limit');
INSERT INTO "events" VALUES(1,NULL,1798850720121,'started','attempt 1 on n1');
INSERT INTO "events" VALUES(1,NULL,1798850720125,'completed','');
INSERT INTO "events" VALUES(2,NULL,1798850720134,'submitted','by root, asking for 1 CPU, no time limit');
INSERT INTO "events" VALUES(2,NULL,1798850720134,'started','its first task began');
INSERT INTO "events" VALUES(2,0,1798850720134,'started','attempt 1 on n1');
INSERT INTO "events" VALUES(2,1,1798850720134,'started','attempt 1 on n1');
INSERT INTO "events" VALUES(2,2,1798850720134,'started','attempt 1 on n1');
INSERT INTO "events" VALUES(2,0,1798850720140,'completed','');
INSERT INTO "events" VALUES(2,2,1798850720141,'requeued','attempt 1 failed (exited with code 2); retry 1 of 1');
INSERT INTO "events" VALUES(2,2,1798850720141,'started','attempt 2 on n1');
INSERT INTO "events" VALUES(2,1,1798850720141,'requeued','attempt 1 failed (exited with code 1); retry 1 of 1');
INSERT INTO "events" VALUES(2,1,1798850720142,'started','attempt 2 on n1');
INSERT INTO "events" VALUES(2,2,1798850720144,'failed','exited with code 2');
INSERT INTO "events" VALUES(2,1,1798850720144,'failed','exited with code 1');
INSERT INTO "events" VALUES(2,NULL,1798850720144,'failed','2 of 3 tasks failed');
INSERT INTO "events" VALUES(6,NULL,1798850720152,'submitted','by root, asking for 1 CPU, no time limit');
INSERT INTO "events" VALUES(6,NULL,1798850720155,'cancelled','cancelled by root');
INSERT INTO "events" VALUES(7,NULL,1798850720158,'submitted','by root, asking for 1 CPU, 1 GiB of memory, for 1 h');
INSERT INTO "events" VALUES(8,NULL,1798850720161,'submitted','by root, asking for 1 CPU, no time limit');
INSERT INTO "events" VALUES(9,NULL,1798850720165,'submitted','by root, asking for 1 CPU, no time limit');
CREATE TABLE job_content (
  job INTEGER PRIMARY KEY, home_site TEXT NOT NULL, home_id INTEGER NOT NULL, parent INTEGER,
  key TEXT UNIQUE, program TEXT NOT NULL, script INTEGER NOT NULL, environment INTEGER NOT NULL,
  inputs TEXT, envelope TEXT, workflow INTEGER, is_tes INTEGER NOT NULL);
INSERT INTO "job_content" VALUES(1,'186196d99b8730723ddcae063ad6ff72',1,NULL,'186196d99b8730723ddcae063ad6ff72/0/76f17c367f030320d3017ea081e535bb','{"dialect":"none","arguments":["/bin/sh","-c","echo done"],"directory":"/sample/work","submit_directory":"/sample/work","submit_host":"login","output":"sheaf-%j.out","open_mode":"fresh","umask":18}',1,2,NULL,NULL,NULL,0);
INSERT INTO "job_content" VALUES(2,'186196d99b8730723ddcae063ad6ff72',2,NULL,'186196d99b8730723ddcae063ad6ff72/0/753f9012a20c797ece9f970a6c13b34a','{"dialect":"none","arguments":["/bin/sh","-c","exit $SHEAF_TASK_ID"],"directory":"/sample/work","submit_directory":"/sample/work","submit_host":"login","output":"sheaf-%A_%a.out","open_mode":"fresh","umask":18}',1,2,NULL,NULL,NULL,0);
INSERT INTO "job_content" VALUES(6,'186196d99b8730723ddcae063ad6ff72',6,NULL,'186196d99b8730723ddcae063ad6ff72/0/b72912b5fa12ad3270bbd5329562e07a','{"dialect":"none","arguments":["/bin/sh","-c","true"],"directory":"/sample/work","submit_directory":"/sample/work","submit_host":"login","output":"sheaf-%j.out","open_mode":"fresh","umask":18}',1,2,NULL,NULL,NULL,0);
INSERT INTO "job_content" VALUES(7,'186196d99b8730723ddcae063ad6ff72',7,NULL,'186196d99b8730723ddcae063ad6ff72/0/75a2ad2f86b137048b84050a43996914','{"dialect":"none","arguments":["/bin/sh","-c","true"],"directory":"/sample/work","submit_directory":"/sample/work","submit_host":"login","output":"sheaf-%j.out","open_mode":"fresh","umask":18}',1,2,NULL,NULL,NULL,0);
INSERT INTO "job_content" VALUES(8,'186196d99b8730723ddcae063ad6ff72',8,NULL,'186196d99b8730723ddcae063ad6ff72/0/dfb9d91e4b0c524e0cbbf9074b4cdd16','{"dialect":"none","arguments":["/bin/sh","-c","echo \"$word\" > row-$SHEAF_TASK_ID"],"directory":"/sample/work","submit_directory":"/sample/work","submit_host":"login","output":"sheaf-%A_%a.out","open_mode":"fresh","umask":18,"columns":["word"]}',1,2,NULL,NULL,NULL,0);
INSERT INTO "job_content" VALUES(9,'186196d99b8730723ddcae063ad6ff72',9,NULL,'186196d99b8730723ddcae063ad6ff72/0/b85cae4f272098c7b1107a5551be9e2b','{"dialect":"none","arguments":["/bin/sh","-c","echo \"$WORD\""],"directory":"/sample/work","submit_directory":"/sample/work","submit_host":"login","output":"sheaf-%j.out","open_mode":"fresh","umask":18}',1,3,NULL,NULL,NULL,0);
CREATE TABLE job_terms (job INTEGER PRIMARY KEY, name TEXT NOT NULL, terms TEXT NOT NULL);
INSERT INTO "job_terms" VALUES(1,'done','{"queue":"default","routed":true,"request":{"nodes":1,"ranks":1,"cpus_per_rank":1,"gpu_permille":1000,"image":"none","sites":{}},"cpus_unsaid":true,"spread":"never","requeue":true,"groups":["root"]}');
INSERT INTO "job_terms" VALUES(2,'wrap','{"queue":"default","routed":true,"request":{"nodes":1,"ranks":1,"cpus_per_rank":1,"gpu_permille":1000,"image":"none","sites":{}},"cpus_unsaid":true,"spread":"never","array":"0-2","retries":1,"requeue":true,"groups":["root"]}');
INSERT INTO "job_terms" VALUES(6,'wrap','{"queue":"default","routed":true,"request":{"nodes":1,"ranks":1,"cpus_per_rank":1,"gpu_permille":1000,"image":"none","sites":{}},"cpus_unsaid":true,"spread":"never","requeue":true,"hold":true,"groups":["root"]}');
INSERT INTO "job_terms" VALUES(7,'wrap','{"queue":"default","routed":true,"request":{"nodes":1,"ranks":1,"cpus_per_rank":1,"memory_mib":1024,"gpu_permille":1000,"time_s":3600,"image":"none","sites":{}},"cpus_unsaid":true,"spread":"never","requeue":true,"hold":true,"groups":["root"]}');
INSERT INTO "job_terms" VALUES(8,'wrap','{"queue":"default","routed":true,"request":{"nodes":1,"ranks":1,"cpus_per_rank":1,"gpu_permille":1000,"image":"none","sites":{}},"cpus_unsaid":true,"spread":"never","array":"1-2","requeue":true,"hold":true,"groups":["root"]}');
INSERT INTO "job_terms" VALUES(9,'wrap','{"queue":"default","routed":true,"request":{"nodes":1,"ranks":1,"cpus_per_rank":1,"gpu_permille":1000,"image":"none","sites":{}},"cpus_unsaid":true,"spread":"never","dependencies":[{"kind":"afterok","on":"7"}],"requeue":true,"groups":["root"]}');
CREATE TABLE jobs (
  id INTEGER PRIMARY KEY, user_site TEXT NOT NULL, uid INTEGER NOT NULL, user TEXT NOT NULL,
  state TEXT NOT NULL, ended INTEGER NOT NULL, revision INTEGER NOT NULL,
  submit_time INTEGER NOT NULL, freed_time INTEGER, end_time INTEGER, record TEXT NOT NULL);
INSERT INTO "jobs" VALUES(1,'186196d99b8730723ddcae063ad6ff72',0,'root','completed',1,3,1798850720121,NULL,1798850720125,'{"user":{"site":"186196d99b8730723ddcae063ad6ff72","name":"root"},"standing":{"state":"completed","exit_code":0},"tasks":{"total":1,"completed":1},"attempts":1,"nodes":["n1"],"submit_time":"1970-01-01T00:00:00.000Z","start_time":"2027-01-02T00:45:20.121Z","end_time":"2027-01-02T00:45:20.125Z","held":"none","suspended":"none"}');
INSERT INTO "jobs" VALUES(2,'186196d99b8730723ddcae063ad6ff72',0,'root','failed',1,9,1798850720134,NULL,1798850720144,'{"user":{"site":"186196d99b8730723ddcae063ad6ff72","name":"root"},"standing":{"state":"failed","reason":"exit_code","message":"2 of 3 tasks failed","exit_code":1},"tasks":{"total":3,"completed":1,"failed":2},"attempts":5,"nodes":["n1"],"submit_time":"1970-01-01T00:00:00.000Z","start_time":"2027-01-02T00:45:20.134Z","end_time":"2027-01-02T00:45:20.144Z","held":"none","suspended":"none","setback":{"state":"failed","reason":"exit_code","message":"exited with code 1","exit_code":1}}');
INSERT INTO "jobs" VALUES(6,'186196d99b8730723ddcae063ad6ff72',0,'root','cancelled',1,2,1798850720152,NULL,1798850720155,'{"user":{"site":"186196d99b8730723ddcae063ad6ff72","name":"root"},"standing":{"state":"cancelled","reason":"cancelled","message":"cancelled by root"},"tasks":{"total":1,"cancelled":1},"submit_time":"1970-01-01T00:00:00.000Z","end_time":"2027-01-02T00:45:20.155Z","held":"none","suspended":"none","cancelled":true}');
INSERT INTO "jobs" VALUES(7,'186196d99b8730723ddcae063ad6ff72',0,'root','held',0,1,1798850720158,NULL,NULL,'{"user":{"site":"186196d99b8730723ddcae063ad6ff72","name":"root"},"standing":{"state":"held"},"tasks":{"total":1,"held":1},"submit_time":"1970-01-01T00:00:00.000Z","held":"owner","suspended":"none"}');
INSERT INTO "jobs" VALUES(8,'186196d99b8730723ddcae063ad6ff72',0,'root','held',0,1,1798850720161,NULL,NULL,'{"user":{"site":"186196d99b8730723ddcae063ad6ff72","name":"root"},"standing":{"state":"held"},"tasks":{"total":2,"held":2},"submit_time":"1970-01-01T00:00:00.000Z","held":"owner","suspended":"none"}');
INSERT INTO "jobs" VALUES(9,'186196d99b8730723ddcae063ad6ff72',0,'root','pending',0,1,1798850720165,NULL,NULL,'{"user":{"site":"186196d99b8730723ddcae063ad6ff72","name":"root"},"standing":{"state":"pending"},"tasks":{"total":1,"pending":1},"submit_time":"1970-01-01T00:00:00.000Z","blockers":[{"kind":"afterok","on":"7"}],"held":"none","suspended":"none"}');
CREATE TABLE labels (id INTEGER PRIMARY KEY, record TEXT NOT NULL UNIQUE);
INSERT INTO "labels" VALUES(1,'{"user":"root","group":"others","project":"","queue":"default","pool":"default","owner":"","site":"","home":"","is_own":false}');
CREATE TABLE nodes (id INTEGER PRIMARY KEY, record TEXT NOT NULL);
INSERT INTO "nodes" VALUES(1,'{"id":1,"spec":{"name":"n1","cpus":4,"memory_mib":4096,"tmp_mib":72434,"cache_mib":20480,"gpus":[],"share_gpus":false,"containment":"cgroup_hybrid","samples_memory":false,"version":"0.1.0","access":{"accounts":true,"root_account":true,"only_uid":null,"isolation":"own_uid","unconfined":false,"network":"staging","has_criu":false,"container_runtime":"podman"},"software":[],"speed":210,"benchmarks":[{"name":"integer","score":2.8E2},{"name":"float","score":6.2E3},{"name":"stream","score":2.7E1}],"attributes":[{"name":"OpSys","value":"\"LINUX\""},{"name":"OpSysName","value":"\"Debian\""},{"name":"OpSysShortName","value":"\"Debian\""},{"name":"OpSysAndVer","value":"\"Debian12\""},{"name":"OpSysMajorVer","value":"12"},{"name":"OpSysVer","value":"1200"},{"name":"OpSysLongName","value":"\"Debian GNU/Linux 12 (bookworm)\""},{"name":"KernelVersion","value":"\"7.3.0-fc-v793\""},{"name":"Arch","value":"\"X86_64\""},{"name":"CpuModel","value":"\"AMD EPYC\""},{"name":"CpuFamily","value":"25"},{"name":"CpuModelNumber","value":"1"},{"name":"CpuCacheSize","value":"512"},{"name":"Microarch","value":"\"x86_64-v3\""},{"name":"has_ssse3","value":"true"},{"name":"has_sse4_1","value":"true"},{"name":"has_sse4_2","value":"true"},{"name":"has_avx","value":"true"},{"name":"has_avx2","value":"true"},{"name":"has_avx512f","value":"false"},{"name":"has_avx512dq","value":"false"},{"name":"has_avx512_vnni","value":"false"}],"requirements":"","rank":"","reads_jobs":false},"incarnation":"b41813ae-e72b-4992-912d-bc98562c5a65/905875589002dfaadc80d0c651bc7b3d","enrolment":{"name":"","pool":"default","domain":"site","owner":"root","kind":"agent","engine":"","partitions":[]},"drained":null,"moved":false,"removed":false,"pilot":null,"lending":{"is_lent":false,"closed":"","is_asleep":false,"spells":[],"mac":""},"steadiness":{"open_s":0E0,"interruptions":0E0}}');
CREATE TABLE notices (
  id INTEGER PRIMARY KEY AUTOINCREMENT, destination TEXT NOT NULL, event TEXT NOT NULL,
  time INTEGER NOT NULL, subject TEXT NOT NULL, message TEXT NOT NULL, resolved INTEGER NOT NULL);
CREATE TABLE peers (id INTEGER PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE ranges (
  job INTEGER NOT NULL, tasks TEXT NOT NULL, site TEXT NOT NULL, epoch INTEGER NOT NULL,
  state TEXT NOT NULL, reason TEXT, message TEXT NOT NULL, exit_code INTEGER);
INSERT INTO "ranges" VALUES(6,'0','186196d99b8730723ddcae063ad6ff72',0,'held',NULL,'',NULL);
INSERT INTO "ranges" VALUES(6,'0','186196d99b8730723ddcae063ad6ff72',0,'cancelled','cancelled','cancelled by root',NULL);
INSERT INTO "ranges" VALUES(7,'0','186196d99b8730723ddcae063ad6ff72',0,'held',NULL,'',NULL);
INSERT INTO "ranges" VALUES(8,'1-2','186196d99b8730723ddcae063ad6ff72',0,'held',NULL,'',NULL);
CREATE TABLE reservations (id INTEGER PRIMARY KEY, ended INTEGER NOT NULL, record TEXT NOT NULL);
CREATE TABLE runs (
  user TEXT NOT NULL, serial INTEGER NOT NULL, limit_s INTEGER NOT NULL, cpus INTEGER NOT NULL,
  name INTEGER NOT NULL, took_ms INTEGER NOT NULL, results_bytes INTEGER NOT NULL,
  PRIMARY KEY (user, serial)
) WITHOUT ROWID;
INSERT INTO "runs" VALUES('root',1,0,1,653492337,1,0);
INSERT INTO "runs" VALUES('root',2,0,1,2145121445,2,0);
INSERT INTO "runs" VALUES('root',3,0,1,2145121445,3,0);
INSERT INTO "runs" VALUES('root',4,0,1,2145121445,3,0);
INSERT INTO "runs" VALUES('root',5,0,1,2145121445,1,0);
INSERT INTO "runs" VALUES('root',6,0,1,2145121445,0,0);
CREATE TABLE samples (
  grain_ms INTEGER NOT NULL, from_time INTEGER NOT NULL, until_time INTEGER NOT NULL,
  pool TEXT NOT NULL, owner TEXT NOT NULL, available_ms INTEGER NOT NULL, busy_ms INTEGER NOT NULL,
  waiting_ms INTEGER NOT NULL);
INSERT INTO "samples" VALUES(0,1798850720090,1798850720193,'','',0,0,1);
INSERT INTO "samples" VALUES(0,1798850720090,1798850720193,'default','',412,29,0);
CREATE TABLE set_aside (job INTEGER PRIMARY KEY, problem TEXT NOT NULL, record TEXT, terms TEXT);
CREATE TABLE site (
  id TEXT NOT NULL, last_job INTEGER NOT NULL, last_attempt INTEGER NOT NULL,
  last_reservation INTEGER NOT NULL, backup_time INTEGER);
INSERT INTO "site" VALUES('186196d99b8730723ddcae063ad6ff72',9,6,0,NULL);
CREATE TABLE slots (
  home INTEGER NOT NULL, reservation INTEGER NOT NULL, part INTEGER NOT NULL, record TEXT NOT NULL,
  PRIMARY KEY (home, reservation, part)
) WITHOUT ROWID;
CREATE TABLE subscriptions (id INTEGER PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE sweep_rows (
  job INTEGER NOT NULL, task INTEGER NOT NULL, row TEXT NOT NULL, PRIMARY KEY (job, task)
) WITHOUT ROWID;
INSERT INTO "sweep_rows" VALUES(8,1,'["one"]');
INSERT INTO "sweep_rows" VALUES(8,2,'["two"]');
CREATE TABLE tasks (
  job INTEGER NOT NULL, task INTEGER NOT NULL, number INTEGER NOT NULL UNIQUE,
  state TEXT NOT NULL, reason TEXT, message TEXT NOT NULL, exit_code INTEGER,
  attempts INTEGER NOT NULL, retries_used INTEGER NOT NULL, losses INTEGER NOT NULL,
  latest INTEGER NOT NULL, checkpoint TEXT NOT NULL, spent_ms INTEGER NOT NULL,
  PRIMARY KEY (job, task)
) WITHOUT ROWID;
INSERT INTO "tasks" VALUES(1,0,1,'completed',NULL,'',0,1,0,0,1,'',0);
INSERT INTO "tasks" VALUES(2,0,3,'completed',NULL,'',0,1,0,0,2,'',0);
INSERT INTO "tasks" VALUES(2,1,4,'failed','exit_code','exited with code 1',1,2,1,0,6,'',0);
INSERT INTO "tasks" VALUES(2,2,5,'failed','exit_code','exited with code 2',2,2,1,0,5,'',0);
CREATE TABLE usage (
  user_group TEXT NOT NULL, user TEXT NOT NULL, time INTEGER NOT NULL, at_home_ms INTEGER NOT NULL,
  elsewhere_ms INTEGER NOT NULL, PRIMARY KEY (user_group, user)
) WITHOUT ROWID;
INSERT INTO "usage" VALUES('others','root',1798850720144,0,29);
CREATE TABLE uses (
  end_time INTEGER NOT NULL, attempt INTEGER NOT NULL, labels INTEGER NOT NULL,
  span_ms INTEGER NOT NULL, ending INTEGER NOT NULL, run_ms INTEGER NOT NULL,
  lost_ms INTEGER NOT NULL, cpu_ms INTEGER NOT NULL, cpus INTEGER NOT NULL,
  gpu_permille INTEGER NOT NULL, memory_mib INTEGER NOT NULL, peak_kib INTEGER NOT NULL,
  cost REAL NOT NULL, wait_ms INTEGER, length_ms INTEGER, lateness_ms INTEGER, gain_ms INTEGER,
  job INTEGER NOT NULL, task INTEGER NOT NULL, limit_ms INTEGER NOT NULL, nodes INTEGER NOT NULL,
  PRIMARY KEY (end_time, attempt)
) WITHOUT ROWID;
INSERT INTO "uses" VALUES(1798850720125,1,1,4,0,1,0,1,1,0,0,1444,0.0,0,1,NULL,NULL,1,0,0,1);
INSERT INTO "uses" VALUES(1798850720140,2,1,6,0,2,0,1,1,0,0,1504,0.0,0,2,NULL,NULL,2,0,0,1);
INSERT INTO "uses" VALUES(1798850720141,3,1,7,1,3,0,1,1,0,0,1572,0.0,0,NULL,NULL,NULL,2,1,0,1);
INSERT INTO "uses" VALUES(1798850720141,4,1,7,1,3,0,1,1,0,0,1508,0.0,0,NULL,NULL,NULL,2,2,0,1);
INSERT INTO "uses" VALUES(1798850720144,5,1,3,1,1,0,1,1,0,0,1452,0.0,NULL,1,NULL,NULL,2,2,0,1);
INSERT INTO "uses" VALUES(1798850720144,6,1,2,1,0,0,1,1,0,0,1588,0.0,NULL,0,NULL,NULL,2,1,0,1);
CREATE TABLE visits (job INTEGER PRIMARY KEY, record TEXT NOT NULL);
CREATE INDEX live_jobs ON jobs (id) WHERE NOT ended;
CREATE INDEX ended_jobs ON jobs (end_time) WHERE ended;
CREATE INDEX children ON job_content (parent) WHERE parent IS NOT NULL;
CREATE INDEX tes_tasks ON job_content (job) WHERE is_tes;
CREATE INDEX portable_jobs ON job_content (job) WHERE inputs IS NOT NULL;
CREATE INDEX scripts ON job_content (script);
CREATE INDEX environments ON job_content (environment);
CREATE INDEX ranges_by_job ON ranges (job);
CREATE INDEX attempts_by_task ON attempts (job, task);
CREATE INDEX open_attempts ON attempts (id) WHERE NOT ended;
CREATE INDEX events_by_task ON events (job, task);
CREATE INDEX samples_by_age ON samples (grain_ms, from_time);
CREATE INDEX notices_by_destination ON notices (destination);
DELETE FROM "sqlite_sequence";
COMMIT;
PRAGMA user_version = 1;
