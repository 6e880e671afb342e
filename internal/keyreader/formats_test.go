package keyreader_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/keyreader"
)

const phones = "phone region=CN"

var (
	gbk       = simplifiedchinese.GBK
	utf16Bare = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
)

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
	{"raw keeps every other byte", options{}, "\uFEFF a \n# b\n\uFEFFc\n\xff\x00\nd\re\r\r\n", " a |# b|\uFEFFc|\xff\x00|d\re\r", 0},
	{"raw rows are lines", options{}, "a,b\n1,2\n{\"a\":1}\n", `a,b|1,2|{"a":1}`, 0},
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
	{"whole lines of a table", options{Scheme: "text", Column: "0"}, "a,b\nc,d\ne,f\n", "a,b|c,d|e,f", 0},

	{"empty table", options{Column: "a"}, "\n\n", "", 0},
	{"header alone", options{Column: "a"}, "a", "", 0},
	{"commas", options{Column: "b"}, "a,b\n1,x\n2,\"y,\"\"z\"\"\r\nw\"\n", "x|y,\"z\"\nw", 0},
	{"semicolons", options{Column: "b"}, "a;b\n1,5;x\n2,5;y", "x|y", 0},
	{"tabs with no quoting", options{Column: "b"}, "a\tb\n\"Big\" Joe\tx\n5\" nail\ty\n", "x|y", 0},
	{"sep= line", options{Column: "b"}, "sep=|\na|b\n1|x,y\n", "x,y", 0},
	{"title and empty rows", options{Column: "b"}, "Report, March;\n;\n\na;b\n1;x\n;\n\n2;y\n", "x|y", 2},
	{"a title that is the heading", options{Column: "phone"}, "Phone,\nname,phone\nAnn,1\n", "1", 0},
	{"heading in another case", options{Column: "e-mail address"}, "id, EMAIL_Address \n1, a\n", "a", 0},
	{"an exact heading wins", options{Column: "ID"}, "id,ID\n1,2\n", "2", 0},
	{"commented header", options{Scheme: "id", Column: "id"}, "# made today\n# id,url\n7,x\n# end\n", "7", 0},
	{"one column", options{Column: "name"}, "Name\nLee, Ann\n\"Ray, Bob\"\nName\n", "Lee, Ann|Ray, Bob|Name", 0},
	{"empty cells", options{Column: "b"}, "a,b\n1,#N/A\n2,\n3, \n4\n5,x\n", "x", 4},
	{"cells kept as text", options{Column: "b"}, "a,b\n=\"1\",=\"042\"\n2,\"=\"\"043\"\"\"\n", "042|043", 0},
	{"raw cells keep their spaces", options{Column: "b"}, "a,b\n1, x \n", " x ", 0},
	{"a title as wide as the header", options{Scheme: phones, Column: "phone"}, "Exported,today\nname,phone\nAnn,13800138000\n", "13800138000", 0},
	{"a row that starts like a comment", options{Scheme: phones, Column: "phone"}, "order,phone\n# 1001,13800138000\n# a note, no more\n", "13800138000", 0},
	{"another separator inside quotes", options{Column: "1"}, "u1,\"Agent (X11; Linux)\"\n", "u1", 0},
	{"GB18030 with its mark", options{}, "\x84\x31\x95\x33" + encoded(gbk, "张伟\n"), "张伟", 0},
	{"joined tables", options{Column: "b"}, "a,b\n1,x\na,b\n2,y\n", "x|y", 0},
	{"GBK heading", options{Scheme: phones, Column: "手机", Encoding: "GB2312"}, encoded(gbk, "姓名,手机\n张伟,13800138000\n"), "13800138000", 0},
	{"GBK in another column", options{Scheme: phones, Column: "phone"}, encoded(gbk, "name,phone\n张伟,13800138000\n"), "13800138000", 0},
	{"by number, raw", options{Column: "2"}, "a,b\n1,x\n", "b|x", 0},
	{"by number, under a header", options{Scheme: phones, Column: "2"}, "Blocked,\nname,phone\nAnn,13800138000\n", "13800138000", 0},
	{"by number, no header", options{Scheme: phones, Column: "1"}, "13800138000;a\n13900139000;b\n", "13800138000|13900139000", 0},

	{"JSON Lines", options{Column: "id"},
		"{\"id\":9007199254740993}\n\n{\"id\":\"a\\u00e9\"}\n{\"id\":null}\n{}\n{\"ID\":1.50}\n{\"id\":[7,\"b\"]}", "9007199254740993|aé|1.50|7|b", 3},
	{"nested fields", options{Column: "user.mail"}, `{"user":{"Mail":"a"}}` + "\n" + `{"user.mail":"b"}` + "\n" + `{"user":"x"}`, "a|b", 1},
	{"a field with path syntax in it", options{Column: "@t*"}, `{"@tx":1,"@t*":2}`, "2", 0},
	{"JSON Lines with comments", options{Column: "a"}, "// export\n# of today\n{\"a\":1}\n// more\n{\"a\":2}\n", "1|2", 0},
	{"slashes that start no JSON", options{Scheme: "text"}, "// a\n//b\n", "// a|//b", 0},
	{"spaces in one phone number", options{Scheme: phones}, "138 0013 8000\n95588\n955 88\n010 10086\n", "138 0013 8000|95588|955 88|010 10086", 0},
	{"two groups of five digits", options{Scheme: "phone region=IN"}, "98765 43210\n", "98765 43210", 0},
	{"braces that are not JSON", options{Column: "1"}, "{0A1B},x\n", "{0A1B}", 0},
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
	{"unknown encoding", options{Encoding: "ansi"}, "a\n", `--encoding "ansi" is unknown`, false},
	{"bare UTF-16", options{Scheme: "text"}, encoded(utf16Bare, "张伟\r\n王芳\r\n"), "--encoding utf-16le", false},
	{"bare UTF-16 table", options{Column: "b"}, encoded(utf16Bare, "a,b\n1,2\n"), "--encoding utf-16le", false},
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
	{"JSON for a list", options{Scheme: "text"}, `{"a":1,"b":2}`, `fields "a", "b"; choose one with --column`, false},
	{"JSON under a comment, for a list", options{Scheme: "email"}, "// export\n{\"a\":1}\n", `fields "a"; choose one with --column`, false},
	{"short codes on one line", options{Scheme: phones}, "110\n95588 10086\n", `in:2: invalid key "95588 10086": it seems to be several`, true},
	{"short codes in one cell", options{Scheme: phones, Column: "b"}, "a,b\nbank,95588/95533\n", "several short codes", true},
	{"no such column", options{Column: "c"}, "Title\na,b\n1,2\n", `no column "c"; its columns are "a", "b"`, false},
	{"the name is only in the data", options{Column: "email"}, "who,how\nAnn,phone\nBob,email\nDi,post\n", `"email" is in row 3, under a row as wide`, false},
	{"a separator in a few rows", options{Column: "1"}, "ann,vip\nbob\ndi\n", "make sep=, its first line", false},
	{"table of names", options{Scheme: "text"}, "Full Name,Age\nAnn Lee,1\nBob Ray,2\n", `columns "Full Name", "Age"`, false},
	{"table of URLs", options{Scheme: "url"}, strings.Repeat("https://a.example/x,Title\n", 3), "choose one with --column", false},
	{"stray quotes in TSV", options{Column: "id"}, "id\tnote\n1\t\"big\n2\tfoo\n3\tsize 12\"\n", "rows with stray quotes", true},
	{"bzip2", options{}, "BZh11AY&SYxx", "bzip2 -dc", false},
	{"tar", options{}, gzipped("keys" + strings.Repeat("\x00", 253) + "ustar\x00"), "tar archive", false},
	{"GBK heading", options{Column: "手机"}, encoded(gbk, "姓名,手机\n1,2\n"), "--encoding gbk", false},
	{"too few columns", options{Column: "3"}, "a,b\n1,2\n", `no column "3"`, false},
	{"negative column", options{Column: "-1"}, "a\n", "numbered from 1", false},
	{"twin columns", options{Column: "a"}, "a,b,a\n1,2,3\n", "columns 1 and 3", false},
	{"a column of words", options{Scheme: phones, Column: "1"}, "name,n\nAnn,1\nBob,2\n", `in:2: invalid key "Ann"`, true},
	{"a bad first key is no header", options{Scheme: phones, Column: "1"}, "138****8000,1\n", "in:1: invalid key", true},
	{"open quote", options{Column: "a"}, "a,b\n\"x\ny\",1\n2,\"oops\n3,z\n", `in:4: invalid key "2,\"oops": a quoted cell is not closed`, true},
	{"stray quote in the first row", options{Column: "2"}, "1,\"a\"b\n2,c\n", "in:1: invalid key", true},
	{"shifted cells", options{Column: "b"}, "a,b\nLee, Ann,1\n", "the row has 3 cells and the header 2", true},
	{"rounded number", options{Column: "b"}, "a;b\n1;1,38E+10\n", "last digits are lost", true},

	{"JSON document", options{Column: "a"}, "[\n{\"a\":1}\n]\n", "jq -c", false},
	{"cut JSON", options{Column: "a"}, "{\"a\":1}\n{\"a\":12", "in:2: invalid key", true},
	{"deep JSON", options{Column: "a"}, "{\"a\":1}\n{\"a\":" + strings.Repeat("[", 1<<20), "not one JSON object", true},
	{"object for a key", options{Column: "a"}, `{"a":{"b":1}}`, "name a field inside it", true},
	{"no such field", options{Column: "c"}, `{"a":1,"b":2}`, `no line has the field "c"; the first has "a", "b"`, false},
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
	r := read(options{Column: "a", SkipInvalid: true}, trickled("a,b\n1,\"oops\n2,x\n3,\"y\"\n4,\"open\n5,z\n"))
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
		{"the first empty line", options{PassEmptyLine: true}, []string{"a\n\nb\n\n", "\nc\n"}, "a\n\nb\nc\n", []int64{1, 3, 2}},
		{"an empty line alone", options{PassEmptyLine: true}, []string{"\n\n"}, "\n", nil},
		{"a row with two keys", options{Scheme: "domain"}, []string{"# x\n0.0.0.0 a.example b.example # y\n"}, "0.0.0.0 a.example b.example # y\n", []int64{2, 2}},
		{"one header for like tables", options{Column: "b"}, []string{"Title\n\na,b\r\n\"1\n\",x\r\n2,y", "a,b\n3,z\n", "b,c\nw,4\n"},
			"a,b\r\n\"1\n\",x\r\n2,y\n3,z\nb,c\nw,4\n", []int64{4, 6, 2, 2}},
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
