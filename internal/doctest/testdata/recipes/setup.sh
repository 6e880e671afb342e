printf '5BAA61E4C9B93F3F0682250B6CF8331B7EE68FD8:12\r\n7C4A8D09CA3762AF61E59520943DC26494F8941B:34\r\n' >breached.txt
printf 'customer,name\n7,Ann\n9,Bo\n' >customers.csv
printf 'order,customer,total\n1001,3,20\n1002,7,35\n1003,8,5\n1004,9,12\n' | gzip >orders.csv.gz
mkdir exports new bad
printf 'id,item\n1,pen\n2,pad\n' >exports/2026-03-01.csv
printf 'id,item\n2,pad\n3,ink\n4O,cap\n' >exports/2026-03-02.csv
