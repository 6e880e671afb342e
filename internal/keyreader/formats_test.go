package keyreader_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/keyreader"
	"github.com/bloomgate/bloomgate/internal/scheme"
)

const phones = "phone region=CN"

var (
	gbk       = simplifiedchinese.GBK
	utf16Bare = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
)

const webLog = `192.0.2.1 - - [02/Jan/2026:03:04:05 +0000] "GET /a,b HTTP/1.1" 200 12 "-" "Mozilla/5.0 (X11; Linux x86_64)"
2001:db8::1 - - [02/Jan/2026:03:04:06 +0000] "GET /c HTTP/1.1" 404 0 "-" "Mozilla/5.0 (Windows NT 10.0; Win64; x64) (KHTML, like Gecko)"
`

// combined reads columns into a filter that was made of them.
func combined(each string, columns ...string) options {
	return options{Scheme: each + " " + scheme.CombineOption(columns), Columns: columns, Combine: true}
}

var readable = []struct {
	name    string
	options options
	content string
	keys    string // joined by |
	empty   int64
}{
	{"nothing", options{}, "", "", 0},
	{"only a BOM", options{}, "\uFEFF", "", 0},
	{"line ends", options{}, "a\r\nb\n\n\r\nc", "a|b|c", 2},
	{"raw keeps spaces and #", options{}, "\uFEFF a\nc \n# b\nd\re\r\r\n", " a|c |# b|d\re\r", 0},
	{"whole lines hold any byte", options{Columns: cols("0")}, "\xff\x00\na\uFEFFb\n", "\xff\x00|a\uFEFFb", 0},
	{"whole lines, confirmed", options{Columns: cols("0")}, "a,b\n1,2\n{\"a\":1}\n", `a,b|1,2|{"a":1}`, 0},
	{"whole lines of XML, confirmed", options{Columns: cols("0")}, "<a>1</a>\n", `<a>1</a>`, 0},
	{"printed rows of a table", options{PrintsRows: true}, "a,b\n1,2\n", "a,b|1,2", 0},
	{"printed lines of JSON", options{PrintsRows: true}, "{\"a\":1,\"b\":\"x\"}\n", `{"a":1,"b":"x"}`, 0},
	{"printed lines of HTML", options{PrintsRows: true}, "<html>\n</html>\n", "<html>|</html>", 0},
	{"printed lines with a stray byte", options{PrintsRows: true}, "caf\xe9\n", "caf\xe9", 0},
	{"printed lines with a control byte too", options{PrintsRows: true}, "caf\xe9\na\x01b\n", "caf\xe9|a\x01b", 0},
	{"printed lines with stray quotes", options{PrintsRows: true}, "He said\n\"Yes\nno\"\n", `He said|"Yes|no"`, 0},
	{"joined lists with marks", options{}, "\uFEFFalpha\nbeta\n\uFEFF\uFEFFalpha\n\uFEFF\n\uFEFF张\n", "alpha|beta|alpha|张", 1},
	{"joined UTF-16 lists", options{}, "\xff\xfea\x00\n\x00\xff\xfeb\x00\n\x00", "a|b", 0},
	{"sentences", options{}, "Well, yes\nNo, not 1\nIn 2020, it rained\n", "Well, yes|No, not 1|In 2020, it rained", 0},
	{"a few URLs with commas", options{}, "http://a.example/1,2\nhttp://a.example/\nhttp://a.example/1,2,3\n", "http://a.example/1,2|http://a.example/|http://a.example/1,2,3", 0},
	{"a log with milliseconds", options{}, strings.Repeat("2026-01-02 03:04:05,678 INFO up\n", 3), strings.Repeat("2026-01-02 03:04:05,678 INFO up|", 3), 0},
	{"a web log", options{}, strings.Repeat("127.0.0.1 - - \"GET /\" 200 \"Mozilla/5.0 (X11; Linux x86_64) (KHTML, like Gecko)\"\n", 3),
		strings.Repeat(`127.0.0.1 - - "GET /" 200 "Mozilla/5.0 (X11; Linux x86_64) (KHTML, like Gecko)"|`, 3), 0},
	{"pairs of names and values", options{}, "cn=ann,dc=example\ncn=bob,dc=example\ncn=di,dc=test\n", "cn=ann,dc=example|cn=bob,dc=example|cn=di,dc=test", 0},
	{"a log with names and values", options{}, "GET /a, code=200\nGET /b, code=404\n", "GET /a, code=200|GET /b, code=404", 0},
	{"keys whose parts a NUL joins", options{}, "a\x00b\nuser\x007\n", "a\x00b|user\x007", 0},
	{"a key that ends in a space", options{}, "a \n", "a ", 0},
	{"passwords", options{}, "qwerty\np,w\n\"x\n#1;2\n<3\n", `qwerty|p,w|"x|#1;2|<3`, 0},
	{"keys of several parts", options{}, "user:1\nuser:2\n", "user:1|user:2", 0},
	{"message ids", options{}, "<a@example.com>\n<b@example.com>\n", "<a@example.com>|<b@example.com>", 0},
	{"a word that starts like ORC", options{}, "ORC\nORCHID\n", "ORC|ORCHID", 0},
	{"joined gzip files", options{}, gzipped("a\n") + gzipped("b\n"), "a|b", 0},
	{"zstd after a skippable frame", options{}, "\x50\x2a\x4d\x18\x01\x00\x00\x00x" + zstandard("a\n"), "a", 0},
	{"a BOM overrules the option", options{Encoding: "gbk"}, "\uFEFF张\n", "张", 0},
	{"UTF-16 by name", options{Encoding: "UTF-16LE"}, encoded(utf16Bare, "a\r\n张"), "a|张", 0},

	{"comments", options{Scheme: "id"}, "# ids\n  1 \n\n2 # two\n; old\n\uFEFF# next file\n3\t#x", "1|2|3", 1},
	{"old Mac", options{Scheme: "id"}, "1\r2\r\r3\r", "1|2|3", 1},
	{"a comment in another encoding", options{Scheme: "id"}, "# \xd5\xc5\n1\n", "1", 0},
	{"# in a URL", options{Scheme: "url"}, "http://a.example/#top\nhttp://a.example/x,y # note\n", "http://a.example/#top|http://a.example/x,y", 0},
	{"# in text", options{Scheme: "text"}, "#\n## title\n#tag\nwe are # 1\n!x\n", "#tag|we are # 1|!x", 0},
	{"commas in text", options{Scheme: "text"}, "Lee, Ann\nRay, Bob\nWu, Di\n", "Lee, Ann|Ray, Bob|Wu, Di", 0},
	{"# and commas in display names", options{Scheme: "email"}, "\"Team #1, Sales\" <a@example.com> # x\n", `"Team #1, Sales" <a@example.com>`, 0},
	{"ranges with ; comments", options{Scheme: "ip"}, "; DROP\n192.0.2.0/24 ; SBL1\n10.0.0.1 - 10.0.0.9 ; SBL2\n", "192.0.2.0/24|10.0.0.1 - 10.0.0.9", 0},
	{"hosts", options{Scheme: "domain"},
		"127.0.0.1\tlocalhost\n::1\tip6-localhost ip6-loopback\nfe80::1%lo0 LocalHost\n0.0.0.0 0.0.0.0\n0.0.0.0\ta.example  b.example#ads\n0 c.example # x\nd.example",
		"a.example|b.example|c.example|d.example", 0},
	{"adblock", options{Scheme: "domain"}, "[Adblock Plus 2.0]\n! Title: x, y\n||a.example^\n||b.example^|\n##.banner\nc.example\n", ".a.example|.b.example|c.example", 0},
	{"whole lines of a table", options{Scheme: "text", Columns: cols("0")}, "a,b\nc,d\ne,f\n", "a,b|c,d|e,f", 0},

	{"empty table", options{Columns: cols("a")}, "\n\n", "", 0},
	{"header alone", options{Columns: cols("a")}, "a", "", 0},
	{"commas", options{Columns: cols("b")}, "a,b\n1,x\n2,\"y,\"\"z\"\"\r\nw\"\n", "x|y,\"z\"\nw", 0},
	{"semicolons", options{Columns: cols("b")}, "a;b\n1,5;x\n2,5;y", "x|y", 0},
	{"tabs with no quoting", options{Columns: cols("b")}, "a\tb\n\"Big\" Joe\tx\n5\" nail\ty\n", "x|y", 0},
	{"sep= line", options{Columns: cols("b")}, "sep=|\na|b\n1|x,y\n", "x,y", 0},
	{"title and empty rows", options{Columns: cols("b")}, "Report, March;\n;\n\na;b\n1;x\n;\n\n2;y\n", "x|y", 2},
	{"a title that is the heading", options{Columns: cols("phone")}, "Phone,\nname,phone\nAnn,1\n", "1", 0},
	{"heading in another case", options{Columns: cols("e-mail address")}, "id, EMAIL_Address \n1, a\n", "a", 0},
	{"an exact heading wins", options{Columns: cols("ID")}, "id,ID\n1,2\n", "2", 0},
	{"commented header", options{Scheme: "id", Columns: cols("id")}, "# made today\n# id,url\n7,x\n# end\n", "7", 0},
	{"one column", options{Columns: cols("name")}, "Name\nLee, Ann\n\"Ray, Bob\"\nName\n", "Lee, Ann|Ray, Bob|Name", 0},
	{"empty cells", options{Columns: cols("b")}, "a,b\n1,#N/A\n2,\n3, \n\n5,x\n", "x", 4},
	{"cells kept as text", options{Columns: cols("b")}, "a,b\n=\"1\",=\"042\"\n2,\"=\"\"043\"\"\"\n", "042|043", 0},
	{"raw cells keep their spaces", options{Columns: cols("b")}, "a,b\n1, x \n", " x ", 0},
	{"a title as wide as the header", options{Scheme: phones, Columns: cols("phone")}, "Exported,today\nname,phone\nAnn,13800138000\n", "13800138000", 0},
	{"a row that starts like a comment", options{Scheme: phones, Columns: cols("phone")}, "order,phone\n# 1001,13800138000\n# a note, no more\n", "13800138000", 0},
	{"another separator inside quotes", options{Columns: cols("1")}, "u1,\"Agent (X11; Linux)\"\n", "u1", 0},
	{"GB18030 with its mark", options{}, "\x84\x31\x95\x33" + encoded(gbk, "张伟\n"), "张伟", 0},
	{"joined tables", options{Columns: cols("b")}, "a,b\n1,x\na,b\n2,y\n", "x|y", 0},
	{"joined tables with marks", options{Columns: cols("id")}, "\uFEFFid,name\n1,a\n\uFEFF\"ID\",Name\n2,b\n", "1|2", 0},
	{"quoted cells after a space", options{Columns: cols("value")},
		"# feed\n#\n# \"id\",\"value\",\"tags\"\n\"1\", \"bad.example\", \"one\"\n\"2\", \"worse.test\", \"one,two\"\n# rows: 2\n", "bad.example|worse.test", 0},
	{"quoted cells after a space, by number", options{Columns: cols("2")}, "\"1\", \"a, b\"\n\"2\", \"c\nd\"\n", "a, b|c\nd", 0},
	{"a space after every comma, by number", options{Columns: cols("2")}, "1, a\n2, b\n", "a|b", 0},
	{"a comma and a quote inside quotes", options{Columns: cols("a")}, "a,b\n x,\"say, \"\"hi\"\"\"\n", " x", 0},
	{"a lone # above the header", options{Scheme: "ip", Columns: cols("1")}, "#\n#  ranges\n#\nfirst\tbits\n192.0.2.0\t24\n", "192.0.2.0", 0},
	{"the only column, of words", options{Columns: cols("1")}, "ann\n\"Lee Ann\"\nYQ==\n", "ann|Lee Ann|YQ==", 0},
	{"the only column, of URLs", options{Columns: cols("1")}, "http://a.example:81/?a=b\n", "http://a.example:81/?a=b", 0},
	{"the only column, of IPv6", options{Scheme: "ip", Columns: cols("1")}, "2001:db8::1\n", "2001:db8::1", 0},
	{"a separator that sep= names", options{Columns: cols("1")}, "sep=:\nAFE5:12\n", "AFE5", 0},
	{"GBK heading", options{Scheme: phones, Columns: cols("手机"), Encoding: "GB2312"}, encoded(gbk, "姓名,手机\n张伟,13800138000\n"), "13800138000", 0},
	{"GBK in another column", options{Scheme: phones, Columns: cols("phone")}, encoded(gbk, "name,phone\n张伟,13800138000\n"), "13800138000", 0},
	{"by number, raw", options{Columns: cols("2")}, "a,b\n1,x\n", "b|x", 0},
	{"by number, under a header", options{Scheme: phones, Columns: cols("2")}, "Blocked,\nname,phone\nAnn,13800138000\n", "13800138000", 0},
	{"by number, no header", options{Scheme: phones, Columns: cols("1")}, "13800138000;a\n13900139000;b\n", "13800138000|13900139000", 0},

	{"JSON Lines", options{Columns: cols("id")},
		"{\"id\":9007199254740993}\n\n{\"id\":\"a\\u00e9\"}\n{\"id\":null}\n{}\n{\"ID\":1.50}\n{\"id\":[7,\"b\"]}", "9007199254740993|aé|1.50|7|b", 3},
	{"nested fields", options{Columns: cols("user.mail")}, `{"user":{"Mail":"a"}}` + "\n" + `{"user.mail":"b"}` + "\n" + `{"user":"x"}`, "a|b", 1},
	{"a field with path syntax in it", options{Columns: cols("@t*")}, `{"@tx":1,"@t*":2}`, "2", 0},
	{"JSON Lines with comments", options{Columns: cols("a")}, "// export\n# of today\n{\"a\":1}\n// more\n{\"a\":2}\n", "1|2", 0},
	{"slashes that start no JSON", options{Scheme: "text"}, "// a\n//b\n", "// a|//b", 0},
	{"spaces in one phone number", options{Scheme: phones}, "138 0013 8000\n95588\n955 88\n010 10086\n", "138 0013 8000|95588|955 88|010 10086", 0},
	{"two groups of five digits", options{Scheme: "phone region=IN"}, "98765 43210\n", "98765 43210", 0},
	{"braces that are not JSON", options{Columns: cols("1")}, "{0A1B},x\n", "{0A1B}", 0},

	{"HASH:count", options{Scheme: "hex", Columns: cols("1"), Delimiter: ":"}, "# top\r\nAFE5:12\r\n\r\na301:3\r\nBEEF", "AFE5|a301|BEEF", 1},
	{"bare keys with a delimiter", options{Columns: cols("1"), Delimiter: ":"}, "AFE5\n", "AFE5", 0},
	{"a delimiter overrules commas", options{Columns: cols("b"), Delimiter: "|"}, "sep=;\na,x|b\n1,2|\"y;z\"\n", "y;z", 0},
	{"quotes that no writer of CSV made", options{Columns: cols("2"), Delimiter: ":"}, "ann:\"pw\nbob:\"a:b\"\n", "\"pw|a:b", 0},
	{"a delimiter of two characters", options{Columns: cols("2"), Delimiter: "::"}, "1::Alien: 3::x\n2::\"a::b\"::y\n", "Alien: 3|a::b", 0},
	{"a wide delimiter", options{Columns: cols("名"), Delimiter: "，"}, "号，名\n1，\"张，伟\"\n2，王\n", "张，伟|王", 0},
	{"a tab by name", options{Columns: cols("2"), Delimiter: "tab"}, "a,b,c\tx\n", "x", 0},
	{"a tab as it is escaped", options{Columns: cols("2"), Delimiter: `\t`}, "a,b,c\tx\n", "x", 0},
	{"one space", options{Columns: cols("3"), Delimiter: " "}, "a  b\n", "b", 0},
	{"runs of blanks", options{Columns: cols("2"), Delimiter: "space"}, "# count name\n   12 ann\n\t3 \t bob lee\r\n  \n# the end\n", "ann|bob", 1},
	{"a web log's paths", options{Columns: cols("7"), Delimiter: "space"}, webLog, "/a,b|/c", 0},
	{"a web log's clients", options{Scheme: "ip", Columns: cols("1"), Delimiter: "space"}, webLog, "192.0.2.1|2001:db8::1", 0},
	{"a W3C log", options{Scheme: "ip", Columns: cols("c-ip"), Delimiter: "space"},
		"#Version: 1.0\n#Fields: time s-ip c-ip\n00:01 10.0.0.1 192.0.2.1\n#Version: 1.0\n#Fields: time s-ip c-ip\n00:02 10.0.0.1 192.0.2.2\n", "192.0.2.1|192.0.2.2", 1},
	{"aligned columns under a comment", options{Columns: cols("name"), Delimiter: "space"}, "# by name\n PID  NAME\n   1  init\n", "init", 0},

	{"each cell a key", options{Columns: cols("c", "1")}, "a,b,c\n1,x,2\n,y,3\n,z,\n", "2|1|3", 1},
	{"each cell, under headings", options{Scheme: "id", Columns: cols("1", "3")}, "Title\nfrom,note,to\n1,x,2\n", "1|2", 0},
	{"each cell of a short row", options{Columns: cols("1", "3"), PrintsRows: true}, "1,x\n2,y,3\n", "1|2|3", 0},
	{"each field a key", options{Columns: cols("a", "b")}, `{"a":1}` + "\n{}\n" + `{"b":[2,3],"a":4}`, "1|4|2|3", 1},
	{"combined", combined("", "a", "b"), "b,a\nab,1\nb,1a\n\"x,\"\"y\"\"\",2\n,3\n#N/A, \n", `1,ab|1a,b|2,"x,""y"""|3,`, 1},
	{"combined by number, under headings", combined("id", "2", "1"), "user;item\n 07;8\n", "8,07", 0},
	{"combined fields", combined("", "user.id", "day"), `{"user":{"id":1},"day":"a,b"}` + "\n{}\n" + `{"day":2}`, `1,"a,b"|,2`, 1},
	{"combined keys as whole lines", options{Scheme: "raw combine=a,b", Columns: cols("0")}, "1,ab\n", "1,ab", 0},
	{"ranges", options{Scheme: "ip", Range: true}, "# nets\nStart IP;End IP;AS\n192.0.2.0; 192.0.2.9;1\n;;2\n2001:db8::;2001:db8::ff;3\n",
		"192.0.2.0-192.0.2.9|2001:db8::-2001:db8::ff", 1},
	{"ranges in fields", options{Scheme: "ip", Columns: cols("from", "to"), Range: true}, `{"to":"10.0.0.9","from":"10.0.0.1"}`, "10.0.0.1-10.0.0.9", 0},
}

func TestReadable(t *testing.T) {
	for _, test := range readable {
		t.Run(test.name, func(t *testing.T) {
			want := strings.FieldsFunc(test.keys, func(r rune) bool { return r == '|' })
			for _, in := range []keyreader.Input{saved(t, "keys", test.content), piped(test.content), trickled(test.content)} {
				r := read(test.options, in)
				if r.wantKeys(t, want...); r.totals.Empty != test.empty || r.totals.Keys != int64(len(want)) {
					t.Errorf("totals are %+v, want %d empty", r.totals, test.empty)
				}
			}
		})
	}
}

var refused = []struct {
	name      string
	options   options
	content   string
	message   string
	skippable bool
}{
	{"bad key", options{Scheme: "id"}, "1\n\n# x\nten\n", `in:4: invalid key "ten"`, true},
	{"GBK", options{Scheme: "text"}, encoded(gbk, "a\n张伟\n"), `in:2: invalid key "\xd5\xc5ΰ": it is not UTF-8 text; name the file's encoding, such as --encoding gbk`, true},
	{"wrong encoding", options{Encoding: "gbk"}, "a\n\x81\n", "in:2: invalid key \"\uFFFD\": it has bytes that are not valid", true},
	{"unknown encoding", options{Encoding: "ansi"}, "a\n", `the encoding "ansi" is unknown; try --encoding gbk`, false},
	{"bare UTF-16", options{Scheme: "text"}, encoded(utf16Bare, "张伟\r\n王芳\r\n"), "--encoding utf-16le", false},
	{"bare UTF-16 table", options{Columns: cols("b")}, encoded(utf16Bare, "a,b\n1,2\n"), "--encoding utf-16le", false},
	{"bare UTF-16, raw", options{}, encoded(utf16Bare, "ann\r\nbob\r\n"), "--encoding utf-16le", false},
	{"bare UTF-16, printed", options{PrintsRows: true}, encoded(utf16Bare, "张伟\n王芳\n"), "--encoding utf-16le", false},
	{"GBK, raw", options{}, encoded(gbk, "a\n张伟\n"), "--encoding gbk", true},
	{"Latin-1 far down a raw list", options{}, strings.Repeat("key\n", 100_000) + "caf\xe9\n" + strings.Repeat("key\n", 99), "in:100001: invalid key", true},
	{"GBK in a raw cell", options{Columns: cols("b")}, encoded(gbk, "a,b\n1,张伟\n"), "--encoding gbk", true},
	{"joined where a line end lacked", options{}, "\uFEFFalpha\nbeta\uFEFFgamma\n", "in:2: invalid key \"beta\\ufeffgamma\": it holds a byte order mark", true},
	{"Arrow", options{}, "ARROW1\x00\x00\xff\xff\xff\xff", "Arrow file", false},
	{"Avro", options{Columns: cols("0")}, "Obj\x01\x04\x14avro.codec", "Avro file", false},
	{"SQLite", options{Columns: cols("1")}, "SQLite format 3\x00\x10\x00\x01\x01\x00\x40\x20\x20\x00\x00\x00\x00", "not text", false},
	{"an HTML page", options{}, "\n<!DOCTYPE html>\n<html>\n<h1>\nUnavailable\n", "HTML or XML", false},
	{"an HTML page, for text", options{Scheme: "text"}, "<HTML><head><title>502 Bad Gateway</title>\r\n", "HTML or XML", false},
	{"an HTML page, for whole lines", options{Columns: cols("0")}, "<html lang=en>\n", "HTML or XML", false},
	{"an HTML page, for a column", options{Columns: cols("1"), PrintsRows: true}, "<!doctype html>\n", "HTML or XML", false},
	{"a piece of HTML", options{}, "<h1>Not Found</h1>\n", "HTML or XML", false},
	{"an XML error", options{Scheme: "domain"}, "<?xml version=\"1.0\"?>\n<Error>\n", "HTML or XML", false},
	{"XML with no declaration", options{}, "<keys>\n  <key>a</key>\n</keys>\n", "--column 0", false},
	{"a hosts file, raw", options{}, "# ads\n127.0.0.1\tlocalhost\n0.0.0.0 ads.example # x\n", "--scheme domain", false},
	{"an adblock list, raw", options{}, "! ads\n||ads.example^\n", "--scheme domain", false},
	{"lines filled up with spaces", options{}, "ann  \nbob  \ncarol\n", "end in spaces", false},
	{"old Mac, raw", options{}, "a\rb\r", "CR alone", true},
	{"xls", options{}, "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\x00\x00", "legacy Excel file (.xls)", false},
	{"xz", options{}, "\xfd7zXZ\x00\x00", "xz -dc", false},
	{"a filter", options{}, "\x89BGF\r\n\x1a\n", "it is a filter", false},
	{"past MaxBytes", options{MaxBytes: 1000}, gzipped(strings.Repeat("a\n", 5000)), "the limit is 1000 bytes", false},

	{"adblock options", options{Scheme: "domain"}, "||a.example^$third-party\n", "in:1: invalid key", true},
	{"adblock exception", options{Scheme: "domain"}, "a.example\n@@||a.example^\n", "in:2: invalid key", true},
	{"adblock path", options{Scheme: "domain"}, "[Adblock Plus]\na.example/ads/\n", "only ||name^ rules", true},
	{"adblock element", options{Scheme: "domain"}, "||a.example^\nb.example##.ad\n", "in:2: invalid key", true},

	{"table for a list", options{Scheme: phones}, "Blocked\nname;phone\nAnn;13800138000\n", `columns "name", "phone"; choose one with --column`, false},
	{"table for text", options{Scheme: "text"}, "id,name\n1,Ann\n2,Bob\n", `columns "id", "name"`, false},
	{"table for a raw list", options{}, "name,city\nAnn,Rome\n", `columns "name", "city"; choose one with --column NAME, or whole lines with --column 0`, false},
	{"one row, raw", options{}, "1;Ann\n", "it is a table", false},
	{"one row, for text", options{Scheme: "text"}, "1,Ann\n", "it is a table", false},
	{"ragged TSV, raw", options{}, "1\ta\n2\tb\tc\n3\td\te\tf\n", "it is a table", false},
	{"table under a title, raw", options{}, "# made today\nPeople\n\nid,name\n1,Ann\n2,Lee, Ann, Jr, III\n3,Bob\n", `columns "id", "name"`, false},
	{"table with spaces, raw", options{}, "id, name\n1, Ann Lee\n", "it is a table", false},
	{"table of quoted cells, raw", options{}, "\"Ann Lee\", \"New York\"\n\"Bob Ray\", \"San Jose\"\n", "it is a table", false},
	{"table of base64, raw", options{}, "1,YQ==\n2,YWI=\n", "it is a table", false},
	{"table with bars, raw", options{}, "id|name\n1|Ann\n", "it is a table", false},
	{"one quoted column, raw", options{}, "\"Name\"\n\"ann\"\n", `columns "Name"`, false},
	{"JSON Lines, raw", options{}, "{\"a\":1}\n", `fields "a"; choose one with --column`, false},
	{"a JSON array, raw", options{}, "[ { \"a\": 1 } ]\n", "jq -c", false},
	{"HASH:COUNT", options{Columns: cols("1")}, "AFE5A962:12\nA30197DB:3\n", `hold ':'; if that parts cells, give --delimiter :, or`, false},
	{"bars", options{Columns: cols("1"), Scheme: "text"}, "a|b\nc|d\n", "hold '|'", false},
	{"bars after URLs", options{Columns: cols("1"), Scheme: "url"}, "http://a.example/x|Title\n", "hold '|'", false},
	{"checksums", options{Columns: cols("1"), PrintsRows: true}, "5bbf5a52  a.jpg\n5bbf5a52  copy of a.jpg\n", "hold ' '", false},
	{"Hive's separator", options{Columns: cols("1")}, "1\x01a\n", `--delimiter $'\x01'`, false},
	{"a range of columns", options{Scheme: "ip", Columns: cols("1-2")}, "192.0.2.0\t31\n198.51.100.0\t12\n", `no column "1-2"`, false},
	{"a short row", options{Columns: cols("b")}, "a,b\n1,x\ny\n", `in:3: invalid key "y": the row has too few cells`, true},
	{"a row with another separator", options{Columns: cols("a")}, "a,b\n1,x\n2;y\n", "in:3: invalid key", true},
	{"joined tables in another order", options{Columns: cols("id")}, "id,name\n1,a\nName,id\nb,2\n", "in:3: a table with other columns", false},
	{"a failed formula", options{Columns: cols("b")}, "a,b\n1,#REF!\n", "formula has failed", true},
	{"JSON for a list", options{Scheme: "text"}, `{"a":1,"b":2}`, `fields "a", "b"; choose one with --column`, false},
	{"JSON under a comment, for a list", options{Scheme: "email"}, "// export\n{\"a\":1}\n", `fields "a"; choose one with --column`, false},
	{"short codes on one line", options{Scheme: phones}, "110\n95588 10086\n", `in:2: invalid key "95588 10086": it seems to be several`, true},
	{"short codes in one cell", options{Scheme: phones, Columns: cols("b")}, "a,b\nbank,95588/95533\n", "several short codes", true},
	{"no such column", options{Columns: cols("c")}, "Title\na,b\n1,2\n", `no column "c"; its columns are "a", "b"`, false},
	{"the name is only in the data", options{Columns: cols("email")}, "who,how\nAnn,phone\nBob,email\nDi,post\n", `"email" is in row 3, under a row as wide`, false},
	{"a separator in a few rows", options{Columns: cols("1")}, "ann,vip\nbob\ndi\n", "give --delimiter ,", false},
	{"table of names", options{Scheme: "text"}, "Full Name,Age\nAnn Lee,1\nBob Ray,2\n", `columns "Full Name", "Age"`, false},
	{"table of URLs", options{Scheme: "url"}, strings.Repeat("https://a.example/x,Title\n", 3), "choose one with --column", false},
	{"stray quotes around a blank line", options{Columns: cols("id")}, "id\tnote\n1\t\"big\n\n3\tsize 12\"\n", "rows with stray quotes", true},
	{"stray quotes around a wider row", options{Columns: cols("1"), Delimiter: ":"}, "a:x\nb:\"pw\nc:p:w\nd:pw\"\n", "rows with stray quotes", true},
	{"stray quotes in TSV", options{Columns: cols("id")}, "id\tnote\n1\t\"big\n2\tfoo\n3\tsize 12\"\n", "rows with stray quotes", true},
	{"bzip2", options{}, "BZh11AY&SYxx", "bzip2 -dc", false},
	{"tar", options{}, gzipped("keys" + strings.Repeat("\x00", 253) + "ustar\x00"), "tar archive", false},
	{"GBK heading", options{Columns: cols("手机")}, encoded(gbk, "姓名,手机\n1,2\n"), "--encoding gbk", false},
	{"too few columns", options{Columns: cols("3")}, "a,b\n1,2\n", `no column "3"`, false},
	{"negative column", options{Columns: cols("-1")}, "a\n", "numbered from 1", false},
	{"twin columns", options{Columns: cols("a")}, "a,b,a\n1,2,3\n", "columns 1 and 3", false},
	{"a column of words", options{Scheme: phones, Columns: cols("1")}, "name,n\nAnn,1\nBob,2\n", `in:2: invalid key "Ann"`, true},
	{"a bad first key is no header", options{Scheme: phones, Columns: cols("1")}, "138****8000,1\n", "in:1: invalid key", true},
	{"open quote", options{Columns: cols("a")}, "a,b\n\"x\ny\",1\n2,\"oops\n3,z\n", `in:4: invalid key "2,\"oops": a quoted cell is not closed`, true},
	{"stray quote in the first row", options{Columns: cols("2")}, "1,\"a\"b\n2,c\n", "in:1: invalid key", true},
	{"shifted cells", options{Columns: cols("b")}, "a,b\nLee, Ann,1\n", "the row has 3 cells and the header 2", true},
	{"rounded number", options{Columns: cols("b")}, "a;b\n1;1,38E+10\n", "last digits are lost", true},

	{"HASH:count, for digests", options{Scheme: "hex", Columns: cols("1")}, "AFE5A962:12\n", "give --delimiter :", false},
	{"HASH:count as a list", options{Scheme: "hex"}, "AFE5A962:12\n", "give --delimiter : and --column 1", true},
	{"the counts of HASH:count", options{Columns: cols("2")}, "AFE5A962:12\n", "--delimiter TEXT", false},
	{"a web log", options{Columns: cols("1")}, webLog, "--delimiter space", false},
	{"a web log, for addresses", options{Scheme: "ip", Columns: cols("1")}, webLog, "--delimiter space", false},
	{"another delimiter than the file's", options{Columns: cols("1"), Delimiter: ":"}, "1;a\n2;b\n", `no ":", but hold ';'; if that parts cells, give --delimiter ';'`, false},
	{"a delimiter with no column", options{Delimiter: ":"}, "a:b\n", "give --column 1", false},
	{"a quote for a delimiter", options{Columns: cols("1"), Delimiter: `"`}, "a\n", "cannot be a delimiter", false},
	{"a cell with a space, under a heading", options{Columns: cols("age"), Delimiter: "space"}, "name age\nAnn Lee 7\n", "give its column by number", true},
	{"a log's first line is no header", options{Scheme: "ip", Columns: cols("1"), Delimiter: "space"}, "localhost - 200\n192.0.2.1 - 200\n", "in:1: invalid key", true},

	{"one of the columns is missing", options{Columns: cols("a", "c")}, "a,b\n1,2\n", `no column "c"; its columns are "a", "b"`, false},
	{"one of the numbers is too large", options{Columns: cols("1", "3")}, "1,2\n", `no column "3"`, false},
	{"one of the fields is missing", options{Columns: cols("a", "c")}, `{"a":1}`, `no line has the field "c"`, false},
	{"a column twice", options{Columns: cols("a", "1")}, "a,b\n1,2\n", `"a" is given twice`, false},
	{"whole lines among columns", options{Columns: cols("0", "1")}, "a,b\n", "numbered from 1", false},
	{"a word beside a key is no header", options{Scheme: "id", Columns: cols("1", "2")}, "none,7\n", "in:1: invalid key", true},
	{"a short first row is no title", options{Columns: cols("1", "3")}, "1,x\n2,y,3\n", "in:1: invalid key", true},
	{"one column combined", options{Columns: cols("a"), Combine: true}, "a\n", "two parts or more", false},
	{"a bad part", combined("id", "a", "b"), "a,b\n1,ten\n", `in:2: invalid key "1,ten": in its part "b"`, true},
	{"a rounded part", combined("", "a", "b"), "a,b\n1,1.38E+10\n", "last digits are lost", true},
	{"an array for a part", combined("", "a", "b"), `{"a":1,"b":[2]}`, "not a string or a number", true},
	{"combined for a plain filter", options{Columns: cols("a", "b"), Combine: true}, "a,b\n", "keys are not combined", false},
	{"a list for a combined filter", options{Scheme: "raw combine=a,b"}, "1,2\n", "combined from 2 columns (a, b)", false},
	{"single cells for a combined filter", options{Scheme: "raw combine=a,b", Columns: cols("a", "b")}, "a,b\n", "and --combine", false},
	{"more parts than the filter's", options{Scheme: "raw combine=a,b", Columns: cols("a", "b", "c"), Combine: true}, "a,b,c\n", "from 2 columns", false},
	{"parts in another order", options{Scheme: "raw combine=a,b", Columns: cols("B", "A"), Combine: true}, "a,b\n", "from a, b, in that order", false},
	{"ranges with no option", options{Scheme: "ip"}, "first,last\n192.0.2.0,192.0.2.9\n", "give --range", false},
	{"ranges further right", options{Scheme: "ip"}, "7,192.0.2.0,192.0.2.9\n", "give --column 2, --column 3 and --range", false},
	{"ranges for raw keys", options{Range: true}, "192.0.2.0,192.0.2.9\n", "--scheme ip", false},
	{"a range of one column", options{Scheme: "ip", Columns: cols("1"), Range: true}, "192.0.2.0\n", "its first and its last", false},
	{"a range with one end", options{Scheme: "ip", Range: true}, "192.0.2.0,\n", "its first and its last", true},
	{"a range that runs backwards", options{Scheme: "ip", Range: true}, "192.0.2.9,192.0.2.0\n", "ends before it starts", true},

	{"JSON document", options{Columns: cols("a")}, "[\n{\"a\":1}\n]\n", "jq -c", false},
	{"cut JSON", options{Columns: cols("a")}, "{\"a\":1}\n{\"a\":12", "in:2: invalid key", true},
	{"deep JSON", options{Columns: cols("a")}, "{\"a\":1}\n{\"a\":" + strings.Repeat("[", 1<<20), "not one JSON object", true},
	{"object for a key", options{Columns: cols("a")}, `{"a":{"b":1}}`, "name a field inside it", true},
	{"no such field", options{Columns: cols("c")}, `{"a":1,"b":2}`, `no line has the field "c"; the first has "a", "b"`, false},
}

func TestRefused(t *testing.T) {
	for _, test := range refused {
		t.Run(test.name, func(t *testing.T) {
			r := read(test.options, piped(test.content))
			r.wantError(t, test.message)
			if errors.Is(r.err, bloomgate.ErrInvalidKey) != test.skippable {
				t.Errorf("%v: want ErrInvalidKey to be %v", r.err, test.skippable)
			}
			test.options.SkipInvalid = true
			switch skipped := read(test.options, piped(test.content)); {
			case !test.skippable:
				skipped.wantError(t, test.message)
			case skipped.err != nil, skipped.totals.Invalid == 0, skipped.totals.FirstInvalid.Error() != r.err.Error():
				t.Errorf("with SkipInvalid: %+v, %v", skipped.totals, skipped.err)
			}
		})
	}
}

func TestAStrayQuoteLosesOneRow(t *testing.T) {
	r := read(options{Columns: cols("a"), SkipInvalid: true}, trickled("a,b\n1,\"oops\n2,x\n3,\"y\"\n4,\"open\n5,z\n"))
	if r.wantKeys(t, "2", "3", "5"); !slices.Equal(r.invalid, []int64{2, 5}) {
		t.Errorf("invalid lines are %v", r.invalid)
	}
}

func TestTheNameOfAFileMarksATable(t *testing.T) {
	const content = "http://a.example/,1\nhttp://b.example/,2\n"
	read(options{Scheme: "url"}, saved(t, "links.txt", content)).wantKeys(t, "http://a.example/,1", "http://b.example/,2")
	read(options{Scheme: "url"}, saved(t, "links.CSV.gz", gzipped(content))).wantError(t, "--column")
}

func TestRowsArePrintedAsGiven(t *testing.T) {
	for _, test := range []struct {
		name     string
		options  options
		contents []string
		printed  string
		lines    []int64
	}{
		{"line ends", options{}, []string{"\uFEFFa\r\n\nb", "c"}, "a\r\nb\nc\n", []int64{1, 3, 1}},
		{"the first empty line", options{PrintsRows: true}, []string{"a\n\nb\n\n", "\nc\n"}, "a\n\nb\nc\n", []int64{1, 3, 2}},
		{"an empty line alone", options{PrintsRows: true}, []string{"\n\n"}, "\n", nil},
		{"rows with no key", options{Columns: cols("b"), PrintsRows: true}, []string{"a,b\n1,\n2,x\n3\n\n,\n4,#N/A\n5,y\n6, "},
			"a,b\n1,\n2,x\n3\n,\n4,#N/A\n5,y\n6, \n", []int64{3, 8}},
		{"first rows with no key", options{Columns: cols("2"), PrintsRows: true}, []string{"1,\n2\n3,x\n"}, "1,\n2\n3,x\n", []int64{3}},
		{"an empty cell of the only column", options{Columns: cols("a"), PrintsRows: true}, []string{"a\n1\n\n2\n"}, "a\n1\n\n2\n", []int64{2, 4}},
		{"objects with no key", options{Columns: cols("a"), PrintsRows: true}, []string{`{"a":null}` + "\n{}\n" + `{"a":[]}` + "\n" + `{"a":["",1]}`},
			`{"a":null}` + "\n{}\n" + `{"a":[]}` + "\n" + `{"a":["",1]}` + "\n", []int64{4}},
		{"whole rows that span lines", options{PrintsRows: true}, []string{"id,note\n1,\"a\nb\"\n2,\"c\n\nb\"\n3,\"open\n"},
			"id,note\n1,\"a\nb\"\n2,\"c\n\nb\"\n3,\"open\n", []int64{1, 2, 4, 7}},
		{"whole rows under like headers", options{PrintsRows: true}, []string{"id,name\n1,a\n", "ID,Name\r\n2,b\n"}, "id,name\n1,a\n2,b\n", []int64{1, 2, 2}},
		{"whole rows under no header", options{PrintsRows: true}, []string{"ann,vip,rome\n", "bob,vip,rome\n"}, "ann,vip,rome\nbob,vip,rome\n", []int64{1, 1}},
		{"a numbered column under like headers", options{Columns: cols("1"), PrintsRows: true}, []string{"id,name\n1,a\n", "ID,Name\n2,b\n"},
			"id,name\n1,a\n2,b\n", []int64{1, 2, 2}},
		{"a row with two columns", options{Columns: cols("a", "b"), PrintsRows: true}, []string{"a,b\n1,2\n,\n3\n"}, "a,b\n1,2\n,\n3\n", []int64{2, 2, 4}},
		{"a row with two keys", options{Scheme: "domain"}, []string{"# x\n0.0.0.0 a.example b.example # y\n"}, "0.0.0.0 a.example b.example # y\n", []int64{2, 2}},
		{"one header for like tables", options{Columns: cols("b"), PrintsRows: true}, []string{"Title\n\na,b\r\n\"1\n\",x\r\n2,y", "", "A,\"B\"\n3,z\n"},
			"a,b\r\n\"1\n\",x\r\n2,y\n3,z\n", []int64{4, 6, 2}},
	} {
		t.Run(test.name, func(t *testing.T) {
			for _, open := range []func(string) keyreader.Input{piped, trickled} {
				var inputs []keyreader.Input
				for _, content := range test.contents {
					inputs = append(inputs, open(content))
				}
				if r := read(test.options, inputs...); r.err != nil || r.printed != test.printed || !slices.Equal(r.lines, test.lines) {
					t.Errorf("printed %q from lines %v, %v", r.printed, r.lines, r.err)
				}
			}
		})
	}
}

func TestUnlikeTablesAreNotPrintedAsOne(t *testing.T) {
	const first = "id,name\n1,a\n"
	for _, second := range []string{"name,id\nb,2\n", "id,name,age\n2,b,3\n", "id;name\n2;b\n"} {
		for _, column := range []string{"", "id", "1"} {
			r := read(options{Columns: cols(column), PrintsRows: true}, piped(first), piped(second))
			if r.wantError(t, "cannot be printed as one table"); r.printed != first {
				t.Errorf("column %q of %q printed %q", column, second, r.printed)
			}
		}
		read(options{Columns: cols("id")}, piped(first), piped(second)).wantKeys(t, "1", "2")
	}
}

func TestTablesJoinedInOneStream(t *testing.T) {
	const first = "id,name\n1,a\n"
	for _, column := range []string{"", "id", "1"} {
		o := options{Columns: cols(column), PrintsRows: true}
		for _, row := range []string{"2,b\n", "2,\"b\"\n"} {
			if r := read(o, piped(first+"ID,Name\r\n"+row)); r.err != nil || r.printed != first+row {
				t.Errorf("column %q printed %q, %v", column, r.printed, r.err)
			}
		}
		r := read(o, piped(first+"name,id\nb,2\n"))
		if r.wantError(t, "in:3: a table with other columns"); r.printed != first {
			t.Errorf("column %q printed %q", column, r.printed)
		}
	}
	const pairs = "ann,bob\nbob,ann\nAnn,Bob\n" // nothing shows that the first is a header
	if r := read(options{PrintsRows: true}, piped(pairs)); r.err != nil || r.printed != pairs {
		t.Errorf("printed %q, %v", r.printed, r.err)
	}
}

func TestNoRowIsPrintedAfterAnInvalidOne(t *testing.T) {
	r := read(options{Scheme: "id", Columns: cols("b"), PrintsRows: true}, piped("a,b\n1,\n2,ten\n3,\n"))
	if r.wantError(t, "in:3:"); r.printed != "a,b\n1,\n" {
		t.Errorf("printed %q", r.printed)
	}
}

// The files were written by pyarrow and by Google's Brotli library.
func TestBinaryFilesAreRefused(t *testing.T) {
	for _, name := range []string{"keys.arrow", "keys.arrows", "keys.orc", "keys.br", "short.br"} {
		content := string(must(os.ReadFile(filepath.Join("testdata", name))))
		for _, o := range []options{{}, {PrintsRows: true}, {Columns: cols("1")}, {Scheme: "text"}} {
			t.Run(name, func(t *testing.T) {
				o.SkipInvalid = true
				read(o, piped(content)).wantError(t, "Arrow", "as CSV")
			})
		}
	}
}
