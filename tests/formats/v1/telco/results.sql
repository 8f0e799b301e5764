BEGIN TRANSACTION;
CREATE TABLE fedwarren_results (
	party VARCHAR(64) NOT NULL, 
	job_id VARCHAR(64) NOT NULL, 
	attempt VARCHAR(64), 
	tables TEXT NOT NULL, 
	run TEXT NOT NULL, 
	PRIMARY KEY (party, job_id)
);
INSERT INTO "fedwarren_results" VALUES('telco','bins','3cef99690547a4ab8d2b8b13','{"bins": "telco_bins_bins", "features": "telco_bins_features", "own_bins": "telco_bins_own_bins", "binned": "telco_bins_binned"}','{"version": 1, "job_id": "bins", "kind": "binning", "party": "telco", "submitter": "submitter", "started": "2027-01-02T11:02:35+00:00", "seconds": 0.117095, "phases": {"read": 0.025465, "search": 0.017268, "count": 0.00687, "write": 0.014586}, "bytes_sent": 61738, "bytes_received": 61873, "rounds": 42, "rows": 40, "tables": {"bins": 15, "features": 3, "own_bins": 15, "binned": 40}, "disclosed": ["Each party learned the column names and types, and every party''s row count.", "Each party learned how many pooled rows lie below and at each quantile.", "Each party learned the other party''s part of every pooled count, by taking away its own."], "job": {"parties": ["bank", "telco"], "timeout": 86400.0, "shards": 1, "kind": "binning", "dataset": "loans", "id": "id", "label": "bad", "event": null, "features": null, "bins": 5, "special": {}, "categorical": [], "cuts": {}, "ranges": {}, "merge": "none", "min_share": 0.05, "max_bins": null, "select": null, "encode": "woe", "compare": null, "protocol": "secure", "publish_cuts": true}, "datasets": {"loans": {"format": "csv", "encoding": "utf-8", "separator": ",", "decimal": ".", "header_row": 1, "rows": 40, "columns": 5}}, "model": {"version": 1, "id": "id", "encode": "woe", "features": [{"name": "age", "holds_numbers": true, "cuts": [-0.975, -0.36, 0.395, 0.943], "categories": {}, "other": 0, "special": {}, "woe": {"0": 0.1512309697239235, "1": 0.1512309697239235, "2": -0.6109090823229733, "3": 0.9985288301111273, "4": -0.6109090823229733}}, {"name": "debt", "holds_numbers": true, "cuts": [-0.755, -0.164, 0.503, 1.078], "categories": {}, "other": 0, "special": {}, "woe": {"0": -0.3513978868378886, "1": 0.41074216520900814, "2": -0.10008345855698253, "3": 0.41074216520900814, "4": -0.3513978868378886}}, {"name": "pay", "holds_numbers": true, "cuts": [-0.85, -0.253, 0.268, 0.788], "categories": {}, "other": 0, "special": {}, "woe": {"0": -0.3513978868378886, "1": 0.41074216520900814, "2": -0.10008345855698253, "3": -0.3513978868378886, "4": 0.41074216520900814}}]}, "floor": 10, "dropped_cuts": {}, "date_columns": [], "results": {"version": 1, "format": "sql", "tables": {"bins": {"feature": "string", "bin": "int64", "kind": "string", "lower": "double", "upper": "double", "value": "string", "count": "int64", "events": "int64", "non_events": "int64", "event_rate": "double", "woe": "double", "iv": "double"}, "features": {"feature": "string", "bins": "int64", "count": "int64", "missing": "int64", "iv": "double", "ks": "double", "gini": "double", "stability": "double", "selected": "bool", "reason": "string"}, "own_bins": {"feature": "string", "bin": "int64", "count": "int64", "events": "int64", "position": "int64"}, "binned": {"id": "large_string", "age": "double", "debt": "double", "pay": "double"}}}}');
INSERT INTO "fedwarren_results" VALUES('telco','scores','8792fbe40a0b9efbaa1513b0','{}','{"version": 1, "job_id": "scores", "kind": "knn", "party": "telco", "submitter": "submitter", "started": "2027-01-02T11:02:35+00:00", "seconds": 0.112245, "phases": {"read": 0.00723, "align": 0.072613, "search": 0.023744, "write": 0.00489}, "bytes_sent": 180290, "bytes_received": 260555, "rounds": 59, "rows": 37, "tables": {}, "disclosed": ["Every party learned the numbers of training rows and queries offered, and the ids of those that all parties hold (so which common ids have a label).", "Every party learned the number of classes.", "Every party learned which queries needed another pass.", "bank learned each query''s votes for each class, for k = 3."], "job": {"parties": ["bank", "telco"], "timeout": 86400.0, "shards": 1, "kind": "knn", "label_party": "bank", "train": "people", "query": "asked", "id": ["id"], "label": "bad", "k": [3], "task": "classify", "features": {"bank": ["bank_0", "bank_1", "bank_2"], "telco": ["telco_0", "telco_1", "telco_2"]}, "ids": null, "scale": "standard", "categorical": [], "metric": "euclidean", "weights": "uniform", "neighbours": false, "protocol": "exact", "transform_bins": 32}, "datasets": {"people": {"format": "csv", "encoding": "utf-8", "separator": ",", "decimal": ".", "header_row": 1, "rows": 40, "columns": 5}, "asked": {"format": "csv", "encoding": "utf-8", "separator": ",", "decimal": ".", "header_row": 1, "rows": 5, "columns": 5}}, "own_rows": 40, "training_rows": 37, "matched_queries": 5, "features": ["telco_0", "telco_1", "telco_2"], "date_columns": [], "queries_by_pass": [5], "results": {"version": 1, "format": "sql", "tables": {}}}');
CREATE TABLE fedwarren_staged (
	party VARCHAR(64) NOT NULL, 
	job_id VARCHAR(64) NOT NULL, 
	attempt VARCHAR(64) NOT NULL, 
	tables TEXT NOT NULL, 
	run TEXT NOT NULL, 
	PRIMARY KEY (party, job_id, attempt)
);
CREATE TABLE "telco_bins_binned" (
	"id" TEXT, 
	"age" DOUBLE, 
	"debt" DOUBLE, 
	"pay" DOUBLE
);
INSERT INTO "telco_bins_binned" VALUES('telco0',1.51230969723923497349e-01,-3.51397886837888584476e-01,-1.00083458556982529685e-01);
INSERT INTO "telco_bins_binned" VALUES('telco1',1.51230969723923497349e-01,4.10742165209008136539e-01,-3.51397886837888584476e-01);
INSERT INTO "telco_bins_binned" VALUES('telco2',9.98528830111127252422e-01,-1.00083458556982529685e-01,-1.00083458556982529685e-01);
INSERT INTO "telco_bins_binned" VALUES('telco3',-6.10909082322973251422e-01,-1.00083458556982529685e-01,-3.51397886837888584476e-01);
INSERT INTO "telco_bins_binned" VALUES('telco4',1.51230969723923497349e-01,-3.51397886837888584476e-01,-3.51397886837888584476e-01);
INSERT INTO "telco_bins_binned" VALUES('telco5',9.98528830111127252422e-01,4.10742165209008136539e-01,4.10742165209008136539e-01);
INSERT INTO "telco_bins_binned" VALUES('telco6',-6.10909082322973251422e-01,-3.51397886837888584476e-01,-1.00083458556982529685e-01);
INSERT INTO "telco_bins_binned" VALUES('telco7',1.51230969723923497349e-01,-3.51397886837888584476e-01,4.10742165209008136539e-01);
INSERT INTO "telco_bins_binned" VALUES('telco8',1.51230969723923497349e-01,-1.00083458556982529685e-01,4.10742165209008136539e-01);
INSERT INTO "telco_bins_binned" VALUES('telco9',9.98528830111127252422e-01,4.10742165209008136539e-01,-3.51397886837888584476e-01);
INSERT INTO "telco_bins_binned" VALUES('telco10',9.98528830111127252422e-01,4.10742165209008136539e-01,4.10742165209008136539e-01);
INSERT INTO "telco_bins_binned" VALUES('telco11',-6.10909082322973251422e-01,4.10742165209008136539e-01,-1.00083458556982529685e-01);
INSERT INTO "telco_bins_binned" VALUES('telco12',-6.10909082322973251422e-01,-1.00083458556982529685e-01,-3.51397886837888584476e-01);
INSERT INTO "telco_bins_binned" VALUES('telco13',1.51230969723923497349e-01,-3.51397886837888584476e-01,-3.51397886837888584476e-01);
INSERT INTO "telco_bins_binned" VALUES('telco14',1.51230969723923497349e-01,-3.51397886837888584476e-01,-3.51397886837888584476e-01);
INSERT INTO "telco_bins_binned" VALUES('telco15',1.51230969723923497349e-01,-3.51397886837888584476e-01,-3.51397886837888584476e-01);
INSERT INTO "telco_bins_binned" VALUES('telco16',-6.10909082322973251422e-01,4.10742165209008136539e-01,4.10742165209008136539e-01);
INSERT INTO "telco_bins_binned" VALUES('telco17',1.51230969723923497349e-01,-3.51397886837888584476e-01,4.10742165209008136539e-01);
INSERT INTO "telco_bins_binned" VALUES('telco18',1.51230969723923497349e-01,4.10742165209008136539e-01,-3.51397886837888584476e-01);
INSERT INTO "telco_bins_binned" VALUES('telco19',1.51230969723923497349e-01,-3.51397886837888584476e-01,4.10742165209008136539e-01);
INSERT INTO "telco_bins_binned" VALUES('telco20',1.51230969723923497349e-01,-1.00083458556982529685e-01,-1.00083458556982529685e-01);
INSERT INTO "telco_bins_binned" VALUES('telco21',1.51230969723923497349e-01,4.10742165209008136539e-01,4.10742165209008136539e-01);
INSERT INTO "telco_bins_binned" VALUES('telco22',-6.10909082322973251422e-01,-3.51397886837888584476e-01,4.10742165209008136539e-01);
INSERT INTO "telco_bins_binned" VALUES('telco23',9.98528830111127252422e-01,-3.51397886837888584476e-01,-3.51397886837888584476e-01);
INSERT INTO "telco_bins_binned" VALUES('telco24',1.51230969723923497349e-01,-3.51397886837888584476e-01,-3.51397886837888584476e-01);
INSERT INTO "telco_bins_binned" VALUES('telco25',-6.10909082322973251422e-01,4.10742165209008136539e-01,-1.00083458556982529685e-01);
INSERT INTO "telco_bins_binned" VALUES('telco26',1.51230969723923497349e-01,4.10742165209008136539e-01,4.10742165209008136539e-01);
INSERT INTO "telco_bins_binned" VALUES('telco27',9.98528830111127252422e-01,-1.00083458556982529685e-01,-1.00083458556982529685e-01);
INSERT INTO "telco_bins_binned" VALUES('telco28',-6.10909082322973251422e-01,-3.51397886837888584476e-01,4.10742165209008136539e-01);
INSERT INTO "telco_bins_binned" VALUES('telco29',-6.10909082322973251422e-01,-3.51397886837888584476e-01,4.10742165209008136539e-01);
INSERT INTO "telco_bins_binned" VALUES('telco30',1.51230969723923497349e-01,-3.51397886837888584476e-01,4.10742165209008136539e-01);
INSERT INTO "telco_bins_binned" VALUES('telco31',-6.10909082322973251422e-01,-1.00083458556982529685e-01,-3.51397886837888584476e-01);
INSERT INTO "telco_bins_binned" VALUES('telco32',9.98528830111127252422e-01,4.10742165209008136539e-01,-3.51397886837888584476e-01);
INSERT INTO "telco_bins_binned" VALUES('telco33',1.51230969723923497349e-01,4.10742165209008136539e-01,-3.51397886837888584476e-01);
INSERT INTO "telco_bins_binned" VALUES('telco34',9.98528830111127252422e-01,4.10742165209008136539e-01,4.10742165209008136539e-01);
INSERT INTO "telco_bins_binned" VALUES('telco35',1.51230969723923497349e-01,4.10742165209008136539e-01,4.10742165209008136539e-01);
INSERT INTO "telco_bins_binned" VALUES('telco36',-6.10909082322973251422e-01,-3.51397886837888584476e-01,-1.00083458556982529685e-01);
INSERT INTO "telco_bins_binned" VALUES('telco37',1.51230969723923497349e-01,-3.51397886837888584476e-01,4.10742165209008136539e-01);
INSERT INTO "telco_bins_binned" VALUES('telco38',9.98528830111127252422e-01,-3.51397886837888584476e-01,-3.51397886837888584476e-01);
INSERT INTO "telco_bins_binned" VALUES('telco39',1.51230969723923497349e-01,4.10742165209008136539e-01,4.10742165209008136539e-01);
CREATE TABLE "telco_bins_bins" (
	"feature" TEXT, 
	"bin" BIGINT, 
	"kind" TEXT, 
	"lower" DOUBLE, 
	"upper" DOUBLE, 
	"value" TEXT, 
	"count" BIGINT, 
	"events" BIGINT, 
	"non_events" BIGINT, 
	"event_rate" DOUBLE, 
	"woe" DOUBLE, 
	"iv" DOUBLE
);
INSERT INTO "telco_bins_bins" VALUES('age',0,'range',-9e999,-0.975,NULL,16,9,7,0.5625,1.51230969723923497349e-01,4.54829984132100722388e-03);
INSERT INTO "telco_bins_bins" VALUES('age',1,'range',-0.975,-0.36,NULL,16,9,7,0.5625,1.51230969723923497349e-01,4.54829984132100722388e-03);
INSERT INTO "telco_bins_bins" VALUES('age',2,'range',-0.36,0.395,NULL,16,6,10,0.375,-6.10909082322973251422e-01,7.34928219335907600973e-02);
INSERT INTO "telco_bins_bins" VALUES('age',3,'range',0.395,0.943,NULL,16,12,4,0.75,9.98528830111127252422e-01,1.80185653553887603628e-01);
INSERT INTO "telco_bins_bins" VALUES('age',4,'range',0.943,9e999,NULL,16,6,10,0.375,-6.10909082322973251422e-01,7.34928219335907600973e-02);
INSERT INTO "telco_bins_bins" VALUES('debt',0,'range',-9e999,-0.755,NULL,16,7,9,0.4375,-3.51397886837888584476e-01,2.46595008307290211591e-02);
INSERT INTO "telco_bins_bins" VALUES('debt',1,'range',-0.755,-0.164,NULL,16,10,6,0.625,4.10742165209008136539e-01,3.29417275355595451369e-02);
INSERT INTO "telco_bins_bins" VALUES('debt',2,'range',-0.164,0.503,NULL,16,8,8,0.5,-1.00083458556982529685e-01,2.00668588585428599863e-03);
INSERT INTO "telco_bins_bins" VALUES('debt',3,'range',0.503,1.078,NULL,16,10,6,0.625,4.10742165209008136539e-01,3.29417275355595451369e-02);
INSERT INTO "telco_bins_bins" VALUES('debt',4,'range',1.078,9e999,NULL,16,7,9,0.4375,-3.51397886837888584476e-01,2.46595008307290211591e-02);
INSERT INTO "telco_bins_bins" VALUES('pay',0,'range',-9e999,-0.85,NULL,16,7,9,0.4375,-3.51397886837888584476e-01,2.46595008307290211591e-02);
INSERT INTO "telco_bins_bins" VALUES('pay',1,'range',-0.85,-0.253,NULL,16,10,6,0.625,4.10742165209008136539e-01,3.29417275355595451369e-02);
INSERT INTO "telco_bins_bins" VALUES('pay',2,'range',-0.253,0.268,NULL,16,8,8,0.5,-1.00083458556982529685e-01,2.00668588585428599863e-03);
INSERT INTO "telco_bins_bins" VALUES('pay',3,'range',0.268,0.788,NULL,16,7,9,0.4375,-3.51397886837888584476e-01,2.46595008307290211591e-02);
INSERT INTO "telco_bins_bins" VALUES('pay',4,'range',0.788,9e999,NULL,16,10,6,0.625,4.10742165209008136539e-01,3.29417275355595451369e-02);
CREATE TABLE "telco_bins_features" (
	"feature" TEXT, 
	"bins" BIGINT, 
	"count" BIGINT, 
	"missing" BIGINT, 
	"iv" DOUBLE, 
	"ks" DOUBLE, 
	"gini" DOUBLE, 
	"stability" DOUBLE, 
	"selected" BOOLEAN, 
	"reason" TEXT
);
INSERT INTO "telco_bins_features" VALUES('age',5,80,0,3.36267897103711133066e-01,2.40601503759398482884e-01,3.00751879699248103605e-01,NULL,1,NULL);
INSERT INTO "telco_bins_features" VALUES('debt',5,80,0,1.1720914261843140558e-01,1.60401002506265655256e-01,1.80451127819548640118e-01,NULL,1,NULL);
INSERT INTO "telco_bins_features" VALUES('pay',5,80,0,1.17209142618431419458e-01,1.60401002506265655256e-01,1.80451127819548640118e-01,NULL,1,NULL);
CREATE TABLE "telco_bins_own_bins" (
	"feature" TEXT, 
	"bin" BIGINT, 
	"count" BIGINT, 
	"events" BIGINT, 
	"position" BIGINT
);
INSERT INTO "telco_bins_own_bins" VALUES('age',0,9,5,9);
INSERT INTO "telco_bins_own_bins" VALUES('age',1,11,5,20);
INSERT INTO "telco_bins_own_bins" VALUES('age',2,7,2,27);
INSERT INTO "telco_bins_own_bins" VALUES('age',3,9,7,36);
INSERT INTO "telco_bins_own_bins" VALUES('age',4,4,1,40);
INSERT INTO "telco_bins_own_bins" VALUES('debt',0,7,3,7);
INSERT INTO "telco_bins_own_bins" VALUES('debt',1,7,5,14);
INSERT INTO "telco_bins_own_bins" VALUES('debt',2,7,2,21);
INSERT INTO "telco_bins_own_bins" VALUES('debt',3,8,6,29);
INSERT INTO "telco_bins_own_bins" VALUES('debt',4,11,4,40);
INSERT INTO "telco_bins_own_bins" VALUES('pay',0,8,2,8);
INSERT INTO "telco_bins_own_bins" VALUES('pay',1,10,6,18);
INSERT INTO "telco_bins_own_bins" VALUES('pay',2,8,3,26);
INSERT INTO "telco_bins_own_bins" VALUES('pay',3,7,3,33);
INSERT INTO "telco_bins_own_bins" VALUES('pay',4,7,6,40);
COMMIT;
