"""The tables of format 2."""

SCHEMA = """
-- What many trials share, as JSON: workloads, variants, conditions, provenance and lists of names.
CREATE TABLE parts (id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, content TEXT NOT NULL);

CREATE TABLE configurations (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL,  -- The ids of the workload, the variant and the protocol.
    request TEXT NOT NULL,  -- The id of what the user chose.
    workload INTEGER NOT NULL REFERENCES parts,
    variant INTEGER NOT NULL REFERENCES parts,
    conditions INTEGER NOT NULL REFERENCES parts
);
CREATE INDEX configurations_by_key ON configurations (key);
CREATE INDEX configurations_by_request ON configurations (request);

-- Every trial that was ever run, as it was run. Rows are never changed or deleted.
CREATE TABLE trials (
    id INTEGER PRIMARY KEY,
    configuration INTEGER NOT NULL REFERENCES configurations,
    seed INTEGER NOT NULL,
    is_seeded INTEGER NOT NULL,  -- Whether the instance's id is the workload's with the seed.
    status TEXT NOT NULL,
    message TEXT NOT NULL,
    steps INTEGER NOT NULL,
    time REAL,
    cpu_time REAL,
    objective REAL,
    lower_bound REAL,
    error REAL,
    metric_names INTEGER NOT NULL REFERENCES parts,
    metrics BLOB NOT NULL,  -- A little-endian float64 for each name.
    bound TEXT,
    peak_memory INTEGER,
    counts_steps INTEGER NOT NULL,
    disturbed INTEGER NOT NULL,
    time_needed REAL NOT NULL,
    warm_up_needed REAL NOT NULL,
    finished_at TEXT NOT NULL,
    provenance INTEGER NOT NULL REFERENCES parts,
    method TEXT NOT NULL DEFAULT ''
);
CREATE INDEX trials_by_configuration ON trials (configuration);

-- The bulky parts of a trial.
CREATE TABLE details (
    trial INTEGER PRIMARY KEY REFERENCES trials,
    metric_names INTEGER NOT NULL REFERENCES parts,
    trace BLOB NOT NULL,  -- For each checkpoint, the six scores and the metrics, as float64.
    traceback TEXT NOT NULL,
    output TEXT NOT NULL
);

-- The trials that ran under save_answers. One that was killed, or scored nothing, has NULL.
CREATE TABLE answers (
    trial INTEGER PRIMARY KEY REFERENCES trials,
    content BLOB  -- A compressed .npz file with the array `w`.
);

CREATE TABLE sweeps (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    git_commit TEXT,
    started TEXT NOT NULL,
    progress TEXT NOT NULL  -- JSON
);

-- Each sweep's trials, new or reused, with the configuration under which it asked for them.
CREATE TABLE sweep_trials (
    sweep INTEGER NOT NULL REFERENCES sweeps,
    trial INTEGER NOT NULL REFERENCES trials,
    configuration INTEGER NOT NULL REFERENCES configurations,
    PRIMARY KEY (sweep, trial)
) WITHOUT ROWID;

-- For each trial, the last of its rows in sweep_trials, and whether another has taken its place.
CREATE TABLE latest (
    trial INTEGER PRIMARY KEY REFERENCES trials,
    sweep INTEGER NOT NULL REFERENCES sweeps,
    configuration INTEGER NOT NULL REFERENCES configurations,
    seed INTEGER NOT NULL,
    superseded INTEGER NOT NULL
);
CREATE INDEX latest_by_configuration ON latest (configuration, seed);

-- Each study's latest verdicts.
CREATE TABLE studies (
    name TEXT PRIMARY KEY,
    claims TEXT NOT NULL,  -- JSON
    plots TEXT NOT NULL,  -- JSON
    trials TEXT NOT NULL  -- JSON: the numbers of the trials that they were computed from.
);
"""
