package server

import (
	"bufio"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/service"
	"github.com/bloomgate/bloomgate/internal/httpwire"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

func withTokens(o *Options) { o.Token, o.ReadToken = "write-secret", "read-secret" }

func TestTokensGuardEveryRoute(t *testing.T) {
	t.Parallel()
	s := start(t, withTokens)
	s.as("write-secret").expect("POST /v1/filters", `{"name": "f"}`, 201)
	reads := map[string]bool{"list": true, "info": true, "status": true, "check": true, "checkLines": true, "explain": true, "export": true, "metrics": true}
	for path, item := range description.Paths.Map() {
		for method, operation := range item.Operations() {
			if operation.Security != nil {
				continue
			}
			line, body := method+" "+strings.Replace(path, "{name}", "f", 1), ""
			if operation.OperationID == "checkLines" {
				body = "a\n"
			} else if operation.RequestBody != nil {
				body = `{"key": "a"}`
			}
			s.expect(line, body, 401)
			s.as("write-secre").expect(line, body, 401)
			if reads[operation.OperationID] {
				s.as("read-secret").expect(line, body, 200)
			} else {
				s.as("read-secret").expect(line, body, 403, "read-only")
			}
		}
	}
	s.expect("GET /healthz", "", 200)
}

func TestTokensGuardCommands(t *testing.T) {
	t.Parallel()
	s := start(t, withTokens)
	s.dial().play(`
		BF.EXISTS f a => -NOAUTH
		KEYS * => -NOAUTH
		HELLO 3 => -NOAUTH
		AUTH guess => -WRONGPASS
		AUTH read-secret => +OK
		BF.EXISTS f a => :0
		BF.ADD f a => -NOPERM
		BF.RESERVE f 0.1 1 => -NOPERM
		EXPIRE f 1 => -NOPERM
		FLUSHALL => -NOPERM
		MULTI => +OK
		DEL f => -NOPERM
		EXEC => -EXECABORT
		HELLO 3 AUTH default write-secret => %7
		BF.ADD f a => #t`)
	s.dial().send("*2\r\n$4\r\nAUTH\r\n$1000000\r\n").endsWith("at most")
}

func TestUnsafeOptionsAreRefusedBeforeAnythingListens(t *testing.T) {
	t.Parallel()
	for says, change := range map[string]func(*Options){
		"--http :0 lets other machines in":        func(o *Options) { o.HTTP = ":0" },
		"--resp 0.0.0.0:0 lets other machines in": func(o *Options) { o.RESP = "0.0.0.0:0" },
		"read-only token needs another":           func(o *Options) { o.ReadToken = "secret" },
		"--fsync":                                 func(o *Options) { o.Fsync = "never" },
		"--tls-cert":                              func(o *Options) { o.TLSCert = "nowhere.pem" },
		"another server is using":                 func(o *Options) { o.Data = start(t).options.Data },
	} {
		o := options(t)
		change(&o)
		ctx, stop := context.WithCancel(t.Context())
		if err := Run(ctx, o, func(_, _ string) { stop() }); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
		stop()
	}
}

func TestTLSOnBothPorts(t *testing.T) {
	t.Parallel()
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	certificate := must(x509.CreateCertificate(rand.Reader, template, template, public, private))
	both := filepath.Join(t.TempDir(), "server.pem")
	must(0, os.WriteFile(both, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))})...), 0o600))
	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AddCert(must(x509.ParseCertificate(certificate)))

	s := start(t, func(o *Options) { o.TLSCert, o.TLSKey = both, both })
	s.client.Transport = &http.Transport{TLSClientConfig: trust}
	s.expect("PUT /v1/filters/f/keys", "a\n", 200)
	conn := must(tls.Dial("tcp", hostOf(s.resp), trust))
	defer conn.Close()
	(&wire{t, conn, bufio.NewReader(conn)}).play("BF.EXISTS f a => :1")
	if reply, _ := io.ReadAll(s.dial().send("PING\r\n")); strings.Contains(string(reply), "PONG") {
		t.Error("a client without TLS was answered")
	}
}

func TestAnotherSitesPageCannotDriveIt(t *testing.T) {
	t.Parallel()
	s := start(t, func(o *Options) { o.AllowHosts = []string{"filters.example"} })
	for _, c := range []struct {
		header, value string
		status        int
	}{
		{"Origin", "https://other.example", 403},
		{"Origin", "null", 403},
		{"Sec-Fetch-Site", "cross-site", 403},
		{"Sec-Fetch-Site", "same-site", 403},
		{"Host", "rebound.example", 403},
		{"Host", "filters.example:8480", 201},
		{"Origin", s.http, 409},
	} {
		if got, reply := s.call("POST /v1/filters", `{"name": "f"}`, c.header, c.value); got != c.status {
			t.Errorf("with %s: %s, got %d %s", c.header, c.value, got, reply)
		}
	}
	s.dial().send("POST / HTTP/1.1\r\nHost: localhost\r\n\r\nFLUSHALL\r\n").endsWith("not HTTP")
	s.dial().send("POST /" + strings.Repeat("x", 20_000) + " HTTP/1.1\r\n\r\nFLUSHALL\r\n").endsWith("too big")
	s.dial().send("\x16\x03\x01\r\nFLUSHALL\r\n").endsWith("TLS")
	s.dial().play("DBSIZE => :1")
}

func TestLimits(t *testing.T) {
	t.Parallel()
	s := start(t, func(o *Options) { o.Memory, o.Filters, o.MaxUpload = 1<<20, 2, 1<<20 })
	w := s.dial()
	w.play(`
		BF.RESERVE huge 1e-15 1073741824 => -ERR no room
		BF.RESERVE f 1e-9 100 => +OK
		BF.RESERVE g 0.01 100 => +OK
		BF.ADD h a => -ERR no room
		BF.ADD f ` + strings.Repeat("k", httpwire.MaxKey+1) + ` => -ERR over the limit
		BF.ADD ` + strings.Repeat("n", service.MaxName+1) + ` a => -ERR over the limit`)
	s.dial().send("*99999999\r\n").endsWith("at most")
	s.dial().send("*3\r\n$6\r\nBF.ADD\r\n$1\r\nf\r\n$999999999\r\n").endsWith("at most")
	dial(t, s.http).send("POST /v1/filters/f/add HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999\r\n\r\n").endsWith(" 413 ")
	dial(t, s.http).send("PUT /v1/filters/f/file HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1048577\r\n\r\n").endsWith(" 413 ")
	s.expect("POST /v1/filters/f/check", `{"keys": [`+strings.Repeat("1,", httpwire.MaxBatch)+`1]}`, 413, "batch")
	s.expect("PUT /v1/filters/f/keys?capacity=1000M", "a\n", 507, "--max-memory")

	// Growth stops at the limit too, and what was acknowledged stays.
	s.expect("POST /v1/filters/f/add-lines", lines("a", 10_000), 200)
	for _, prefix := range []string{"b", "c", "d", "e"} {
		s.call("POST /v1/filters/f/add-lines", lines(prefix, 100_000))
	}
	s.expect("POST /v1/filters/f/add-lines", lines("f", 100_000), 507, "--max-memory")
	if absent := s.expect("POST /v1/filters/f/check-lines?absent=true", lines("a", 10_000), 200); absent != "" {
		t.Errorf("lost %.40q", absent)
	}
	w.play("DEL f => :1\nBF.RESERVE f 0.01 500000 => +OK")
}

func TestIdleConnectionsGiveBackTheirBuffers(t *testing.T) {
	t.Parallel()
	s, command := start(t), encode("ECHO", strings.Repeat("x", 150_000))
	for range 400 {
		if got := s.dial().send(command).reply(); got[0] != '$' {
			t.Fatal(got)
		}
	}
}

func TestConnectionsBeyondTheLimitAreRefusedAtOnce(t *testing.T) {
	t.Parallel()
	s := start(t, func(o *Options) { o.Connections = 1 })
	first := s.dial()
	first.play("PING => +PONG")
	s.dial().endsWith("max number of clients")
	s.expect("GET /healthz", "", 200)
	dial(t, s.http).endsWith(" 503 ")
	first.Close()
	testenv.Eventually(t, "the place to come free", func() bool {
		w := s.dial()
		defer w.Close()
		_, _ = io.WriteString(w, "PING\r\n")
		reply, _ := w.in.ReadString('\n')
		return reply == "+PONG\r\n"
	})
}

func TestSlowAndIdleClientsAreCutOff(t *testing.T) {
	t.Parallel()
	slow := start(t, func(o *Options) { o.SlowTimeout = 200 * time.Millisecond })
	slow.dial().send("*2\r\n$4\r\nECHO\r\n").endsWith("")
	dial(t, slow.http).send("GET /healthz HTTP/1.1\r\n").endsWith("")
	dial(t, slow.http).send("POST /v1/filters HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{").endsWith(" 408 ")

	idle := start(t, func(o *Options) { o.IdleTimeout = 200 * time.Millisecond })
	idle.dial().endsWith("")
	dial(t, idle.http).send("GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n").endsWith(" 200 ")
}

func TestStoppingLetsARunningRequestFinish(t *testing.T) {
	t.Parallel()
	s := start(t)
	upload := dial(t, s.http).send("PUT /v1/filters/f/keys HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n")
	must(upload.in.ReadString('\n'))
	client := s.dial()
	client.play("PING => +PONG")
	go s.stop()
	client.endsWith("")
	upload.send("a\n").endsWith(" 200 ")
	s.restart().expect("POST /v1/filters/f/check", `{"key": "a"}`, 200, "true")
}
