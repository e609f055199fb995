kind: remote
address: null  # As in tls://host:8786; or give scheduler_file.
scheduler_file: null
tls_ca_file: null
tls_cert: null
tls_key: null
