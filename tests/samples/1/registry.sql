BEGIN TRANSACTION;
CREATE TABLE invitations (id INTEGER PRIMARY KEY, record TEXT NOT NULL);
INSERT INTO "invitations" VALUES(1,'{"kind":"user","name":"maria","life_s":86400,"uses":1,"pool":"","domain":"","owner":"","account":"","admin":false,"diskless":false,"id":1,"invited_by":"root","expiry_time":"2027-01-03T00:45:20.094Z","used":1,"token":null,"secret_hash":"2760cef2ad0ac88a65ad8a61fcfe5d23d640c9684fa10e5186b87a565c7632ba","withdrawn":false,"uid":0,"member":0}');
CREATE TABLE members (id INTEGER PRIMARY KEY, record TEXT NOT NULL);
INSERT INTO "members" VALUES(2,'{"id":2,"kind":"user","invitation":1,"key":"953769b6e3add045b25fe5631c148c3dff1ad1cf31d0d7cf71f303b19e636034","earlier_key":"","enrolment":{"name":"maria","pool":"","domain":"","owner":"","kind":"agent","engine":"","partitions":[]},"uid":4026531840,"admin":false,"revoked":false,"authority":"","machine":""}');
CREATE TABLE users (id INTEGER PRIMARY KEY, record TEXT NOT NULL);
INSERT INTO "users" VALUES(4026531840,'{"id":4026531840,"name":"maria","disabled":false}');
COMMIT;
PRAGMA user_version = 1;
