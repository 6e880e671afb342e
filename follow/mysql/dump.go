package mysql

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	mathrand "math/rand/v2"
	"net"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	protocol "github.com/go-mysql-org/go-mysql/mysql"
	driver "github.com/go-sql-driver/mysql"

	"github.com/bloomgate/bloomgate/follow/internal/changelog"
)

// dump is the connection on which the server sends its log. Reading it gives one event after another.
//
// The library's BinlogSyncer is not used. It holds each event whole, and a compressed transaction is
// one event. And it closes by sending KILL for its connection's id, which after a restart is another's.
type dump struct {
	conn    *client.Conn
	packets *bufio.Reader
	left    int  // bytes of this packet
	split   bool // the next packet goes on with the same event
}

// heartbeat is also how soon the server notices that the follower has gone.
const heartbeat = time.Second

func startDump(ctx context.Context, config *driver.Config, s *server, from position) (_ *dump, err error) {
	if from.offset > math.MaxUint32 {
		return nil, fmt.Errorf("%w until it has begun a new log file", changelog.ErrUnreachable)
	}
	ctx, cancel := context.WithTimeout(ctx, config.Timeout)
	defer cancel()
	var socket net.Conn
	keep := func() bool { return true }
	dial := func(ctx context.Context, network, address string) (_ net.Conn, err error) {
		if socket, err = new(net.Dialer).DialContext(ctx, network, address); err == nil {
			keep = context.AfterFunc(ctx, func() { _ = socket.Close() })
		}
		return socket, err
	}
	defer func() {
		if !keep() {
			err = ctx.Err()
		} else if err != nil && socket != nil {
			_ = socket.Close()
		}
	}()
	secure := config.TLS
	if config.AllowFallbackToPlaintext { // do as the queries' connection did
		if rows, err := s.query(ctx, "SHOW SESSION STATUS LIKE 'Ssl_cipher'"); err != nil {
			return nil, err
		} else if len(rows) == 1 && rows[0][1] == "" {
			secure = nil
		}
	}
	conn, err := client.ConnectWithDialer(ctx, config.Net, config.Addr, config.User, config.Passwd, "", dial, func(c *client.Conn) error {
		c.SetTLSConfig(secure)
		return nil
	})
	if err != nil {
		return nil, err
	}
	d := &dump{conn: conn, packets: bufio.NewReaderSize(conn.Conn.Conn, 64<<10)}
	if err = d.request(s, from); hasCode(err, codeNeedsGrant, codeAccessDenied) {
		err = s.lacks(err, "REPLICATION SLAVE", "*.*")
	}
	return d, err
}

// request does not register as a replica, nor offer to acknowledge commits as a semi-synchronous one does.
func (d *dump) request(s *server, from position) error {
	if result, err := d.conn.Execute(s.isHere() + " LIMIT 1"); err != nil {
		return err
	} else if same, _ := result.GetInt(0, 0); same != 1 {
		return errOtherServer
	}
	// A server drops a replica when another comes with its UUID (MySQL) or its id (MariaDB). So both are random.
	// An id of 0 would displace nobody, but the server then stops at the end of the log.
	id := mathrand.Uint32() | 1<<31
	if _, err := d.conn.Execute(fmt.Sprintf("SET @slave_uuid = '%[1]s', @replica_uuid = '%[1]s', "+
		"@master_heartbeat_period = %[2]d, @source_heartbeat_period = %[2]d, "+
		"@master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', @mariadb_slave_capability = 4", rand.Text(), heartbeat)); err != nil {
		return err
	}
	command := []byte{0, 0, 0, 0, protocol.COM_BINLOG_DUMP} // after room for the packet's header
	command = binary.LittleEndian.AppendUint32(command, uint32(from.offset))
	command = binary.LittleEndian.AppendUint16(command, 0) // flags
	command = binary.LittleEndian.AppendUint32(command, id)
	d.conn.ResetSequence()
	if err := d.conn.WritePacket(append(command, from.file...)); err != nil {
		return err
	}
	return d.nextPacket()
}

func (d *dump) Read(p []byte) (int, error) {
	for d.left == 0 {
		if err := d.nextPacket(); err != nil {
			return 0, unexpected(err)
		}
	}
	n, err := d.packets.Read(p[:min(len(p), d.left)])
	d.left -= n
	return n, unexpected(err)
}

// unexpected keeps a broken connection from passing for the end of an event.
func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// nextPacket reads a length of three bytes and a sequence number, and then a status unless the packet goes on with an event.
func (d *dump) nextPacket() error {
	var header [4]byte
	if _, err := io.ReadFull(d.packets, header[:]); err != nil {
		return err
	}
	continues := d.split
	d.left = int(binary.LittleEndian.Uint32(header[:])) & protocol.MaxPayloadLen
	if d.split = d.left == protocol.MaxPayloadLen; continues {
		return nil
	}
	status, err := d.packets.ReadByte()
	if d.left--; err != nil || status == protocol.OK_HEADER {
		return err
	} else if status != protocol.ERR_HEADER {
		return errors.New("the server has ended the stream")
	}
	message := bytes.NewBuffer([]byte{status})
	if _, err := io.CopyN(message, d.packets, int64(d.left)); err != nil {
		return err
	}
	return d.conn.HandleErrorPacket(message.Bytes())
}

func (d *dump) close() { _ = d.conn.Conn.Conn.Close() }
