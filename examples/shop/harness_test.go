package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/bloomgate/bloomgate/guard"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

// TestMain lets a test run this binary as the shop itself.
func TestMain(m *testing.M) {
	if os.Getenv("BE_THE_SHOP") != "" {
		main()
		return
	}
	m.Run()
}

func sqliteShards(t *testing.T) []string {
	return fourOf(func() string { return filepath.Join(t.TempDir(), "a shard?.db") })
}

func shardsOn(t *testing.T, server *testenv.SQLServer) []string {
	return fourOf(func() string { return server.NewDatabase(t).URL })
}

func fourOf(one func() string) []string { return []string{one(), one(), one(), one()} }

func dbFlags(urls []string) (flags []string) {
	for _, url := range urls {
		flags = append(flags, "--db", url)
	}
	return flags
}

// process is a running shop.
type process struct {
	*testenv.Process
	url string
}

func command(t *testing.T, flags ...string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], append([]string{"--listen", "127.0.0.1:0"}, flags...)...)
	cmd.Env = append(os.Environ(), "BE_THE_SHOP=1", "TMPDIR="+t.TempDir())
	return cmd
}

var listening = regexp.MustCompile(`listening url=(\S+)\n`)

func startShop(t *testing.T, flags ...string) *process {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	check(t, err)
	defer log.Close()
	cmd := command(t, flags...)
	cmd.Stderr = log
	p := &process{Process: testenv.StartProcess(t, cmd)}
	t.Cleanup(func() {
		if text, _ := os.ReadFile(log.Name()); t.Failed() || bytes.Contains(text, []byte("DATA RACE")) {
			t.Errorf("the end of the log of %s:\n%s", p.url, text[max(0, len(text)-4000):])
		}
	})
	testenv.Eventually(t, "the shop to listen", func() bool {
		text, _ := os.ReadFile(log.Name())
		if match := listening.FindSubmatch(text); match != nil {
			p.url = string(match[1])
		} else if p.Exited() {
			t.Fatal("the shop has exited")
		}
		return p.url != ""
	})
	return p
}

// answer has the fields of every route's reply. Its status is zero if none came.
type answer struct {
	status         int
	ID             int64
	Phone, Error   string
	Taken, Blocked bool
	Articles       []string
	DBQueries      int `json:"db_queries"`
	Users, Phones  guard.Stats
}

var client = &http.Client{Timeout: time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: 32}}

func (p *process) do(method, path, body string) answer {
	request, err := http.NewRequest(method, p.url+path, strings.NewReader(body))
	if err != nil {
		return answer{Error: err.Error()}
	}
	response, err := client.Do(request)
	if err != nil {
		return answer{Error: err.Error()}
	}
	defer response.Body.Close()
	a := answer{status: response.StatusCode}
	if err := json.NewDecoder(response.Body).Decode(&a); err != nil {
		return answer{Error: err.Error()}
	}
	return a
}

func withPhone(phone string) string {
	body, _ := json.Marshal(object{"phone": phone})
	return string(body)
}

func (p *process) get(path string) answer    { return p.do(http.MethodGet, path, "") }
func (p *process) user(id int64) answer      { return p.get(fmt.Sprint("/users/", id)) }
func (p *process) phone(phone string) answer { return p.get("/phones/" + url.PathEscape(phone)) }
func (p *process) signUp(phone string) answer {
	return p.do(http.MethodPost, "/users", withPhone(phone))
}
func (p *process) block(phone string) answer {
	return p.do(http.MethodPost, "/blocked", withPhone(phone))
}

func (p *process) change(id int64, phone string) answer {
	return p.do(http.MethodPut, fmt.Sprint("/users/", id, "/phone"), withPhone(phone))
}

// denied counts a filter's "no" answers. How many of them are audited depends on the machine's speed.
func denied(s guard.Stats) uint64 { return s.Filtered + s.Audits }

// awaitFiltering waits until the filters refuse missing ids and free numbers.
func (p *process) awaitFiltering(t *testing.T) {
	t.Helper()
	testenv.Eventually(t, p.url+" to filter", func() bool {
		before := p.get("/stats")
		for i := range 10 {
			p.user(int64(i))
			p.phone(fmt.Sprint(19900000000 + i))
		}
		after := p.get("/stats")
		// Other requests may be making queries, so the guards' own counters are the evidence.
		return denied(after.Users) >= denied(before.Users)+10 && denied(after.Phones) >= denied(before.Phones)+10 &&
			after.Users.Filtering && after.Phones.Filtering
	})
}

// spellings writes the nth mobile number as people do. The first is E.164.
func spellings(n int) []string {
	digits := fmt.Sprint(13800000000 + n)
	wide := strings.Map(func(r rune) rune { return r - '0' + '０' }, digits)
	return []string{"+86" + digits, digits, "0086 " + digits, "+86 " + digits[:3] + "-" + digits[3:7] + "-" + digits[7:], wide}
}

func want(t *testing.T, status int, a answer) answer {
	t.Helper()
	if a.status != status {
		t.Fatalf("got status %d (%s), want %d", a.status, a.Error, status)
	}
	return a
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
