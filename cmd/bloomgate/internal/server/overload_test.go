package server

import (
	"context"
	"fmt"
	"math"
	"net"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/httpapi"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/respapi"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/service"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/web"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store/folder"
	"github.com/bloomgate/bloomgate/internal/httpwire"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

// startWithBuffers serves with a budget for requests that the test can take from.
func startWithBuffers(t *testing.T, buffers *quota.Budget) *running {
	memory := quota.Unlimited()
	filters := service.New(must(folder.Open(t.TempDir(), folder.Options{Filters: 100, Memory: memory, Relaxed: true, JournalBytes: 1 << 30})), memory)
	policy, metrics := &service.Policy{Idle: time.Hour, Slow: time.Hour, Buffers: buffers}, service.NewMetrics(filters)
	api := httptest.NewServer((&httpapi.API{Store: filters, Policy: policy, Metrics: metrics, Page: web.Handler(), MaxUpload: math.MaxInt64}).Handler())
	port := must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, stop := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { (&respapi.Server{Store: filters, Policy: policy, Metrics: metrics}).Serve(ctx, port) })
	t.Cleanup(func() {
		stop()
		api.Close()
		serving.Wait()
		_ = filters.Close()
	})
	return &running{t: t, http: api.URL, resp: "redis://" + port.Addr().String(), client: api.Client(), succeeded: new(sync.Map)}
}

// Each request takes over 2 MiB in a way of its own. It must ask for that, and give it back.
func TestLargeRequestsNeedRoom(t *testing.T) {
	t.Parallel()
	buffers := quota.ForRequests(384<<20, 0)
	s := startWithBuffers(t, buffers)
	s.expect("POST /v1/filters", `{"name": "f"}`, 201)
	s.expect("POST /v1/filters", `{"name": "ips", "scheme": "ip"}`, 201)
	var ranges []string
	for i := range 12 {
		ranges = append(ranges, fmt.Sprintf("2001:%x::1-2001:%[1]x:ffff:ffff:ffff:ffff:ffff:fffe", i))
	}
	long, many := keys(strings.Repeat("k", 10_000), 150), strings.Fields(strings.Repeat("a ", 30_000))
	object := func(keys []string) string { return `{"keys": ["` + strings.Join(keys, `","`) + `"]}` }
	post := func(line, body string, headers ...string) func() string {
		return func() string {
			w := dial(t, s.http)
			defer w.Close()
			go fmt.Fprintf(w, "%s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n%sContent-Length: %d\r\n\r\n%s", line, strings.Join(headers, ""), len(body), body)
			if status := must(w.in.ReadString('\n')); !strings.Contains(status, " 200 ") {
				return status
			}
			return ""
		}
	}
	send := func(commands ...[]string) func() string {
		return func() string {
			w := s.dial()
			defer w.Close()
			for _, command := range commands {
				if reply := w.do(command...); strings.Contains("\n"+reply, "\n-") {
					return reply
				}
			}
			return ""
		}
	}
	transaction := [][]string{{"MULTI"}}
	for _, r := range append(ranges, ranges...) {
		transaction = append(transaction, []string{"BF.ADD", "ips", r})
	}
	for _, c := range []struct {
		name    string
		refusal func() string
	}{
		{"long JSON", post("POST /v1/filters/f/add", object(long))},
		{"JSON of many keys", post("POST /v1/filters/f/add", object(many))},
		{"JSON of ranges", post("POST /v1/filters/ips/add", object(ranges))},
		{"framed keys", post("POST /v1/filters/f/add", strings.Repeat("\x02a", 30_000), "Content-Type: "+httpwire.KeysType+"\r\n")},
		{"a long line", post("POST /v1/filters/f/add-lines", strings.Repeat("k", 1_000_000)+"\n")},
		{"lines of ranges, none to be skipped", post("POST /v1/filters/ips/add-lines?skip_invalid=true", strings.Join(ranges, "\n")+"\n")},
		{"rows to give back", post("POST /v1/filters/f/check-lines?absent=true", lines(strings.Repeat("x", 10_000), 300))},
		{"keys to count", post("PUT /v1/filters/g/keys", lines("", 150_000))},
		{"a zstd window", post("POST /v1/filters/f/add-lines", string(must(zstd.NewWriter(nil)).EncodeAll([]byte("a\n"), nil)))},
		{"a long command", send([]string{"PING", strings.Repeat("k", 600_000)})},
		{"a command of ranges", send(append([]string{"BF.MADD", "ips"}, ranges...))},
		{"a transaction of ranges", send(append(transaction, []string{"EXEC"})...)},
		{"all names", send([]string{"KEYS", "*"})},
	} {
		others := buffers.Lease()
		others.Settle(300 << 20)
		if got := c.refusal(); !strings.Contains(got, " 503 ") && !strings.Contains(got, "try again") {
			t.Errorf("%s, while others have the memory: got %.200q", c.name, got)
		}
		s.expect("POST /v1/filters/f/add-lines", "a\nb\n", 200)
		others.End()
		if got := c.refusal(); got != "" {
			t.Errorf("%s: got %.200q", c.name, got)
		}
		testenv.Eventually(t, c.name+" to give its memory back", func() bool { return buffers.Used() == 0 })
	}
}

func TestAnUnreadReplyStaysLeased(t *testing.T) {
	t.Parallel()
	buffers := quota.ForRequests(384<<20, 0)
	const size = 15 << 20
	w := startWithBuffers(t, buffers).dial().send(encode("PING", strings.Repeat("k", size)))
	must(w.in.Peek(1))
	testenv.Eventually(t, "only the reply to be leased", func() bool { return size <= buffers.Used() && buffers.Used() < 2*size })
	w.reply()
	testenv.Eventually(t, "the reply's memory to come back", func() bool { return buffers.Used() == 0 })
}

func TestRangesWaitForRoom(t *testing.T) {
	t.Parallel()
	buffers := quota.ForRequests(384<<20, time.Hour)
	s := startWithBuffers(t, buffers)
	s.expect("POST /v1/filters", `{"name": "ips", "scheme": "ip"}`, 201)
	others := buffers.Lease()
	others.Settle(300 << 20)
	ranges := slices.Repeat([]string{"2001::1-2001:0:ffff:ffff:ffff:ffff:ffff:fffe"}, 12)
	body := `{"keys": ["` + strings.Join(ranges, `","`) + `"]}`
	command := s.dial().send(encode(append([]string{"BF.MADD", "ips"}, ranges...)...))
	request := dial(t, s.http).send(fmt.Sprintf("POST /v1/filters/ips/add HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s", len(body), body))
	testenv.Eventually(t, "both to take all that a small request may", func() bool { return buffers.Used() > 300<<20+7<<19 })
	others.End()
	request.endsWith(" 200 ")
	if reply := command.reply(); !strings.HasPrefix(reply, "*12") {
		t.Errorf("BF.MADD gives %q", reply)
	}
}
