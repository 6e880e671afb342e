printf '127.0.0.1 localhost\n0.0.0.0 ads.example\n' >hosts.txt
printf 'name,caller\n张伟,13800138000\n' | iconv -f utf-8 -t gbk | gzip >calls.csv.gz
printf 'name,caller\nAnn,13800138000\nBo,1.38E+10\n' >export.csv
printf '192.0.2.1 - - [02/Jan/2026:03:04:05 +0000] "GET / HTTP/1.1" 200 12\n' >access.log
printf 'customer,item\n7,12\n7,"Lamp, red"\n' >orders.csv
printf 'user,product,price\n71,2,10\n7,12,20\n' >offers.csv
