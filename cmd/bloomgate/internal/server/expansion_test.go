// The race detector makes this very slow, and other tests take the same path under it.
//go:build !race

package server

import (
	"strings"
	"testing"
)

func TestSmallRequestsCannotStandForMuchMemory(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.expect("POST /v1/filters", `{"name": "f", "scheme": "ip", "capacity": 100}`, 201)
	ranges := strings.Repeat(`"::1-ffff:ffff:ffff:ffff:ffff:ffff:ffff:fffe", `, 3000)
	s.expect("POST /v1/filters/f/add", `{"keys": [`+ranges+`"::1"]}`, 413, "blocks")
	s.expect("POST /v1/filters/f/check-lines", "\x28\xb5\x2f\xfd\x00\x90\x21\x00\x00::1\n", 400, "window") // of 256 MiB
}
