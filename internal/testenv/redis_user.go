package testenv

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Every Redis server has this user, with the rights that the manual names and no others.
const (
	RedisUser     = "bloomgate"
	RedisPassword = "PASSWORD"
	// RedisLogin goes before the host in a URL.
	RedisLogin = RedisUser + ":" + RedisPassword + "@"
)

// manualUser is redis-server's option for the ACL SETUSER line of docs/redis.md.
func manualUser(t testing.TB) []string {
	t.Helper()
	manual, err := os.ReadFile(filepath.Join(Root(), "docs", "redis.md"))
	_, rest, found := strings.Cut(string(manual), "\nACL SETUSER ")
	if !found {
		t.Fatalf("docs/redis.md has no line ACL SETUSER: %v", err)
	}
	rules, _, _ := strings.Cut(rest, "\n")
	return append([]string{"--user"}, strings.Fields(rules)...)
}

// WantNoDenials fails the test at its end if a server has denied RedisUser anything, even a
// command whose error the client ignored.
func WantNoDenials(t testing.TB, servers ...*RedisServer) {
	t.Cleanup(func() {
		for _, s := range servers {
			if denied := s.Do("ACL", "LOG"); denied != "" {
				t.Errorf("Redis has denied %q", strings.Fields(denied))
			}
		}
	})
}

// NoReplicationID has redis-server's options for each way in which a hosted server or a proxy
// keeps its replication ID to itself.
var NoReplicationID = map[string][]string{
	"INFO is unknown":        {"--rename-command", "INFO", ""},
	"INFO lacks the field":   {"--rename-command", "INFO", "", "--rename-command", "ECHO", "INFO"},
	"INFO has another error": {"--rename-command", "INFO", "", "--rename-command", "SELECT", "INFO"},
}
