# The filters that the server keeps true by itself. Keep those that you need.
# Check a change with: bloomgate serve --config bloomgate.yaml --check
filters:
  # Exact at every instant, whoever writes the table.
  users:
    scheme: id
    follow:
      databases: ["postgres://bloomgate:${SHOP_PASSWORD}@db.example/shop"]
      table: users
      column: id

  # The lists as of the last reading. Paths are from this file's folder.
  ads:
    scheme: domain
    rate: 1e-9
    files: [https://lists.example/ads.txt]
    every: 1h

  # The query's rows as of the last reading, and what clients have added since.
  reported:
    scheme: phone
    region: CN
    sql: ["mysql://bloomgate:${CRM_PASSWORD}@db.example/crm"]
    query: SELECT phone FROM reports
    every: 10m
