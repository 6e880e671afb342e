openapi: 3.0.3
info:
  title: bloomgate
  version: "1"
  description: >-
    Named Bloom filters. A "no" is always true: a filter that is unknown is a 404, and one that cannot
    vouch for its answers is a 503. A change is acknowledged once it is durable. Replies may gain fields.
  license: {name: Apache-2.0}
security: [{token: []}, {}]
paths:
  /v1/filters:
    get:
      operationId: list
      summary: List the filters in order of name
      description: >-
        A large filter's figures may be a few seconds old here.
      parameters:
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: One page, content: {application/json: {schema: {$ref: "#/components/schemas/List"}}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: create
      summary: Make an empty filter
      requestBody: {$ref: "#/components/requestBodies/Create"}
      responses:
        "201": {$ref: "#/components/responses/Filter"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/filters/{name}:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      operationId: info
      summary: Describe a filter
      description: >-
        This reads all of its bits.
      responses:
        "200": {$ref: "#/components/responses/Filter"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: drop
      summary: Drop a filter
      responses:
        "204": {description: Dropped}
        default: {$ref: "#/components/responses/Problem"}
  /v1/filters/{name}/status:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      operationId: status
      summary: Give a filter's settings and state
      description: >-
        This reads none of its bits, and succeeds for a filter that cannot answer.
      responses:
        "200": {description: The filter, content: {application/json: {schema: {$ref: "#/components/schemas/FilterStatus"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/filters/{name}/trust:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: trust
      summary: Use a filter in Redis again after a restart or failover that lost nothing
      responses:
        "204": {description: Trusted}
        default: {$ref: "#/components/responses/Problem"}
  /v1/filters/{name}/rebuild:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: rebuild
      summary: Read a declared filter's source now
      description: >-
        The reply comes once the new content serves, and a failure changes nothing.
        While another server is reading it, the code is busy.
      parameters:
        - $ref: "#/components/parameters/max_shrink"
      responses:
        "200": {$ref: "#/components/responses/Filter"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/filters/{name}/add:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: add
      summary: Add a key or a batch
      description: >-
        A key that the scheme cannot read fails the batch before anything changes.
      requestBody: {$ref: "#/components/requestBodies/Keys"}
      responses:
        "200": {description: Whether each key was new, content: {application/json: {schema: {$ref: "#/components/schemas/Added"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/filters/{name}/check:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: check
      summary: Look up a key or a batch
      parameters:
        - $ref: "#/components/parameters/as_added"
      requestBody: {$ref: "#/components/requestBodies/Keys"}
      responses:
        "200": {description: Whether each key may be present, content: {application/json: {schema: {$ref: "#/components/schemas/Maybe"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/filters/{name}/remove:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: remove
      summary: Remove a key or a batch from a counting filter
      description: >-
        Remove only keys that were added, and do not retry a remove that got no reply.
        Removing a false positive takes counts from other keys, which may then test absent.
        If any key tests absent, nothing is removed and the code is absent.
      parameters:
        - $ref: "#/components/parameters/skip_absent"
      requestBody: {$ref: "#/components/requestBodies/Keys"}
      responses:
        "200": {description: Whether each key tested present, content: {application/json: {schema: {$ref: "#/components/schemas/Removed"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/filters/{name}/add-lines:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: addLines
      summary: Add a list
      description: >-
        After an error, the keys before it stay added.
      parameters:
        - $ref: "#/components/parameters/column"
        - $ref: "#/components/parameters/combine"
        - $ref: "#/components/parameters/range"
        - $ref: "#/components/parameters/delimiter"
        - $ref: "#/components/parameters/encoding"
        - $ref: "#/components/parameters/filename"
        - $ref: "#/components/parameters/skip_invalid"
        - $ref: "#/components/parameters/rejects"
      requestBody: {$ref: "#/components/requestBodies/List"}
      responses:
        "200": {description: Totals, content: {application/json: {schema: {$ref: "#/components/schemas/AddedLines"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/filters/{name}/check-lines:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: checkLines
      summary: Give the rows of a list that may be present
      description: >-
        The reply starts once the whole list has been read.
      parameters:
        - $ref: "#/components/parameters/absent"
        - $ref: "#/components/parameters/count"
        - $ref: "#/components/parameters/column"
        - $ref: "#/components/parameters/combine"
        - $ref: "#/components/parameters/range"
        - $ref: "#/components/parameters/delimiter"
        - $ref: "#/components/parameters/encoding"
        - $ref: "#/components/parameters/filename"
        - $ref: "#/components/parameters/skip_invalid"
        - $ref: "#/components/parameters/rejects"
      requestBody: {$ref: "#/components/requestBodies/List"}
      responses:
        "200":
          description: The rows, as they were sent, or with count their number
          headers:
            Bloomgate-Skipped: {$ref: "#/components/headers/Skipped"}
            Bloomgate-Skipped-Sheets: {$ref: "#/components/headers/SkippedSheets"}
          content:
            text/plain: {schema: {type: string}}
            application/json: {schema: {$ref: "#/components/schemas/CountedLines"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/filters/{name}/remove-lines:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: removeLines
      summary: Remove a list from a counting filter
      description: >-
        If any key tests absent, nothing is removed, so the list is held in memory.
        With skip_absent it is not, and after an error the keys before it stay removed.
      parameters:
        - $ref: "#/components/parameters/skip_absent"
        - $ref: "#/components/parameters/column"
        - $ref: "#/components/parameters/combine"
        - $ref: "#/components/parameters/range"
        - $ref: "#/components/parameters/delimiter"
        - $ref: "#/components/parameters/encoding"
        - $ref: "#/components/parameters/filename"
        - $ref: "#/components/parameters/skip_invalid"
        - $ref: "#/components/parameters/rejects"
      requestBody: {$ref: "#/components/requestBodies/List"}
      responses:
        "200": {description: Totals, content: {application/json: {schema: {$ref: "#/components/schemas/RemovedLines"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/filters/{name}/explain:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: explain
      summary: Show a key's spelling, its bits and the answer
      requestBody: {$ref: "#/components/requestBodies/Key"}
      responses:
        "200": {description: How the answer came about, content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/filters/{name}/keys:
    parameters: [{$ref: "#/components/parameters/name"}]
    put:
      operationId: build
      summary: Make a filter from a list, or replace its content while it serves
      description: >-
        The switch is one step, and a failure changes nothing. Keys that are added during the request are kept.
        Settings that are left out are the old filter's, capacity aside.
        A list that is empty or has shrunk is refused, as is one for a filter that has taken adds.
        Before it reads framed keys, the server sends a 100 Continue with the header Bloomgate-Keeping-Adds:
        a scan of a database that begins after that misses no key.
      parameters:
        - $ref: "#/components/parameters/max_shrink"
        - $ref: "#/components/parameters/shed"
        - $ref: "#/components/parameters/capacity"
        - $ref: "#/components/parameters/rate"
        - $ref: "#/components/parameters/grow"
        - $ref: "#/components/parameters/window"
        - $ref: "#/components/parameters/counting"
        - $ref: "#/components/parameters/seed"
        - $ref: "#/components/parameters/scheme"
        - $ref: "#/components/parameters/region"
        - $ref: "#/components/parameters/subdomains"
        - $ref: "#/components/parameters/drop_tracking"
        - $ref: "#/components/parameters/drop_tags"
        - $ref: "#/components/parameters/prefixes"
        - $ref: "#/components/parameters/column"
        - $ref: "#/components/parameters/combine"
        - $ref: "#/components/parameters/range"
        - $ref: "#/components/parameters/delimiter"
        - $ref: "#/components/parameters/encoding"
        - $ref: "#/components/parameters/filename"
        - $ref: "#/components/parameters/skip_invalid"
        - $ref: "#/components/parameters/rejects"
      requestBody: {$ref: "#/components/requestBodies/List"}
      responses:
        "200":
          description: The filter as it is now
          headers:
            Bloomgate-Skipped: {$ref: "#/components/headers/Skipped"}
            Bloomgate-Skipped-Sheets: {$ref: "#/components/headers/SkippedSheets"}
          content: {application/json: {schema: {$ref: "#/components/schemas/Filter"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/filters/{name}/file:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      operationId: export
      summary: Download a filter file
      description: >-
        The file includes the seed.
      responses:
        "200": {description: The file, content: {application/octet-stream: {schema: {type: string, format: binary}}}}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: import
      summary: Make a filter from a filter file, or replace it while it serves
      description: >-
        The switch is one step, and a failure changes nothing. Keys that are added during the request are kept.
        In Redis, a file that hashes keys otherwise than the filter that it would replace is refused as unsupported.
        One that has shrunk is refused, as is one that lacks the bits of a filter that has taken adds.
      parameters:
        - $ref: "#/components/parameters/max_shrink"
        - $ref: "#/components/parameters/shed"
        - $ref: "#/components/parameters/keep_all"
      requestBody: {$ref: "#/components/requestBodies/File"}
      responses:
        "200": {$ref: "#/components/responses/Filter"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/preview:
    post:
      operationId: preview
      summary: Show the first keys of a list as build would store them
      description: >-
        It changes nothing, and reads no further than it must, so the start of a long list will do. A workbook must be whole.
      parameters:
        - {name: filter, in: query, schema: {type: string}, description: "Settings that are left out are this filter's, if it exists."}
        - $ref: "#/components/parameters/capacity"
        - $ref: "#/components/parameters/rate"
        - $ref: "#/components/parameters/grow"
        - $ref: "#/components/parameters/window"
        - $ref: "#/components/parameters/counting"
        - $ref: "#/components/parameters/seed"
        - $ref: "#/components/parameters/scheme"
        - $ref: "#/components/parameters/region"
        - $ref: "#/components/parameters/subdomains"
        - $ref: "#/components/parameters/drop_tracking"
        - $ref: "#/components/parameters/drop_tags"
        - $ref: "#/components/parameters/prefixes"
        - $ref: "#/components/parameters/column"
        - $ref: "#/components/parameters/combine"
        - $ref: "#/components/parameters/range"
        - $ref: "#/components/parameters/delimiter"
        - $ref: "#/components/parameters/encoding"
        - $ref: "#/components/parameters/filename"
        - $ref: "#/components/parameters/skip_invalid"
      requestBody: {$ref: "#/components/requestBodies/List"}
      responses:
        "200": {description: The first keys, content: {application/json: {schema: {$ref: "#/components/schemas/Preview"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/plan:
    get:
      operationId: plan
      summary: Predict a filter that holds its capacity, without making it
      description: >-
        It needs a capacity.
      security: []
      parameters:
        - $ref: "#/components/parameters/capacity"
        - $ref: "#/components/parameters/rate"
        - $ref: "#/components/parameters/grow"
        - $ref: "#/components/parameters/window"
        - $ref: "#/components/parameters/counting"
        - $ref: "#/components/parameters/seed"
        - $ref: "#/components/parameters/scheme"
        - $ref: "#/components/parameters/region"
        - $ref: "#/components/parameters/subdomains"
        - $ref: "#/components/parameters/drop_tracking"
        - $ref: "#/components/parameters/drop_tags"
        - $ref: "#/components/parameters/prefixes"
      responses:
        "200": {description: The prediction, content: {application/json: {schema: {$ref: "#/components/schemas/Info"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /healthz:
    get:
      operationId: health
      summary: Whether the process is up
      security: []
      responses:
        "200": {description: It is, content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /readyz:
    get:
      operationId: readiness
      summary: Whether it can store changes
      security: []
      responses:
        "200": {description: It can, content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      operationId: metrics
      summary: Prometheus metrics
      responses:
        "200": {description: The metrics, content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
  /openapi.yaml:
    get:
      operationId: openapi
      summary: This description
      security: []
      responses:
        "200": {description: The description, content: {application/yaml: {}}}
        default: {$ref: "#/components/responses/Problem"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: Needed if the server has a token. The read-only one changes nothing.}
  headers:
    Skipped: {description: "How many keys skip_invalid passed over.", schema: {type: integer}}
    SkippedSheets: {description: "How many sheets of a workbook lack the column, and were not read.", schema: {type: integer}}
  parameters:
    name: {name: name, in: path, required: true, schema: {type: string}, description: "Any text of up to 256 bytes, percent-encoded."}
    capacity: {name: capacity, in: query, schema: {type: string}, description: "Distinct keys expected, such as 10000000 or 10M. Left out, the filter grows."}
    rate: {name: rate, in: query, schema: {type: string}, description: "The false-positive rate, such as 0.001 or 0.1%. The default is 1%."}
    grow: {name: grow, in: query, schema: {type: boolean}, description: "Keep the rate beyond the capacity."}
    window: {name: window, in: query, schema: {type: string}, description: "Forget a key this long after its latest add, such as 7d."}
    counting: {name: counting, in: query, schema: {type: boolean}, description: "Let keys be removed."}
    seed: {name: seed, in: query, schema: {type: string}, description: "Keys the hash, with a number of up to 64 bits."}
    scheme: {name: scheme, in: query, schema: {type: string}, description: "How keys are spelled, one of raw, text, id, hex, url, phone, ip, domain and email. A version, as in phone/2, changes that of a stored filter."}
    region: {name: region, in: query, schema: {type: string}, description: "For phone, the country of numbers without a country code, such as CN."}
    subdomains: {name: subdomains, in: query, schema: {type: boolean}, description: "For domain and email, a domain covers its subdomains."}
    drop_tracking: {name: drop_tracking, in: query, schema: {type: boolean}, description: "For url, ignore parameters such as utm_source, and session ids."}
    drop_tags: {name: drop_tags, in: query, schema: {type: boolean}, description: "For email, ignore a +tag, and dots where the provider does."}
    prefixes: {name: prefixes, in: query, schema: {type: boolean}, description: "For phone, an entry that ends in * covers every number that starts so."}
    column: {name: column, in: query, schema: {type: array, items: {type: string}}, description: "Read a table by this heading, JSON field or number from 1. Repeated, each of the cells is a key."}
    combine: {name: combine, in: query, schema: {type: boolean}, description: "Make one key of a row's columns. Such a key is written as a row of CSV."}
    range: {name: range, in: query, schema: {type: boolean}, description: "Two columns, by default the first two, are a range's first and last IP address."}
    delimiter: {name: delimiter, in: query, schema: {type: string}, description: "The text between cells; tab, or space for runs of blanks."}
    encoding: {name: encoding, in: query, schema: {type: string}, description: "The text encoding, such as gbk, if it is not UTF-8 or marked."}
    filename: {name: filename, in: query, schema: {type: string}, description: "The list's name, for errors. One that ends in .csv or .tsv helps to tell a table."}
    skip_invalid: {name: skip_invalid, in: query, schema: {type: boolean}, description: "Count keys that cannot be read and go on."}
    rejects: {name: rejects, in: query, schema: {type: boolean}, description: "Skip the lines that cannot be read, and give them back. check-lines does so only with count."}
    count: {name: count, in: query, schema: {type: boolean}, description: "Give the number of rows, and not the rows."}
    max_shrink: {name: max_shrink, in: query, schema: {type: string}, description: "The most of its keys that the filter may lose. The default is 0.5, and 1 accepts any."}
    shed: {name: shed, in: query, schema: {type: boolean}, description: "Replace a filter although it has taken adds since it was last replaced."}
    keep_all: {name: keep_all, in: query, schema: {type: boolean}, description: "Refuse a file that may lack any key of the filter, not only an added one."}
    skip_absent: {name: skip_absent, in: query, schema: {type: boolean}, description: "Pass over keys that test absent."}
    as_added: {name: as_added, in: query, schema: {type: boolean}, description: "Answer whether adding each key would change nothing, so a wider rule does not count."}
    absent: {name: absent, in: query, schema: {type: boolean}, description: "Give the rows that are certainly absent instead."}
    after: {name: after, in: query, schema: {type: string}, description: "Start after this name, as `next` gives it."}
    limit: {name: limit, in: query, schema: {type: integer}, description: "The most filters in a page, from 1 to 1000. The default is 100."}
  requestBodies:
    Create: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Create"}}}}
    Keys:
      required: true
      content:
        application/json: {schema: {$ref: "#/components/schemas/Keys"}}
        application/vnd.bloomgate.keys: {schema: {$ref: "#/components/schemas/FramedKeys"}}
    Key:
      required: true
      content:
        application/json: {schema: {$ref: "#/components/schemas/OneKey"}}
        application/vnd.bloomgate.keys: {schema: {$ref: "#/components/schemas/FramedKeys"}}
    List:
      description: One key a line, or any other key file that the command line reads, also compressed. Except for check-lines and preview, also FramedKeys.
      content: {"*/*": {schema: {type: string, format: binary}}}
    File: {required: true, content: {"*/*": {schema: {type: string, format: binary}}}}
  responses:
    Filter: {description: The filter as it is now, content: {application/json: {schema: {$ref: "#/components/schemas/Filter"}}}}
    Problem: {description: An error, content: {application/json: {schema: {$ref: "#/components/schemas/Problem"}}}}
  schemas:
    Key:
      description: Text, or an integer, which stands for its digits however many there are.
      oneOf: [{type: string}, {type: integer}]
    OneKey: {type: object, required: [key], additionalProperties: false, properties: {key: {$ref: "#/components/schemas/Key"}}}
    Keys:
      oneOf:
        - $ref: "#/components/schemas/OneKey"
        - type: object
          required: [keys]
          additionalProperties: false
          properties: {keys: {type: array, maxItems: 100000, items: {$ref: "#/components/schemas/Key"}}}
    FramedKeys:
      description: >-
        Keys of any bytes, under the Content-Type application/vnd.bloomgate.keys. Each follows its length plus one,
        as an unsigned LEB128 number. A zero byte between keys is padding.
      type: string
      format: binary
    Answers:
      description: One answer for `key`, or one for each of `keys`, in order.
      oneOf: [{type: boolean}, {type: array, items: {type: boolean}}]
    Added: {type: object, required: [added], properties: {added: {$ref: "#/components/schemas/Answers"}}}
    Maybe: {type: object, required: [maybe], properties: {maybe: {$ref: "#/components/schemas/Answers"}}}
    Removed: {type: object, required: [removed], properties: {removed: {$ref: "#/components/schemas/Answers"}}}
    AddedLines:
      type: object
      required: [keys, added, skipped, skipped_sheets]
      properties: {keys: {type: integer}, added: {type: integer}, skipped: {type: integer}, skipped_sheets: {type: integer}, rejects: {$ref: "#/components/schemas/Rejects"}}
    CountedLines:
      type: object
      required: [keys, rows, skipped, skipped_sheets]
      properties: {keys: {type: integer}, rows: {type: integer}, skipped: {type: integer}, skipped_sheets: {type: integer}, rejects: {$ref: "#/components/schemas/Rejects"}}
    Rejects:
      type: string
      description: With rejects, the lines that were skipped, under their header. A byte that is not UTF-8 is U+FFFD.
    RemovedLines:
      type: object
      required: [keys, removed, skipped, skipped_sheets]
      properties: {keys: {type: integer}, removed: {type: integer}, skipped: {type: integer}, skipped_sheets: {type: integer}, rejects: {$ref: "#/components/schemas/Rejects"}}
    Create:
      type: object
      required: [name]
      additionalProperties: false
      properties:
        name: {type: string}
        capacity: {oneOf: [{type: number}, {type: string}], description: "Distinct keys expected, such as 10000000 or 10M. Left out, the filter grows."}
        rate: {oneOf: [{type: number}, {type: string}], description: "The false-positive rate, such as 0.001 or 0.1%. The default is 1%."}
        grow: {type: boolean, description: "Keep the rate beyond the capacity."}
        window: {type: string, description: "Forget a key this long after its latest add, such as 7d."}
        counting: {type: boolean, description: "Let keys be removed."}
        seed: {oneOf: [{type: number}, {type: string}], description: "Keys the hash, with a number of up to 64 bits."}
        scheme: {type: string, description: "How keys are spelled, one of raw, text, id, hex, url, phone, ip, domain and email."}
        region: {type: string, description: "For phone, the country of numbers without a country code, such as CN."}
        subdomains: {type: boolean, description: "For domain and email, a domain covers its subdomains."}
        drop_tracking: {type: boolean, description: "For url, ignore parameters such as utm_source, and session ids."}
        drop_tags: {type: boolean, description: "For email, ignore a +tag, and dots where the provider does."}
        prefixes: {type: boolean, description: "For phone, an entry that ends in * covers every number that starts so."}
    Info:
      type: object
      required: [capacity, rate, grow, window_seconds, scheme, counting, integer_keys, stages, bytes, hashes, fill, count, rate_now, overfull]
      properties:
        capacity: {type: integer, description: "As configured."}
        rate: {type: number, description: "The false-positive rate promised."}
        grow: {type: boolean}
        window_seconds: {type: number, description: "0 for no window."}
        scheme: {type: string, description: "With its version and options, or raw."}
        counting: {type: boolean}
        integer_keys: {type: boolean}
        stages: {type: integer}
        bytes: {type: integer}
        hashes: {type: integer, description: "Bits that a new key sets."}
        fill: {type: number, description: "The share of bits that are set."}
        count: {type: integer, description: "Distinct keys, estimated from the bits."}
        rate_now: {type: number, description: "The rate that the present bits give."}
        overfull: {type: boolean, description: "It holds more keys than it can keep its rate for."}
    Filter:
      allOf:
        - $ref: "#/components/schemas/Info"
        - type: object
          required: [name, traffic]
          properties:
            name: {type: string}
            rejects: {$ref: "#/components/schemas/Rejects"}
            source: {$ref: "#/components/schemas/Source"}
            traffic:
              description: The answers that this server has given since it started, one for each key.
              type: object
              required: [maybe, "no", added, already_there, removed, not_there]
              additionalProperties: {type: integer}
    FilterStatus:
      type: object
      required: [capacity, rate, grow, window_seconds, scheme, counting, integer_keys, seed, bytes, added, rebuilding]
      properties:
        capacity: {type: integer}
        rate: {type: number, description: "0 if damage has taken the settings."}
        grow: {type: boolean}
        window_seconds: {type: number}
        scheme: {type: string}
        counting: {type: boolean}
        integer_keys: {type: boolean}
        seed: {type: string}
        bytes: {type: integer}
        added: {type: boolean, description: "It may have taken adds since it was last replaced."}
        rebuilding: {type: boolean}
        expires: {type: string, format: date-time}
        problem: {$ref: "#/components/schemas/Problem"}
        source: {$ref: "#/components/schemas/Source"}
    Source:
      description: Where the keys of a filter that the configuration declares come from. The counts are this server's.
      type: object
      required: [kind, from, ready, state, failing, scans, invalid_keys]
      properties:
        kind: {type: string, enum: [follow, sql, files]}
        from: {type: array, items: {type: string}, description: "Its databases or lists. A URL shows only its scheme, host and last name."}
        table: {type: string}
        column: {type: string}
        query: {type: string}
        every_seconds: {type: number, description: "The time between readings."}
        ready: {type: boolean, description: "It answered when it was last looked at, about a second ago at most."}
        state: {type: string, description: "ready, scanning or waiting; for follow, also connecting or stalled."}
        problem: {type: string, description: "Why it is not ready."}
        failing: {type: boolean, description: "The source cannot be read or followed now. The last reading may still serve."}
        last_error: {type: string, description: "Of the latest reading. For follow it stays after a recovery."}
        scans: {type: integer, description: "Readings that ended well."}
        failures: {type: integer, description: "Readings of files or of a query that did not."}
        invalid_keys: {type: integer, description: "Keys that the scheme could not read, in the last reading or since following began."}
        read_at: {type: string, format: date-time, description: "When the last good reading began, on any server."}
        keys: {type: integer, description: "That it read, with repeats."}
        lag_seconds: {type: number, description: "For follow, the time that catching up last took or, while it is not ready, the time since."}
        barriers: {type: integer, description: "For follow, how often it has caught up."}
        changes: {type: integer, description: "For follow, the changes that it has heard of."}
    List:
      type: object
      required: [filters, total]
      properties:
        total: {type: integer}
        next: {type: string, description: "The `after` of the next page, if there is one."}
        filters:
          type: array
          items:
            oneOf:
              - $ref: "#/components/schemas/Filter"
              - description: A filter that cannot answer.
                type: object
                required: [name, problem]
                properties: {name: {type: string}, problem: {$ref: "#/components/schemas/Problem"}, source: {$ref: "#/components/schemas/Source"}}
    Explanation:
      type: object
      required: [spelling, maybe, matched, tried]
      properties:
        spelling: {type: string}
        maybe: {type: boolean}
        matched: {type: string, nullable: true, description: The first spelling tried that is present.}
        tried:
          description: The key's spelling, and those of the rules that would cover it.
          type: array
          items:
            type: object
            required: [spelling, present, blocks]
            properties:
              spelling: {type: string}
              present: {type: boolean}
              blocks:
                type: array
                items:
                  type: object
                  required: [stage, shard, block, bits, set]
                  properties:
                    stage: {type: integer}
                    shard: {type: integer}
                    block: {type: integer}
                    bits: {type: array, items: {type: integer}, description: Eight of the block's 512.}
                    set: {type: array, items: {type: boolean}}
    Preview:
      type: object
      required: [keys]
      properties:
        keys:
          description: Up to ten spellings, of which a range has several. Text is cut at 1 KiB.
          type: array
          items:
            type: object
            required: [line, key, spelling]
            properties: {line: {type: integer}, key: {type: string}, spelling: {type: string}}
    Status: {type: object, required: [status], properties: {status: {type: string}}}
    Problem:
      type: object
      required: [code, error]
      properties:
        error: {type: string, description: For people. The words may change.}
        parameter: {type: string, description: "The parameter that is wrong or missing, or that would let the request through."}
        line: {type: integer, description: "The line of a list, or the row of a sheet, that is at fault."}
        columns: {type: array, items: {type: string}, description: "The first 100 columns or fields of a table that was given no column."}
        headed: {type: boolean, description: "Those seem to be headings. If they are a row of keys, choose a column by its number."}
        code:
          description: >-
            400 invalid, invalid_key; 401 unauthorized; 403 forbidden; 404 not_found; 408 too_slow;
            409 exists, declared, busy, full, shrunk, would_shed, absent, unsupported; 413 too_large; 503 not_ready, unavailable; 507 no_room.
          type: string
          enum: [invalid, invalid_key, unauthorized, forbidden, not_found, too_slow, exists, declared, busy, full, shrunk, would_shed, absent, unsupported, too_large, not_ready, unavailable, no_room]
