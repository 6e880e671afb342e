printf 'name,mobile\nAnn,13800138000\nBo,139 0013 9000\n' >blocked.csv
gzip <"$REPO/examples/data/urls.txt" >urls.txt.gz
printf 'GET /\nGET /about\nGET /\n' >access.log
psql postgres://app@db0/shop -c 'CREATE TABLE users AS SELECT generate_series(1, 10) AS id'
psql postgres://app@db1/shop -c 'CREATE TABLE users AS SELECT generate_series(11, 20) AS id'
printf 'id,item\n1,pen\n2,pad\n1,pen\nx7,ink\n' >orders.csv
