package keyreader_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bloomgate/bloomgate/internal/keyreader"
)

var domains = options{Scheme: "domain", SkipInvalid: true}

func testdata(name string) string { return string(must(os.ReadFile("testdata/" + name))) }

type blocklist struct {
	name, content string
	keys          string // joined by spaces
	invalid       []int64
}

var samples = []blocklist{
	{"dnsmasq", testdata("dnsmasq.conf"), ".ads.example .ads.example .track.example .pixel.test .beacon.test", nil},
	{"Unbound", testdata("unbound.conf"), ".ads.example .track.test", nil},
	{"RPZ", testdata("rpz.zone"), "ads.example *.ads.example track.test", []int64{8}},
	{"adblock", testdata("adblock-options.txt"), ".plain.example .scam.example .ads.test", nil},
}

const soa = "@ SOA ns.example. admin.example. 7 2h 15m 1d 600\n"

var blocklists = append(slices.Clone(samples), []blocklist{
	{"dnsmasq's forms", "address=/a.test/b.test/#\naddress = /.c.test/192.0.2.1 # page\nlocal=\"/*.d.test/\"\n", ".a.test .b.test .c.test *.d.test", nil},
	{"dnsmasq's upstreams", "server=/corp.test/192.0.2.53#5353\nserver=192.0.2.53\nlocal=/lan.test/192.0.2.53\nserver=/a.test/\n", ".a.test", nil},
	{"dnsmasq's other rules", "address=/#/\nserver=/fine.test/#\naddress=/*cut.test/\naddress=/half.te\nserver=//\naddress=a.test/\naddress=\nconf-file=/etc/more.conf\n",
		"", []int64{1, 2, 3, 4, 5, 6, 7, 8}},

	{"Unbound's forms", "server:\n\tlocal-zone:\ta.test\tstatic\n\tlocal-zone:'b.test'always_null # x\nserver: local-zone: \"c.test\" \"refuse\"\n", ".a.test .b.test .c.test", nil},
	{"Unbound's data", "local-zone: \"a.test\" redirect local-data: \"a.test A 0.0.0.0\"\nlocal-data: 'b.test. 60 IN TXT \"a, b\"'\n", ".a.test a.test b.test", nil},
	{"Unbound's open zones", "local-zone: \"a.test\" transparent\nlocal-zone: \"b.test\" inform\nlocal-zone: \"c.test\" inform_deny\n", ".c.test", nil},
	{"Unbound's other rules", "local-zone: \"a.test\" always_transparent\nlocal-zone: \"b.test\" always_nx\nlocal-zone: \"c.te\nlocal-zone: \"d.test\"\n" +
		"local-zone: \".\" refuse\nlocal-zone: e.test deny include: more\ninclude: \"more.conf\"\nlocal-zone: f.test block_a\nforward-zone:\n", "", []int64{1, 2, 3, 4, 5, 6, 7, 8, 9}},
	{"a host named server", "server:8080\nlocal\n", "server:8080 local", nil},

	{"options that narrow nothing", "||a.test^$important,all\n||b.test^|$all,reason=scam\n||c.test^$dnsrewrite=NXDOMAIN;;\n", ".a.test .b.test .c.test", nil},
	{"options that narrow", "||a.test^$all,third-party\n||b.test^$document\n||c.test^$badfilter\n||d.test^$denyallow=x.d.test\n||e.test^$dnstype=AAAA\n" +
		"||f.test/a.js^$all\n@@||g.test^$important\n||h.test$all\n", "", []int64{1, 2, 3, 4, 5, 6, 7, 8}},
	{"other anchors", "|a.test^\n||*.b.test^\n|https://c.test^\n||d*.test^\n", "a.test *.b.test", []int64{3, 4}},
	{"a path in an ad blocker's list", "! Title: ads\na.test\n*.b.test\nc.test/ads/banner.gif\nd.test/\nhttps://e.test/x\n", "a.test *.b.test d.test/ https://e.test/x", []int64{4}},
	{"a path in a list of pages", "# phishing\nc.test/login.php\n", "c.test/login.php", nil},
	{"joined lists", "0.0.0.0 a.test\nlocal=/b.test/\nserver:\nlocal-zone: c.test deny\n||d.test^$all\ne.test\n", "a.test .b.test .c.test .d.test e.test", nil},

	{"a zone's actions", soa + "a.test CNAME *.\nb.test 60 IN CNAME rpz-drop. ; (why\nc.test IN A 0.0.0.0\n\tAAAA ::\nd.test CNAME page.example.\n", "a.test b.test c.test c.test d.test", nil},
	{"a zone's exceptions", soa + "a.test CNAME RPZ-PASSTHRU.\nb.test CNAME b.test.\nc.test CNAME rpz-tcp-only.\n32.1.2.0.192.rpz-ip CNAME .\nns.test.rpz-nsdname CNAME .\n* CNAME .\n",
		"", []int64{2, 3, 4, 5, 6, 7}},
	{"a zone with a name", "$ORIGIN rpz.example.\n@ IN SOA ns admin ( ; a (\n 7 ; serial )\n 2h 15m\n\n 1d 600 )\n TXT \"(\"\na.test CNAME .\nb.test.RPZ.example. CNAME .\nc.test. CNAME .\n",
		"a.test b.test", []int64{10}},
	{"a zone as BIND writes it", "$ORIGIN .\n$TTL 60\t; 1 minute\nrpz.example\tIN SOA ns. admin. (\n\t7 2h 15m 1d 600\n\t)\n\tNS\tns.\n$ORIGIN test.rpz.example.\na\tCNAME\t.\n$ORIGIN a\n*\tCNAME\t.\n",
		"a.test *.a.test", nil},
	{"a zone named by its SOA", "rpz.example. 60 IN SOA ns. admin. 7 1 1 1 1\na.test.rpz.example. 60 IN CNAME .\nb.test CNAME .\n", "a.test b.test", nil},
	{"a zone's name that comes late", soa + "$ORIGIN test.rpz.example.\na CNAME .\n", "", []int64{3}},
	{"a zone with no head", "# ads\na.test CNAME .\n", "a.test", nil},
	{"whole names", "$ORIGIN .\na.test. CNAME .\n", "a.test", nil},
	{"generated names", soa + "$GENERATE 8-10 ad${0,2}.test CNAME .\n", "ad08.test ad09.test ad10.test", nil},
	{"another file", "$INCLUDE testdata/rpz.zone\na.test CNAME .\n", "a.test", []int64{1}},
	{"damaged records", soa + "a.test CNAME (\nb.test CNAME .\nc.test A 0.0\n A 0.0.0.0\nd.test\ne.test CNAME ( . )\nf.test CNAME (\ng.test CNAME", "b.test e.test", []int64{2, 4, 5, 6, 8, 9}},
	{"a damaged origin", soa + "$ORIGIN a..test\nb CNAME .\n$ORIGIN \n", "", []int64{2, 3, 4}},
}...)

func TestBlocklists(t *testing.T) {
	for _, test := range blocklists {
		t.Run(test.name, func(t *testing.T) {
			for _, in := range []keyreader.Input{piped(test.content), trickled(test.content)} {
				r := read(domains, in)
				if r.wantKeys(t, strings.Fields(test.keys)...); !slices.Equal(r.invalid, test.invalid) {
					t.Errorf("lines %v are invalid, want %v; the first is %v", r.invalid, test.invalid, r.totals.FirstInvalid)
				}
			}
		})
	}
}

func TestBlocklistsAreNoRawKeys(t *testing.T) {
	for _, test := range samples {
		read(options{}, piped(test.content)).wantError(t, "--scheme domain")
	}
	read(options{}, piped("; ads\n@ IN SOA ns admin (\n 7\n 2h\n 15m\n 1d\n 600 )\n")).wantError(t, "--scheme domain")
	lines := []string{"what a day", "address=7 Main St", "server: nginx"}
	for _, line := range lines {
		read(options{}, piped(line+"\n")).wantKeys(t, line)
	}
}

func TestAnExceptionStopsTheWork(t *testing.T) {
	read(options{Scheme: "domain"}, piped(testdata("rpz.zone"))).wantError(t, `in:8: invalid key "fine.ads.example CNAME rpz-passthru.": it is an exception`)
}

func TestAZoneKeepsItsStateAcrossChunks(t *testing.T) {
	var want []string
	var zone strings.Builder
	zone.WriteString("$ORIGIN rpz.example.\n" + soa)
	for i := range 1500 {
		fmt.Fprintf(&zone, "$ORIGIN t%d.rpz.example.\nad A ( ; %s\n 0.0.0.0 )\n; %[2]s\n AAAA ::\n", i, strings.Repeat("-", 300))
		want = append(want, fmt.Sprint("ad.t", i), fmt.Sprint("ad.t", i))
	}
	r := read(domains, saved(t, "zone", zone.String()))
	if r.wantKeys(t, want...); r.lines[len(want)-1] != 2+1500*5 {
		t.Errorf("the last key is on line %d", r.lines[len(want)-1])
	}
}

func TestGeneratedNamesAreBounded(t *testing.T) {
	r := read(domains, piped(strings.Repeat("$GENERATE 0-65535 ad$.test TXT ${0,250} ${0,250} ${0,250} ${0,250}\n", 1000)))
	if r.wantError(t, "in:1: what $GENERATE makes"); !errors.Is(r.err, keyreader.ErrTooLarge) {
		t.Errorf("%v is no ErrTooLarge", r.err)
	}
}
