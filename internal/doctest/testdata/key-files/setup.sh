printf '127.0.0.1 localhost\n0.0.0.0 ads.example\n' >hosts.txt
printf 'name,caller\n张伟,13800138000\n' | iconv -f utf-8 -t gbk | gzip >calls.csv.gz
printf 'name,caller\nAnn,13800138000\nBo,1.38E+10\n' >export.csv
