# Wording that engines share, and that of the operating system, the network and cloud storage.
#
# Each file here has some of five tiers, and a match in an earlier tier outranks any in a later:
#   messages  the engine's own words for what happened
#   codes     error codes and classes, which are often those of an outer layer
#   families  whole classes of errors
#   hints     loose wording
#   phrases   plain English that belongs to no engine
# A tier maps a kind in kinds.yml to regular expressions, which ignore letter case. The groups
# `column`, `relation` and `name` capture what the error is about.
messages:
  division-by-zero: ['\b(division|divided?|modulo) by zero']
  temp-table-exists: ['(?P<relation>\w+__dbt_\w*(tmp|backup)\w*)\W{0,3} already exists']
  temp-table-gone:
    - '\w__dbt_\w*(tmp|backup)\w*\W{0,3} (does not exist|was not found|cannot be found)'
  write-conflict: ['\bdeadlock', 'lock wait timeout', 'concurrent(ly)? (update|modifi)']
  file-locked: [database is locked]
  login-expired: ['(token|session|credentials?) (has |have |is )?expired', ExpiredToken]
  login:
    - authentication (failed|error|required)
    - invalid (credentials|access token|password)|(failed to load|could not \w+) (private )?key(?! ".*" in struct)
    - (unable to locate|could not automatically determine) credentials
    - '\b401\W{1,3}(client error\W+)?unauthori[sz]ed|(error|http|status(.?code)?)\W{1,3}401\b'
    - InvalidAccessKeyId|SignatureDoesNotMatch|invalid_grant|invalid_client
  rate-limit:
    - too many (connections|clients|requests|concurrent)
    - rate (limit )?exceeded|ThrottlingException|reduce your request rate|\bSlowDown\b
  permission:
    - permission denied|access ?(is )?denied|insufficient (privileges?|permissions?)
    - not authori[sz]ed to|does not have (\S+ ){0,4}(permission|privilege|access)
    - '\b403\W{1,3}(client error\W+)?forbidden|read-only file system'
  certificate: [certificate.verify.failed, PKIX path, wrong.version.number]
  memory: [out of memory, OutOfMemory, '\bMemoryError', cannot allocate memory, OOMKilled]
  disk: [no space left on device, disk (is )?full, disk quota exceeded]
  client-timeout: [read timed out, ReadTimeout, SocketTimeoutException, deadline exceeded]
  unreachable:
    - connection refused|no route to host|network is unreachable|failed to establish a new conn
    - name or service not known|failure in name resolution|nodename nor servname|getaddrinfo fail
    - could not resolve host|UnknownHostException|connect(ion)? timed? ?out
  connection-lost:
    - connection (was )?(reset|aborted|broken)|broken ?pipe|RemoteDisconnected
    - remote end closed connection|EOF occurred in violation
  missing-package: ['No module named ''?(?P<name>[\w.]+)', '\bImportError\b']
  missing-file:
    - NoSuchKey|NoSuchBucket|(key|bucket|path|file) does not exist|No files found
  syntax: [syntax error(?! near line)]
  service:
    - service (is )?(temporarily |currently )?unavailable|bad gateway|gateway time-?out
codes:
  unreachable: [max retries exceeded with url]
  missing-file: [FileNotFound(Error|Exception), no such file or directory]
  quota: [too many open files]
  unparsable-value: [NumberFormatException, DateTime(Parse)?Exception]
  service: [internal server error, '(error|http|status(.?code)?)\W{1,3}50[0234]\b']
hints:
  unparsable-value:
    - time data .{0,80} (does not|doesn't) match format|unconverted data remains|Unknown (datetime )?string format
    - cannot convert float NaN|Input contains NaN|Out of range float values|Error tokenizing data
  memory:
    - Unable to allocate .{0,20}for an array|can't start new thread|create (new )?native thread
  write-conflict:
    - PreconditionFailed|ConditionalRequestConflict|ConcurrentModification
  login:
    - NoCredentialsError|InvalidClientTokenId|UnrecognizedClient|AuthenticationFailed|\bAADSTS\d
    - GSS(API)? ?(Error|initiate failed)|Kerberos ticket|Host key verification failed
  rate-limit:
    - \bServerBusy|RequestLimitExceeded|TooManyRequests|(error|http|status|code)\W{1,3}429\b
  permission:
    - Authorization(PermissionMismatch|Failure)|AllAccessDisabled|operation not permitted
  certificate:
    - SSLError|SSLHandshake|self.signed certificate|handshake failure|\[SSL\W
  unreachable:
    - EndpointConnectionError|ProxyError|\bConnectionError|ConnectException|NameResolutionError
  connection-lost:
    - IncompleteRead|ChunkedEncodingError|forcibly closed|closed by (the )?(peer|remote|server)
  profile:
    - must specify a region|config profile \S+ could not be found|PermanentRedirect|HeaderMalformed
  missing-file:
    - (Blob|Container|Path|Filesystem)NotFound|No such object|cannot find the (file|path)
