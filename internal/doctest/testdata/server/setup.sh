openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem
psql -Xq postgres://follower@db/shop -c 'CREATE TABLE users (id bigint PRIMARY KEY); INSERT INTO users VALUES (1001)'
