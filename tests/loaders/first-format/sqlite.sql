BEGIN TRANSACTION;
CREATE TABLE _jvrunner_receipts (number INTEGER PRIMARY KEY, scope, receipt);
INSERT INTO "_jvrunner_receipts" VALUES(1,'[('''', ''t''), ('''', ''u'')]','8254c329a92850f6d539dd376f4816ee.037c9214eef74cc3');
CREATE TABLE "t" ("id" INTEGER);
INSERT INTO "t" VALUES(1);
CREATE TABLE "u" ("id" INTEGER);
INSERT INTO "u" VALUES(1);
COMMIT;
