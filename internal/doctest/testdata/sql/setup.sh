psql postgres://app@db0/shop -c 'CREATE TABLE users AS SELECT generate_series(1, 10) AS id'
psql postgres://app@db1/shop -c 'CREATE TABLE users AS SELECT generate_series(11, 20) AS id'
