package service

import (
	"crypto/sha256"
	"crypto/subtle"
	"time"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
)

// MaxRequest is the size of the largest command or JSON body.
const MaxRequest = 16 << 20

// Grace is how long running requests may go on once the server is told to stop.
const Grace = 10 * time.Second

// Policy decides who may use the server and how much of it, alike on both protocols. It is safe for concurrent use.
type Policy struct {
	// Token allows everything, and ReadToken all that changes nothing. Without a Token, nobody needs one.
	Token, ReadToken string
	// Idle is how long a connection may go without a request. Slow is how long it may take over
	// sending one, or over taking any part of a reply.
	Idle, Slow time.Duration
	// Buffers is for requests and replies that are larger than usual.
	Buffers *quota.Budget
}

// Role is what a client may do. Each includes those before it.
type Role int

// The roles.
const (
	Stranger Role = iota
	Reader
	Writer
)

// Role is that of a client with a token, which is empty if it gave none.
func (p *Policy) Role(token string) Role {
	switch {
	case p.Token == "" || same(token, p.Token):
		return Writer
	case p.ReadToken != "" && same(token, p.ReadToken):
		return Reader
	}
	return Stranger
}

// same takes as long wherever two tokens differ, and whatever their lengths.
func same(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1
}
