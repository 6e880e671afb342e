package followtest

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/url"
	"sync/atomic"
)

// frozenKey stalls the first connection that brings it from the server, which is the stream.
const frozenKey = "a-frozen-key"

// Proxy gives a URL whose connections each go to the host that upstream names, or to the database's if that is nil.
func (d *Database) Proxy(upstream func() string) string {
	d.t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		d.t.Fatal(err)
	}
	d.t.Cleanup(func() { _ = listener.Close() })
	u, _ := url.Parse(d.URL)
	host, stalled := u.Host, new(atomic.Bool)
	if upstream == nil {
		upstream = func() string { return host }
	}
	relay := func(client net.Conn) {
		defer func() { _ = client.Close() }()
		server, err := net.Dial("tcp", upstream())
		if err != nil {
			return
		}
		defer func() { _ = server.Close() }()
		go func() {
			_, _ = io.Copy(server, client)
			_ = server.Close()
		}()
		_, _ = io.Copy(stallingWriter{client, stalled, d.t.Context()}, server)
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	u.Host = listener.Addr().String()
	return u.String()
}

type stallingWriter struct {
	to      io.Writer
	stalled *atomic.Bool
	test    context.Context
}

func (w stallingWriter) Write(data []byte) (int, error) {
	if bytes.Contains(data, []byte(frozenKey)) && !w.stalled.Swap(true) {
		<-w.test.Done()
	}
	return w.to.Write(data)
}
