package service

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Limit keeps a listener to so many open connections. One more is sent refusal and closed at
// once, where netutil.LimitListener would leave it waiting.
func Limit(l net.Listener, connections int, refusal string) net.Listener {
	return &limited{Listener: l, most: int64(connections), refusal: refusal}
}

type limited struct {
	net.Listener
	most    int64
	open    atomic.Int64
	refusal string
}

func (l *limited) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if l.open.Add(1) <= l.most {
			return &counted{conn, sync.OnceFunc(func() { l.open.Add(-1) })}, nil
		}
		l.open.Add(-1)
		_ = conn.SetWriteDeadline(time.Now().Add(time.Second))
		_, _ = io.WriteString(conn, l.refusal) // it is closed whether or not it listens
		_ = conn.Close()
	}
}

type counted struct {
	net.Conn
	release func()
}

func (c *counted) Close() error {
	defer c.release()
	return c.Conn.Close()
}

// CloseWrite lets a server end its replies while a refused request is still arriving.
func (c *counted) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}
