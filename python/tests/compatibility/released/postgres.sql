CREATE TABLE dbt_rca_aftermaths (
	project TEXT NOT NULL,
	job TEXT NOT NULL,
	target TEXT NOT NULL,
	document TEXT NOT NULL,
	PRIMARY KEY (project, job, target)
);
CREATE TABLE dbt_rca_alerts (
	episode_id TEXT NOT NULL,
	destination TEXT NOT NULL,
	sent_at TIMESTAMP WITH TIME ZONE,
	detail TEXT NOT NULL,
	PRIMARY KEY (episode_id, destination)
);
CREATE TABLE dbt_rca_audit (
	id SERIAL NOT NULL,
	project TEXT NOT NULL,
	job TEXT NOT NULL,
	at TIMESTAMP WITH TIME ZONE NOT NULL,
	action TEXT NOT NULL,
	owner TEXT NOT NULL,
	host TEXT NOT NULL,
	reason TEXT,
	PRIMARY KEY (id)
);
CREATE TABLE dbt_rca_incidents (
	episode_id TEXT NOT NULL,
	project TEXT NOT NULL,
	target TEXT NOT NULL,
	job TEXT NOT NULL,
	incident_id TEXT NOT NULL,
	statement TEXT NOT NULL,
	cause TEXT NOT NULL,
	category TEXT NOT NULL,
	severity TEXT NOT NULL,
	origin_node TEXT,
	opened_at TIMESTAMP WITH TIME ZONE NOT NULL,
	last_seen_at TIMESTAMP WITH TIME ZONE NOT NULL,
	last_run_id TEXT,
	closed_at TIMESTAMP WITH TIME ZONE,
	closed_as TEXT,
	seconds_to_recover DOUBLE PRECISION,
	detail TEXT NOT NULL,
	PRIMARY KEY (episode_id)
);
CREATE TABLE dbt_rca_locks (
	project TEXT NOT NULL,
	job TEXT NOT NULL,
	kind TEXT NOT NULL,
	owner TEXT NOT NULL,
	host TEXT NOT NULL,
	pid INTEGER NOT NULL,
	pid_space TEXT NOT NULL,
	process_start FLOAT NOT NULL,
	invocation TEXT NOT NULL,
	argv JSON NOT NULL,
	taken_at TIMESTAMP WITH TIME ZONE NOT NULL,
	heartbeat_at TIMESTAMP WITH TIME ZONE NOT NULL,
	kept_because TEXT,
	PRIMARY KEY (project, job)
);
CREATE TABLE dbt_rca_node_results (
	run_id TEXT NOT NULL,
	node TEXT NOT NULL,
	status TEXT NOT NULL,
	outcome TEXT NOT NULL,
	finished_at TIMESTAMP WITH TIME ZONE NOT NULL,
	seconds DOUBLE PRECISION NOT NULL,
	failures BIGINT,
	rows_affected BIGINT,
	PRIMARY KEY (run_id, node)
);
CREATE TABLE dbt_rca_pauses (
	project TEXT NOT NULL,
	job TEXT NOT NULL,
	owner TEXT NOT NULL,
	host TEXT NOT NULL,
	since TIMESTAMP WITH TIME ZONE NOT NULL,
	reason TEXT,
	PRIMARY KEY (project, job)
);
CREATE TABLE dbt_rca_runs (
	run_id TEXT NOT NULL,
	project TEXT NOT NULL,
	target TEXT NOT NULL,
	job TEXT NOT NULL,
	invocation_id TEXT,
	command TEXT,
	git_commit TEXT,
	status TEXT NOT NULL,
	started_at TIMESTAMP WITH TIME ZONE NOT NULL,
	finished_at TIMESTAMP WITH TIME ZONE NOT NULL,
	seconds DOUBLE PRECISION NOT NULL,
	complete BOOLEAN NOT NULL,
	selection TEXT NOT NULL,
	nodes INTEGER NOT NULL,
	incidents INTEGER,
	report TEXT,
	PRIMARY KEY (run_id)
);
CREATE TABLE dbt_rca_samples (
	run_id TEXT NOT NULL,
	incident_id TEXT NOT NULL,
	position INTEGER NOT NULL,
	node TEXT,
	row_json TEXT NOT NULL,
	PRIMARY KEY (run_id, incident_id, position)
);
CREATE TABLE dbt_rca_schema (
	id INTEGER NOT NULL,
	version INTEGER NOT NULL,
	PRIMARY KEY (id)
);
CREATE INDEX dbt_rca_incidents_by_id ON dbt_rca_incidents (project, target, incident_id);
CREATE INDEX dbt_rca_runs_by_time ON dbt_rca_runs (project, target, finished_at);
