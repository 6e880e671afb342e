package followtest

import (
	"bytes"
	"io"
	"net"
	"net/url"
)

// frozenKey stalls a connection that brings it from the server, which the stream is first to do.
const frozenKey = "a-frozen-key"

// stallingProxy gives a URL of the database. A connection that stalls there is cut when cut is closed.
func (d *Database) stallingProxy(cut <-chan struct{}) string {
	d.t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		d.t.Fatal(err)
	}
	d.t.Cleanup(func() { _ = listener.Close() })
	u, _ := url.Parse(d.URL)
	upstream := u.Host
	relay := func(client net.Conn) {
		defer func() { _ = client.Close() }()
		server, err := net.Dial("tcp", upstream)
		if err != nil {
			return
		}
		defer func() { _ = server.Close() }()
		go func() {
			_, _ = io.Copy(server, client)
			_ = server.Close()
		}()
		_, _ = io.Copy(stallingWriter{client, cut}, server)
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
	to  io.Writer
	cut <-chan struct{}
}

func (w stallingWriter) Write(data []byte) (int, error) {
	select {
	case <-w.cut:
	default:
		if bytes.Contains(data, []byte(frozenKey)) {
			<-w.cut
			return 0, io.ErrClosedPipe
		}
	}
	return w.to.Write(data)
}
