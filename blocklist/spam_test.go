package blocklist_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"net/mail"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/simplifiedchinese"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/blocklist"
	"github.com/bloomgate/bloomgate/normalize"
)

type (
	message     = blocklist.Message
	spamOptions = blocklist.SpamOptions
)

func newSpam(opts spamOptions) *blocklist.Spam {
	return must(blocklist.NewSpam(newList(newSet(""), blocklist.Options{}), opts))
}

func to(recipients ...string) []string { return recipients }

const (
	prize = "Claim your free cruise today"
	pitch = "You have been chosen. Send the fee and the cabin is yours."
)

func TestSpam(t *testing.T) {
	own := spamOptions{Own: []string{"me@home.example"}}
	for name, c := range map[string]struct {
		opts            spamOptions
		sample, checked message
		verdict         string
	}{
		"sender": {spamOptions{}, message{Sender: "a@spam.example"}, message{Sender: "Prizes <A@SPAM.example>"},
			"blocked listed sender:a@spam.example"},
		"sender writing to itself": {spamOptions{}, message{Sender: "a@spam.example"}, message{Sender: "a@spam.example", Recipients: to("a@spam.example")},
			"blocked listed sender:a@spam.example"},
		"sender named as an address": {spamOptions{}, message{Sender: "a@spam.example"}, message{Sender: "help@bank.example <a@spam.example>"},
			"blocked listed sender:a@spam.example"},
		"domain": {spamOptions{}, message{Sender: "a@spam.example"}, message{Sender: "b@spam.example"},
			"blocked listed domain:spam.example"},
		"decoy recipient": {own, message{Recipients: to("winners@decoy.example")}, message{Recipients: to("Winners@decoy.example")},
			"blocked listed recipient:winners@decoy.example"},
		"subject in another case, width and spacing": {spamOptions{}, message{Subject: prize}, message{Subject: "CLAIM  your Ｆ Ｒ Ｅ Ｅ cru\u200bise, today!!"},
			"blocked listed subject:claimyourfreecruisetoday"},
		"body wrapped anew": {spamOptions{}, message{Body: pitch}, message{Body: strings.ReplaceAll(pitch, " ", "\r\n")},
			"blocked listed body:youhavebeenchosensendthefeeandthecabinisyours"},
		"SMS sender": {spamOptions{Region: "CN"}, message{Sender: "138 0013 8000"}, message{Sender: "+8613800138000"},
			"blocked listed sender:+8613800138000"},
		"SMS sender as the first release learnt it": {spamOptions{Region: "CN"}, message{Sender: "+860138000"}, message{Sender: "12583113800138000"},
			"blocked listed sender:+860138000"},
		"SMS name": {spamOptions{}, message{Sender: "Prize Desk"}, message{Sender: "PRIZEDESK"}, "blocked listed sender:prizedesk"},
		"SMS text": {spamOptions{}, message{Body: "恭喜您获得大奖，请回复１领取"}, message{Body: "恭 喜 您 获得大奖,请回复1领取!"},
			"blocked listed body:恭喜您获得大奖请回复1领取"},
		"forged own address, with a known body": {own, message{Sender: "me@home.example", Body: pitch}, message{Sender: "me@home.example", Body: pitch},
			"blocked listed body:youhavebeenchosensendthefeeandthecabinisyours"},

		"empty":                  {spamOptions{}, message{}, message{}, notListed},
		"short subject":          {spamOptions{}, message{Subject: "Re: Invoice"}, message{Subject: "Re: Invoice"}, notListed},
		"short body":             {spamOptions{}, message{Body: "Sent from my phone"}, message{Body: "Sent from my phone"}, notListed},
		"punctuation":            {spamOptions{}, message{Body: strings.Repeat("-", 72)}, message{Body: strings.Repeat("-", 72)}, notListed},
		"a subject as a body":    {spamOptions{}, message{Subject: pitch}, message{Body: pitch}, notListed},
		"the same long opening":  {spamOptions{}, message{Body: pitch + pitch + "a"}, message{Body: pitch + pitch + "b"}, notListed},
		"undeclared charset":     {spamOptions{}, message{Body: pitch + "\xc4\xe3"}, message{Body: pitch + "\xba\xc3"}, notListed},
		"provider":               {spamOptions{}, message{Sender: "a@gmail.com"}, message{Sender: "b@gmail.com"}, notListed},
		"provider abroad":        {spamOptions{}, message{Sender: "a@yahoo.co.jp"}, message{Sender: "b@yahoo.co.jp"}, notListed},
		"provider's subdomain":   {spamOptions{}, message{Sender: "a@vip.163.com"}, message{Sender: "b@vip.163.com"}, notListed},
		"the reader, not named":  {spamOptions{}, message{Recipients: to("me@home.example")}, message{Recipients: to("me@home.example")}, notListed},
		"the reader, named":      {own, message{Recipients: to("me@home.example")}, message{Recipients: to("me@home.example")}, notListed},
		"the reader's alias":     {own, message{Recipients: to("info@home.example")}, message{Recipients: to("info@home.example")}, notListed},
		"a friend in copy":       {own, message{Recipients: to("pal@b.example", "me@home.example")}, message{Recipients: to("pal@b.example")}, notListed},
		"forged reader":          {own, message{Sender: "me@home.example"}, message{Sender: "me@home.example"}, notListed},
		"forged colleague":       {own, message{Sender: "x@home.example"}, message{Sender: "boss@home.example"}, notListed},
		"forged recipient":       {spamOptions{}, message{Sender: "me@home.example", Recipients: to("me@home.example")}, message{Sender: "me@home.example"}, notListed},
		"the recipient's domain": {spamOptions{}, message{Sender: "x@home.example", Recipients: to("me@home.example")}, message{Sender: "y@home.example"}, notListed},
		"own domain": {spamOptions{Own: []string{"home.example"}}, message{Sender: "x@mx.home.example"}, message{Sender: "x@mx.home.example"},
			notListed},

		"allowed domain": {spamOptions{Allow: []string{"bank.example"}}, message{Subject: prize}, message{Sender: "a@mx.bank.example", Subject: prize},
			"passes allowed bank.example"},
		"allowed number": {spamOptions{Allow: []string{"95588"}, Region: "CN"}, message{Body: pitch}, message{Sender: "+86 95588", Body: pitch},
			"passes allowed 95588"},
		"allowed name": {spamOptions{Allow: []string{"My Bank"}}, message{Body: pitch}, message{Sender: "MYBANK", Body: pitch},
			"passes allowed My Bank"},
		"one match of two": {spamOptions{MinMatches: 2}, message{Sender: "a@spam.example"}, message{Sender: "a@spam.example"}, notListed},
		"two matches of two": {spamOptions{MinMatches: 2}, message{Sender: "a@spam.example", Subject: prize}, message{Sender: "b@spam.example", Subject: prize},
			"blocked listed domain:spam.example"},
	} {
		t.Run(name, func(t *testing.T) {
			spam := newSpam(c.opts)
			ok(t, spam.Learn(t.Context(), c.sample))
			if got := describe(must(spam.Check(t.Context(), c.checked))); got != c.verdict {
				t.Errorf("got %q, want %q", got, c.verdict)
			}
		})
	}
}

// Filters store features, so a change here makes them forget what they have learnt.
func TestFeaturesKeepTheirSpelling(t *testing.T) {
	got := must(newSpam(spamOptions{Own: []string{"me@home.example"}}).Features(message{
		Sender: "A@Spam.example", Subject: prize, Body: pitch + pitch,
		Recipients: to("1@x.example", "2@x.example", "3@x.example", "4@x.example", "5@x.example"),
	}))
	wanted := []string{
		"sender:a@spam.example", "domain:spam.example",
		"recipient:1@x.example", "recipient:2@x.example", "recipient:3@x.example", "recipient:4@x.example",
		"subject:claimyourfreecruisetoday",
		"body:youhavebeenchosensendthefeeandthecabinisyoursyouhavebeenchos#2e1ab26ede3d150adcfca648",
	}
	if !slices.Equal(got, wanted) {
		t.Errorf("got %q", got)
	}
}

// The sample holds the features of these messages. It must always open, and hold them.
func TestGoldenFeatures(t *testing.T) {
	set := must(bloomgate.ReadSet(bytes.NewReader(must(os.ReadFile("testdata/features-v1.bloom")))))
	spam := must(blocklist.NewSpam(newList(set, blocklist.Options{}), spamOptions{Own: []string{"me@home.example"}, Region: "CN"}))
	for _, m := range []message{
		{Sender: "A@gmail.com"}, {Sender: "138 0013 8000"}, {Sender: "Prize Desk"}, {Sender: "a@Bücher.example"},
		{Recipients: to("Winners@decoy.example")}, {Subject: prize}, {Body: pitch + pitch}, {Body: "恭喜您获得大奖，请回复１领取"},
	} {
		features := must(spam.Features(m))
		if maybe := must(set.Has(t.Context(), features...)); len(maybe) == 0 || slices.Contains(maybe, false) {
			t.Errorf("%q: got %v", features, maybe)
		}
	}
	if must(spam.Check(t.Context(), message{Sender: "b@gmail.com"})).Blocked {
		t.Error("an innocent sender is blocked")
	}
}

func TestSpamUsesItsList(t *testing.T) {
	set := &flaky{MemorySet: newSet("")}
	list := newList(set, blocklist.Options{Allow: []string{"domain:school.example"}, BlockOnError: true})
	spam := must(blocklist.NewSpam(list, spamOptions{}))
	ok(t, spam.Learn(t.Context(), message{Sender: "hacked@school.example", Subject: prize}))
	blocked := func(m message) bool { return must(spam.Check(t.Context(), m)).Blocked }
	if blocked(message{Sender: "dean@school.example"}) || !blocked(message{Sender: "hacked@school.example"}) {
		t.Error("an allowed feature must not count, and must leave the others counting")
	}
	good := message{Sender: "pal@b.example", Subject: prize}
	ok(t, list.Remove(must(spam.Features(good))...))
	if blocked(good) {
		t.Error("still blocked after its appeal")
	}
	set.fault = bloomgate.ErrNotReady
	if v, err := spam.Check(t.Context(), message{Body: pitch}); !v.Blocked || !errors.Is(err, bloomgate.ErrNotReady) {
		t.Errorf("got %+v, %v", v, err)
	}
}

func TestSpamRefusals(t *testing.T) {
	for says, opts := range map[string]spamOptions{
		"unknown region":  {Region: "China"},
		"own addresses":   {Own: []string{"me"}},
		"no country code": {Allow: []string{"95588"}},
		"out of range":    {MinMatches: 5},
	} {
		if _, err := blocklist.NewSpam(newList(newSet(""), blocklist.Options{}), opts); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
	if _, err := blocklist.NewSpam(newList(newSet(normalize.Email), blocklist.Options{}), spamOptions{}); !errors.Is(err, bloomgate.ErrIncompatible) {
		t.Errorf("a set with a scheme: %v", err)
	}
	if err := newSpam(spamOptions{}).Learn(t.Context(), message{Sender: "13800138000"}); !errors.Is(err, bloomgate.ErrInvalidKey) {
		t.Errorf("a national number without a region: %v", err)
	}
}

func multipart(kind string, parts ...string) string {
	return "Content-Type: multipart/" + kind + "; boundary=" + kind + "\n\n--" + kind + "\n" +
		strings.Join(parts, "\n--"+kind+"\n") + "\n--" + kind + "--\n"
}

func gbk(text string) string {
	return base64.StdEncoding.EncodeToString([]byte(must(simplifiedchinese.GBK.NewEncoder().String(text))))
}

var mails = map[string]struct {
	mail    string
	want    message
	damaged bool
}{
	"plain": {"From: A <a@x.example>\nTo: b@x.example, \"C, D\" <c@x.example>\nCc: \"e f\"@x.example\nSubject: one\n two\n\ntext\n",
		message{Sender: "a@x.example", Recipients: to("b@x.example", "c@x.example", `"e f"@x.example`), Subject: "one two", Body: "text"}, false},
	"GB2312 in base64": {"From: =?gb2312?B?" + gbk("客服") + "?= <a@x.example>\nSubject: =?GB2312?B?" + gbk("中奖通知") + "?=\n" +
		"Content-Type: text/plain; charset=gb2312\nContent-Transfer-Encoding: BASE64\n\n" + gbk("恭喜您") + "\n",
		message{Sender: "a@x.example", Subject: "中奖通知", Body: "恭喜您"}, false},
	"Latin-1 in quoted-printable": {"Subject: =?iso-8859-1?Q?caf=E9_cr=E8me?=\nContent-Type: text/plain; charset=ISO-8859-1\n" +
		"Content-Transfer-Encoding: quoted-printable\n\nd=E9j=\n=E0 vu\n", message{Subject: "café crème", Body: "déjà vu"}, false},
	"HTML with a plain twin and attachments": {multipart("mixed",
		multipart("alternative", "\nUse an HTML reader.", "Content-Type: text/html\n\n<title>t</title><style>p{}</style><p>Tom &amp; <!-- x --><b>Jo</b>"),
		"Content-Type: text/html\nContent-Disposition: attachment\n\nfile", "Content-Type: image/png\n\npixels"), message{Body: "Tom & Jo"}, false},
	"a mailing list":             {"To: Talk@x.example, b@x.example\nList-Post: <mailto:talk@x.example>\n\n", message{Recipients: to("b@x.example")}, false},
	"undisclosed recipients":     {"To: undisclosed-recipients:;\n\n", message{}, false},
	"a sender against the rules": {"From: Prizes, Inc. <a@x.example>\n\n", message{Sender: "Prizes, Inc. <a@x.example>"}, false},
	"malformed type":             {"Content-Type: TEXT/plain; charset\n\ntext", message{Body: "text"}, false},
	"long text":                  {"\n" + strings.Repeat("a", 3<<20), message{Body: strings.Repeat("a", 1<<20)}, false},
	"many parts":                 {multipart("mixed", slices.Repeat([]string{"\na"}, 500)...), message{Body: strings.Repeat("a", 99)}, false},
	"unknown charset":            {"Subject: s\nContent-Type: text/plain; charset=x-none\n\ntext", message{Subject: "s", Body: "text"}, true},
	"broken base64":              {"Subject: s\nContent-Transfer-Encoding: base64\n\ndGV4dCEh!!!!", message{Subject: "s", Body: "text!!"}, true},
	"cut short":                  {"Content-Type: multipart/mixed; boundary=b\n\n--b\n\ntext\n", message{Body: "text"}, true},
}

func TestReadMail(t *testing.T) {
	for name, c := range mails {
		for _, newline := range []string{"\n", "\r\n"} {
			got, err := blocklist.ReadMail(must(mail.ReadMessage(strings.NewReader(strings.ReplaceAll(c.mail, "\n", newline)))))
			body := strings.Join(strings.Fields(got.Body), " ")
			if (err != nil) != c.damaged || got.Sender != c.want.Sender || !slices.Equal(got.Recipients, c.want.Recipients) ||
				got.Subject != c.want.Subject || body != c.want.Body {
				t.Errorf("%s: got %.200q, %v", name, got, err)
			}
		}
	}
}

// Whatever a mail holds, it is spam once it has been learnt, if it has any feature.
func FuzzMail(f *testing.F) {
	for _, c := range mails {
		f.Add(c.mail[:min(len(c.mail), 1000)])
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := mail.ReadMessage(strings.NewReader(text))
		if err != nil {
			return
		}
		m, _ := blocklist.ReadMail(parsed)
		spam := newSpam(spamOptions{Own: []string{"me@home.example"}, Region: "US"})
		ok(t, spam.Learn(t.Context(), m))
		if features := must(spam.Features(m)); len(features) > 8 || must(spam.Check(t.Context(), m)).Blocked != (len(features) > 0) {
			t.Errorf("features %q", features)
		}
	})
}
