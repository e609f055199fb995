"""Studies: the claims of papers, checked against sweeps. Their experiments are in msbench_conf."""
