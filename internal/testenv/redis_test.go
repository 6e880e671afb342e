package testenv_test

import (
	"testing"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

func TestRedisRestartsFromItsLastSnapshot(t *testing.T) {
	server := testenv.Redis(t)
	server.Do("SET", "key", "saved")
	server.Do("SAVE")
	server.Do("SET", "key", "lost")
	server.Restart()
	if got := server.Do("GET", "key"); got != "saved" {
		t.Errorf("got %q", got)
	}
}
