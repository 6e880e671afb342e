package redisfilter_test

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

// toxiproxy stands in front of a server.
type toxiproxy struct {
	Addr string

	t   testing.TB
	api string
}

// startProxy starts a proxy to upstream, which passes everything until it is told otherwise.
func startProxy(t testing.TB, upstream string) *toxiproxy {
	t.Helper()
	port := strconv.Itoa(testenv.FreePort(t))
	testenv.StartProcess(t, exec.Command(testenv.Tool(t, filepath.Join(testenv.Root(), ".tools", "toxiproxy", "bin", "server")), "-host", "127.0.0.1", "-port", port))
	p := &toxiproxy{Addr: "127.0.0.1:" + strconv.Itoa(testenv.FreePort(t)), t: t, api: "http://127.0.0.1:" + port + "/proxies"}
	testenv.Eventually(t, "toxiproxy to start", func() bool {
		return p.call(http.MethodPost, "", fmt.Sprintf(`{"name":"p","listen":%q,"upstream":%q}`, p.Addr, upstream)) == nil
	})
	return p
}

// CutRepliesAfter closes each connection once the server has sent so many bytes on it.
func (p *toxiproxy) CutRepliesAfter(bytes int) (heal func()) {
	p.t.Helper()
	toxic := fmt.Sprintf(`{"name":"cut","type":"limit_data","stream":"downstream","attributes":{"bytes":%d}}`, bytes)
	if err := p.call(http.MethodPost, "/p/toxics", toxic); err != nil {
		p.t.Fatal(err)
	}
	return func() {
		if err := p.call(http.MethodDelete, "/p/toxics/cut", ""); err != nil {
			p.t.Fatal(err)
		}
	}
}

func (p *toxiproxy) call(method, path, body string) error {
	request, err := http.NewRequestWithContext(p.t.Context(), method, p.api+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("toxiproxy answers %s to %s %s", response.Status, method, path)
	}
	return nil
}
